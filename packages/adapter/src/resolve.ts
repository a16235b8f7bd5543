import { type Json, type JsonObject, own, show } from '@nil-bench/base'
import type { StoredRecord } from './backend.ts'
import type { AdapterOptions, Change, FieldDefinition, TargetDefinition } from './definition.ts'
import { Refused } from './refused.ts'
import { fieldOf, type Step } from './steps.ts'

export type Scope = Pick<AdapterOptions, 'backend' | 'targets'>

const USUAL_IDENTIFIERS = ['name', 'code', 'title', 'email']
const MOST_CANDIDATES = 8

/** Default-deny: a target exists for the agent only under its exact declared name. */
export function declaredTarget({ targets }: Scope, name: string): TargetDefinition {
  const target = own(targets, name)
  if (!target)
    throw new Refused('UNKNOWN_VERB', `The target ${show(name)} is not declared.`, { field: 'target' })
  return target
}

export function identifiersOf({ fields, identifiers }: TargetDefinition): readonly string[] {
  return identifiers ?? USUAL_IDENTIFIERS.filter((name) => own(fields, name))
}

async function resolveRecord(
  scope: Scope,
  target: string,
  reference: string,
  field: string,
): Promise<StoredRecord> {
  const identifiers = identifiersOf(declaredTarget(scope, target))
  const byId = await scope.backend.get(target, reference)
  if (byId) return byId
  const matches = new Map<string, StoredRecord>()
  // An empty reference would match every record in which an identifier is not filled in.
  for (const name of reference === '' ? [] : identifiers) {
    for (const record of await scope.backend.find(target, { [name]: reference }, MOST_CANDIDATES)) {
      matches.set(record.id, record)
    }
  }
  const [first, second] = matches.values()
  if (!first) throw new Refused('UNRESOLVED', `No record of ${target} is ${show(reference)}.`, { field })
  if (!second) return first
  const candidates = [...matches.keys()].slice(0, MOST_CANDIDATES).map((id) => ({ id, name: reference }))
  throw new Refused('AMBIGUOUS', `Several records of ${target} are ${show(reference)}.`, {
    field,
    candidates,
  })
}

function fits(field: FieldDefinition, value: Json): boolean {
  switch (field.type) {
    case 'text':
    case 'relation':
      return typeof value === 'string'
    case 'select':
      return typeof value === 'string' && field.options.includes(value)
    case 'number':
      return typeof value === 'number'
    case 'integer':
      return Number.isSafeInteger(value)
    case 'boolean':
      return typeof value === 'boolean'
    case 'json':
      return true
  }
}

function assertValid({ fields }: TargetDefinition, data: JsonObject, isNew: boolean): void {
  const refuse = (field: string, why: string) => {
    throw new Refused('INVALID_ARGS', `The field ${show(field)} ${why}.`, { field })
  }
  if (Object.hasOwn(data, 'id')) refuse('id', 'cannot be written')
  if (!fields) return
  for (const [name, value] of Object.entries(data)) {
    const field = own(fields, name)
    if (!field) refuse(name, 'is not declared')
    else if (value === null || value === '') {
      if (field.required) refuse(name, 'is required')
      if (value === '' && !fits(field, value)) refuse(name, 'is cleared with null')
    } else if (!fits(field, value)) {
      refuse(
        name,
        field.type === 'select'
          ? `must be one of ${field.options.join(', ')}`
          : `must be of type ${field.type}`,
      )
    }
  }
  for (const [name, { required }] of isNew ? Object.entries(fields) : []) {
    if (required && !Object.hasOwn(data, name)) refuse(name, 'is required')
  }
}

async function withRelationIds(
  scope: Scope,
  { fields }: TargetDefinition,
  data: JsonObject,
): Promise<JsonObject> {
  const resolved = { ...data }
  for (const [name, field] of Object.entries(fields ?? {})) {
    const value = own(data, name)
    if (field.type === 'relation' && typeof value === 'string' && value !== '') {
      resolved[name] = (await resolveRecord(scope, field.relation, value, name)).id
    }
  }
  return resolved
}

export function withoutId({ id: _id, ...fields }: StoredRecord): JsonObject {
  return fields
}

/** Validates a change against the declaration, and resolves its references now rather than at commit. */
export async function resolveChange(scope: Scope, change: Change): Promise<Step> {
  const { target } = change
  const definition = declaredTarget(scope, target)
  if (change.operation === 'delete') {
    const record = await resolveRecord(scope, target, change.id, 'id')
    return { target, id: record.id, before: withoutId(record), after: null }
  }
  assertValid(definition, change.data, change.operation === 'create')
  const after = await withRelationIds(scope, definition, change.data)
  if (change.operation === 'create') {
    return { target, id: change.id ?? scope.backend.newId?.() ?? null, before: null, after }
  }
  const record = await resolveRecord(scope, target, change.id, 'id')
  const before = Object.fromEntries(Object.keys(after).map((name) => [name, fieldOf(record, name)]))
  return { target, id: record.id, before, after }
}
