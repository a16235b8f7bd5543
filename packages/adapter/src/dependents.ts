import { Refused } from './refused.ts'
import type { Scope } from './resolve.ts'
import type { Step } from './steps.ts'

/** Records that would still point, through one field, to a record that a proposal deletes. */
export interface Dependents {
  step: Step
  target: string
  ids: string[]
  hasMore: boolean
  isRestricted: boolean
}

const MOST_LISTED = 5

export async function dependentsOf(
  { targets, backend }: Scope,
  steps: readonly Step[],
): Promise<Dependents[]> {
  const found: Dependents[] = []
  for (const step of steps.filter(({ after }) => after === null)) {
    for (const [target, { fields = {} }] of Object.entries(targets)) {
      for (const [name, field] of Object.entries(fields)) {
        if (field.type !== 'relation' || field.relation !== step.target) continue
        const letsGo = ({ after }: Step) =>
          after === null || (Object.hasOwn(after, name) && after[name] !== step.id)
        const freed = steps.filter((other) => other.target === target && letsGo(other)).map(({ id }) => id)
        const records = await backend.find(target, { [name]: step.id }, MOST_LISTED + freed.length + 1)
        const ids = records.map(({ id }) => id).filter((id) => !freed.includes(id))
        const [hasMore, isRestricted] = [ids.length > MOST_LISTED, field.onDelete === 'restrict']
        if (ids.length > 0)
          found.push({ step, target, ids: ids.slice(0, MOST_LISTED), hasMore, isRestricted })
      }
    }
  }
  return found
}

export function assertUnrestricted(dependents: readonly Dependents[]): void {
  const first = dependents.find(({ isRestricted }) => isRestricted)
  if (first) {
    const { step, target, ids } = first
    throw new Refused(
      'PRECONDITION_FAILED',
      `${target}/${ids[0]} points to ${step.target}/${step.id}. Move or delete such records first.`,
    )
  }
}
