import { filterKeys, isObject, type JsonObject, memoize, messageOf, own, UsageError } from '@nil-bench/base'
import type { Database, Ignore, ReadBackend, Selective, Snapshots } from './backend.ts'
import { type Keyed, keyed, namedKey, rebased, withChange } from './keys.ts'
import { plainCopy } from './plain-copy.ts'
import type { Snapshot } from './snapshot.ts'
import type { Rows, Targets } from './watch.ts'

export interface Witness extends Snapshots, Selective {
  name: string
  isComplete?: boolean
  blindSpots: readonly string[]
  databases: Database[]
}

const UNCHANGING = new WeakSet<object>()

/** Marks a list as deeply immutable, so that it need not be copied. */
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

/** `*` stands for any run of characters. */
export function matcher(patterns: readonly string[]): (name: string) => boolean {
  const source = patterns.map((pattern) =>
    pattern.replace(/[.+?^${}()|[\]\\]/g, '\\$&').replaceAll('*', '.*'),
  )
  const expression = new RegExp(`^(?:${source.join('|')})$`, 's')
  return (name) => patterns.length > 0 && expression.test(name)
}

/** Smaller targets are rebuilt on each change instead of patched, which preserves the backend's record order. */
const FEWEST_TO_PATCH = 64

export function snapshotsOf(read: ReadBackend, { fields = [], targets = [] }: Ignore): Snapshots {
  const [skipsField, skipsTarget] = [matcher(fields), matcher(targets)]
  const watcher = read.watch?.(skipsTarget)
  // A reader that knows a target has not changed returns the same list, and it is keyed once.
  const known = new WeakMap<object, Keyed>()
  let last = new Map<string, { version: symbol; records: Keyed }>()

  function withoutIgnored(target: string, records: readonly JsonObject[]): readonly JsonObject[] {
    const keeps = (name: string) => !skipsField(name) && !skipsField(`${target}.${name}`)
    return fields.length > 0 ? records.map((record) => filterKeys(record, keeps)) : records
  }

  function recordsOf(target: string, given: unknown): Keyed {
    const isOurs = Array.isArray(given) && UNCHANGING.has(given)
    const remembered = isOurs && known.get(given)
    if (remembered) return remembered
    // A user's function may hand out the backend's own objects, which would change under the snapshot.
    const records = isOurs ? given : given instanceof Map ? recordsIn(given) : plainCopy(given)
    if (!Array.isArray(records) || !records.every(isObject))
      throw new Error(`"${target}" is not a list of records`)
    const byKey = keyed(withoutIgnored(target, records), namedKey(target, records))
    if (isOurs) known.set(given, byKey)
    return byKey
  }

  async function readWhole(): Promise<Snapshot> {
    const answer: unknown = await read()
    const state: unknown = answer instanceof Map ? Object.fromEntries(answer) : answer
    if (!isObject(state)) throw new Error('it did not answer {"<target>": [record, ...]}')
    const seen = Object.keys(state).filter((target) => !skipsTarget(target))
    return new Map(seen.map((target) => [target, recordsOf(target, own(state, target))]))
  }

  function updated(target: string, { version, change, all, primaryKey }: Rows): Keyed {
    const earlier = last.get(target)
    if (earlier?.version === version) return earlier.records
    const afresh = () => keyed(withoutIgnored(target, all()), primaryKey)
    if (!earlier || earlier.records.size < FEWEST_TO_PATCH) return afresh()
    const changed =
      change?.since === earlier.version &&
      withChange(
        earlier.records,
        {
          removed: withoutIgnored(target, change.removed),
          added: withoutIgnored(target, change.added),
        },
        primaryKey,
      )
    return changed || rebased(earlier.records, afresh())
  }

  const snapshotOf = memoize((all: Targets): Snapshot => {
    const seen = [...all].filter(([target]) => !skipsTarget(target))
    last = new Map(
      seen.map(([target, rows]) => [target, { version: rows.version, records: updated(target, rows) }]),
    )
    return new Map([...last].map(([target, { records }]) => [target, records]))
  })

  return {
    read: async () => (watcher ? snapshotOf(await watcher.read()) : readWhole()),
    close: async () => read.close?.(),
  }
}

function unreadable(error: unknown): never {
  throw new UsageError(
    `The witness could not read the backend: ${messageOf(error)}. Check that it is up and that its settings are right.`,
  )
}

export function createWitness(read: ReadBackend, ignore: Ignore = {}): Witness {
  const snapshots = read.snapshots?.(ignore) ?? snapshotsOf(read, ignore)
  const skipsTarget = matcher(ignore.targets ?? [])
  /** By table, the adapter's name for it: SQL has `res_partner` for `res.partner`. */
  const aliases = new Map<string, string>()
  const renamed = memoize(
    (state: Snapshot): Snapshot =>
      new Map(
        [...state].map(([name, rows]) => [
          state.has(aliases.get(name) ?? name) ? name : (aliases.get(name) ?? name),
          rows,
        ]),
      ),
  )
  return {
    async cover(wanted) {
      for (const name of read.database ? wanted.declared.keys() : [])
        if (name.includes('.')) aliases.set(name.replaceAll('.', '_'), name)
      await Promise.resolve(read.cover?.(wanted)).catch(unreadable)
    },
    leavesOut: (target) => skipsTarget(target) || read.leavesOut?.(target) === true,
    forget: () => read.forget?.(),
    name: read.label ?? 'function',
    isComplete: read.isComplete === true && !ignore.targets?.length,
    blindSpots: [
      ...(read.blindSpots ?? (read.label ? [] : ['all that the witness function leaves out'])),
      ...[...(ignore.targets ?? []), ...(ignore.fields ?? [])].map((name) => `${name} (ignored)`),
    ],
    databases: read.database ? [read.database] : [],
    async read() {
      try {
        const state = await snapshots.read()
        return aliases.size > 0 ? renamed(state) : state
      } catch (error) {
        return unreadable(error)
      }
    },
    close: async () => read.close?.(),
  }
}
