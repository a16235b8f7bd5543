import { type Json, type JsonObject, own } from '@nil-bench/base'
import type { Dependents } from './dependents.ts'
import { declaredTarget, identifiersOf, type Scope } from './resolve.ts'
import { fieldOf, type Step } from './steps.ts'

/** A record's human-readable label, shown after its id: an owner cannot judge an id alone. */
async function labelOf(scope: Scope, target: string, id: Json): Promise<string> {
  const identifiers = identifiersOf(own(scope.targets, target) ?? {})
  const record =
    identifiers.length > 0 && typeof id === 'string' && id !== '' && (await scope.backend.get(target, id))
  const label = record && identifiers.map((name) => fieldOf(record, name)).find(Boolean)
  return label ? ` (${JSON.stringify(label)})` : ''
}

async function describeStep(scope: Scope, { target, id, before, after }: Step): Promise<string> {
  const { fields } = declaredTarget(scope, target)
  const shown = async (name: string, value: Json) => {
    const field = own(fields, name)
    return (
      JSON.stringify(value) + (field?.type === 'relation' ? await labelOf(scope, field.relation, value) : '')
    )
  }
  const whole = async (record: JsonObject | null) => {
    const members = []
    for (const [name, value] of Object.entries(record ?? {}))
      members.push(`${JSON.stringify(name)}:${await shown(name, value)}`)
    return `{${members.join(',')}}`
  }
  if (before === null) return `Create in ${target}: ${await whole(after)}`
  if (after === null) return `Delete ${target}/${id}: ${await whole(before)}`
  const changes = []
  for (const [name, value] of Object.entries(after))
    changes.push(`${name} ${await shown(name, fieldOf(before, name))} → ${await shown(name, value)}`)
  return `Update ${target}/${id}${await labelOf(scope, target, id)}: ${changes.join(', ')}`
}

/** What a proposal would do, in words for its owner. */
export async function previewOf(
  scope: Scope,
  steps: readonly Step[],
  dependents: readonly Dependents[],
): Promise<string> {
  const lines = []
  for (const step of steps) lines.push(await describeStep(scope, step))
  for (const { step, target, ids, hasMore } of dependents) {
    const named = []
    for (const id of ids) named.push(`${target}/${id}${await labelOf(scope, target, id)}`)
    lines.push(
      `These point to ${step.target}/${step.id}, and the backend may delete, unlink or orphan them: ${named.join(', ')}${hasMore ? ' and more' : ''}`,
    )
  }
  return lines.join('\n') || 'Change nothing'
}
