import { digest, type JsonObject, sameJson } from '@nil-bench/base'
import { patched } from './patched-map.ts'
import type { Change } from './watch.ts'

export type Keyed = ReadonlyMap<string, JsonObject>

const ID_FIELDS = ['id', '_id', 'Id', 'ID', 'pk', 'uuid']

/** Records without an id are known by their content, so a change to one looks like a delete and a create. */
export const CONTENT_KEY = '#'

const holdsKey = (record: JsonObject, field: string) =>
  typeof record[field] === 'string' || typeof record[field] === 'number'

/** Whether a record has a real id field. Any other key is derived from values that an update may change. */
export const hasId = (record: JsonObject) => ID_FIELDS.some((field) => holdsKey(record, field))

/** The field that is named after its target, as `customer_id` is in `customers`. */
export function namedKey(target: string, records: readonly JsonObject[]): string | undefined {
  if (records.every(hasId)) return undefined
  const [first = {}] = records
  const bare = (name: string) => name.toLowerCase().replaceAll('_', '')
  const nouns = [/$/, /s$/, /es$/]
    .map((ending) => bare(target).replace(ending, ''))
    .concat(bare(target).replace(/ies$/, 'y'))
  return Object.keys(first).find((field) => nouns.some((noun) => bare(field) === `${noun}id`))
}

function keyOf(record: JsonObject, primaryKey: string | undefined): string {
  const idField = ID_FIELDS.find((field) => holdsKey(record, field)) ?? primaryKey
  return idField && holdsKey(record, idField)
    ? String(record[idField])
    : CONTENT_KEY + digest(Object.entries(record).sort())
}

export function keyed(records: readonly JsonObject[], primaryKey?: string): Keyed {
  const byKey = new Map<string, JsonObject>()
  const repeats = new Map<string, number>()
  for (const record of records) {
    const shared = keyOf(record, primaryKey)
    let key = shared
    // Keep records with duplicate keys apart by adding a suffix: ', '2, '3 and so on.
    while (byKey.has(key)) {
      const count = (repeats.get(shared) ?? 0) + 1
      repeats.set(shared, count)
      key = `${shared}'${count > 1 ? count : ''}`
    }
    byKey.set(key, record)
  }
  return byKey
}

/** Applies a change. Returns undefined if it touches duplicate keys, whose suffixes depend on record order. */
export function withChange(
  earlier: Keyed,
  { removed, added }: Change,
  primaryKey?: string,
): Keyed | undefined {
  const patch = new Map<string, JsonObject | undefined>()
  const mayBeShared = (key: string) => /'\d*$/.test(key) || earlier.has(`${key}'`)
  for (const key of removed.map((record) => keyOf(record, primaryKey))) {
    if (mayBeShared(key) || !earlier.has(key)) return undefined
    patch.set(key, undefined)
  }
  for (const record of added) {
    const key = keyOf(record, primaryKey)
    if (mayBeShared(key) || (patch.has(key) ? patch.get(key) : earlier.get(key))) return undefined
    patch.set(key, record)
  }
  return patched(earlier, patch)
}

/** Expresses `later` as a patch on `earlier`, so that the two stay quick to compare. */
export function rebased(earlier: Keyed, later: Keyed): Keyed {
  const patch = new Map<string, JsonObject | undefined>()
  for (const key of earlier.keys()) if (!later.has(key)) patch.set(key, undefined)
  for (const [key, record] of later) if (!sameJson(earlier.get(key), record)) patch.set(key, record)
  return patched(earlier, patch)
}
