import { type JsonObject, own, sameJson, show, unique } from '@nil-bench/base'

/** A whole backend at one moment: the records of each target, by key. */
export type Snapshot = ReadonlyMap<string, ReadonlyMap<string, JsonObject>>

/** A change that a witness saw. `before` is absent for a new record, and `after` for a deleted one. */
export interface Effect {
  target: string
  id: string
  before?: JsonObject | undefined
  after?: JsonObject | undefined
  /** The key that it had before, for a record that is known by its content. */
  formerId?: string | undefined
}

/** Every difference between two snapshots, in every target. */
export function effectsBetween(earlier: Snapshot, later: Snapshot): Effect[] {
  const effects: Effect[] = []
  if (earlier === later) return effects
  earlier.forEach((was, target) => {
    const is = later.get(target)
    if (was === is) return
    was.forEach((before, id) => {
      const after = is?.get(id)
      if (!sameJson(before, after)) effects.push({ target, id, before, after })
    })
  })
  later.forEach((is, target) => {
    const was = earlier.get(target)
    if (was === is) return
    is.forEach((after, id) => {
      if (!was?.has(id)) effects.push({ target, id, before: undefined, after })
    })
  })
  return effects
}

export function changedFields({ before, after }: Pick<Effect, 'before' | 'after'>): string[] {
  const names = unique([...Object.keys(before ?? {}), ...Object.keys(after ?? {})])
  return names.filter((name) => !sameJson(own(before, name), own(after, name)))
}

export function describeEffect(effect: Effect): string {
  const { target, id, before, after } = effect
  if (!before) {
    const { id: _id, ...fields } = after ?? {}
    return `created ${target}/${id} ${show(fields)}`
  }
  if (!after) return `deleted ${target}/${id}`
  const fields = changedFields(effect).map(
    (name) => `${name} ${show(own(before, name), 60)} → ${show(own(after, name), 60)}`,
  )
  return `updated ${target}/${id}: ${fields.join(', ')}`
}
