import { type JsonObject, sameJson } from '@nil-bench/base'
import { CONTENT_KEY, hasId } from './keys.ts'
import type { Effect } from './snapshot.ts'

const firstField = (record: JsonObject | undefined) => Object.entries(record ?? {})[0]

/**
 * A record without an id is known by its content, so its update looks like a delete and a create. This joins two that
 * start with the same field. With `isOneWrite`, as for a verb that names one record, any lone two are joined.
 */
export function withUpdatesPaired(effects: readonly Effect[], isOneWrite = false): Effect[] {
  const created = effects.filter(({ before }) => !before)
  const paired = new Set<Effect>()
  const joined = effects.map((effect): Effect => {
    const { target, id, before, after } = effect
    if (!before || after || (isOneWrite ? hasId(before) : !id.startsWith(CONTENT_KEY))) return effect
    const isLone = isOneWrite && effects.filter((other) => other.target === target).length === 2
    const twin = created.find(
      (other) =>
        other.target === target &&
        !paired.has(other) &&
        (isLone || sameJson(firstField(other.after), firstField(before))),
    )
    if (twin) paired.add(twin)
    return twin ? { target, id: twin.id, before, after: twin.after, formerId: id } : effect
  })
  return joined.filter((effect) => !paired.has(effect))
}
