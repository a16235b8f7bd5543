import { digest, filterKeys, isObject, type JsonObject, messageOf, own, UsageError } from '@nil-bench/base'
import { plainCopy } from './plain-copy.ts'
import type { Snapshot } from './snapshot.ts'

/** A whole backend: the records of each target. */
export type BackendState = Record<string, readonly JsonObject[]>

/** Reads the whole backend, by a path that does not go through the adapter. It throws if it cannot. */
export type ReadBackend = (() => BackendState | Promise<BackendState>) & {
  /** Its name in the stamp. */
  label?: string
  /** Says that it finds every target by itself, so that a target it does not list does not exist. */
  isComplete?: boolean
  close?(): void | Promise<void>
}

export interface Witness {
  name: string
  isComplete?: boolean
  read(): Promise<Snapshot>
  close(): Promise<void>
}

const UNCHANGING = new WeakSet<object>()

/** Marks a list that nothing will change, down to its fields, so that it need not be copied. */
export function unchanging<T extends readonly unknown[]>(records: T): T {
  UNCHANGING.add(records)
  return records
}

const recordsIn = (map: ReadonlyMap<unknown, unknown>) =>
  [...map].map(([id, value]) => {
    const copy = plainCopy(value)
    return isObject(copy) && !(value instanceof Map)
      ? { id: plainCopy(id), ...copy }
      : { id: plainCopy(id), value: copy ?? null }
  })

const ID_FIELDS = ['id', '_id', 'Id', 'ID', 'pk', 'uuid']

/** Records without an id are known by their content, so a change to one looks like a delete and a create. */
export const CONTENT_KEY = '#'

function keyed(records: readonly JsonObject[]): Map<string, JsonObject> {
  const byKey = new Map<string, JsonObject>()
  for (const record of records) {
    const idField = ID_FIELDS.find(
      (field) => typeof record[field] === 'string' || typeof record[field] === 'number',
    )
    let key = idField ? String(record[idField]) : CONTENT_KEY + digest(Object.entries(record).sort())
    // A second record under one key is a second record, and must not vanish.
    while (byKey.has(key)) key += "'"
    byKey.set(key, record)
  }
  return byKey
}

/** `*` stands for any run of characters. */
export function matcher(patterns: readonly string[]): (name: string) => boolean {
  const source = patterns.map((pattern) =>
    pattern.replace(/[.+?^${}()|[\]\\]/g, '\\$&').replaceAll('*', '.*'),
  )
  const expression = new RegExp(`^(?:${source.join('|')})$`, 's')
  return (name) => patterns.length > 0 && expression.test(name)
}

/** What a witness leaves out. `*` matches anything. */
export interface Ignore {
  /** Volatile fields, as `updated_at` or `contacts.updated_at`. */
  fields?: readonly string[] | undefined
  /** Audit tables and the like. */
  targets?: readonly string[] | undefined
}

export function createWitness(read: ReadBackend, { fields = [], targets = [] }: Ignore = {}): Witness {
  const [skipsField, skipsTarget] = [matcher(fields), matcher(targets)]
  // A reader that knows a target has not changed returns the same list, and it is keyed once.
  const known = new WeakMap<object, Map<string, JsonObject>>()

  function recordsOf(target: string, given: unknown): Map<string, JsonObject> {
    const isOurs = Array.isArray(given) && UNCHANGING.has(given)
    const remembered = isOurs && known.get(given)
    if (remembered) return remembered
    // A user's function may hand out the backend's own objects, which would change under the snapshot.
    const records = isOurs ? given : given instanceof Map ? recordsIn(given) : plainCopy(given)
    if (!Array.isArray(records) || !records.every(isObject))
      throw new Error(`"${target}" is not a list of records`)
    const kept = (record: JsonObject) =>
      filterKeys(record, (name) => !skipsField(name) && !skipsField(`${target}.${name}`))
    const byKey = keyed(fields.length > 0 ? records.map(kept) : records)
    if (isOurs) known.set(given, byKey)
    return byKey
  }

  return {
    name: read.label ?? 'function',
    isComplete: read.isComplete === true && targets.length === 0,
    async read() {
      try {
        const answer: unknown = await read()
        const state: unknown = answer instanceof Map ? Object.fromEntries(answer) : answer
        if (!isObject(state)) throw new Error('it did not answer {"<target>": [record, ...]}')
        const seen = Object.keys(state).filter((target) => !skipsTarget(target))
        return new Map(seen.map((target) => [target, recordsOf(target, own(state, target))]))
      } catch (error) {
        throw new UsageError(
          `The witness could not read the backend: ${messageOf(error)}. Check that it is up and that its settings are right.`,
        )
      }
    },
    close: async () => read.close?.(),
  }
}
