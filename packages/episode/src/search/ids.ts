import { isObject, type Json, mapValues } from '@nil-bench/base'
import { isHandleName, type Scalar, seriesOf, tokensIn, visitScalars } from '@nil-bench/search/values'
import type { Effect, Snapshot } from '@nil-bench/witness'
import type { Reply } from '../world.ts'

const MOST_IDS = 8
/** An id of this length is replaced inside a longer text too, as in a document that was exported. */
const DISTINCTIVE = 12

/** The ids in a call's effects and reply that were not there before it. */
export function newIdsOf(
  reply: Reply,
  effects: readonly Effect[],
  isKnown: (value: Scalar) => boolean,
): Scalar[] {
  const ids = new Set<Scalar>()
  for (const { id, before, after } of effects.slice(0, MOST_IDS)) {
    // The witness gives a row's key as text, whichever field holds it.
    const key = before
      ? undefined
      : (after?.id ?? Object.values(after ?? {}).find((value) => String(value) === id))
    if (typeof key === 'string' || typeof key === 'number') ids.add(key)
  }
  if (reply.status === 'ran' || effects.length > 0 || typeof reply.value !== 'string')
    visitScalars(reply.value, '', (value, name) => {
      if (typeof value === 'number' || ids.size >= MOST_IDS) return
      const isProse = !name || value.includes(' ')
      const inProse = () => tokensIn(value).filter((token) => seriesOf(token) && !/[@/]/.test(String(token)))
      for (const id of isHandleName(name) ? [value] : isProse ? inProse() : []) if (!isKnown(id)) ids.add(id)
    })
  return [...ids]
}

export function renamed<T extends Json>(value: T, names: ReadonlyMap<Scalar, Scalar>, name = ''): T {
  if (names.size === 0) return value
  if (Array.isArray(value)) return value.map((item) => renamed(item, names, name)) as T
  if (isObject(value)) return mapValues(value, (member, key) => renamed(member, names, key)) as T
  // A number that is no id may equal one by chance.
  if (typeof value === 'number') return ((isHandleName(name) ? names.get(value) : undefined) ?? value) as T
  if (typeof value !== 'string') return value
  const inText = () =>
    value.replace(/[\w-]+/g, (word) => (word.length < DISTINCTIVE ? word : String(names.get(word) ?? word)))
  return (names.get(value) ?? (value.length > DISTINCTIVE ? inText() : value)) as T
}

/** Maps each id of the first episode to its present counterpart, for an app with random ids. */
export function idsSince(first: Snapshot, now: Snapshot): Map<Scalar, Scalar> {
  const names = new Map<Scalar, Scalar>()
  for (const [target, records] of first) {
    const present = now.get(target)
    if (present === records) continue
    const ids = present?.keys()
    for (const id of records.keys()) {
      const other = ids?.next().value
      if (other !== undefined && !present?.has(id)) names.set(id, other)
    }
  }
  return names
}
