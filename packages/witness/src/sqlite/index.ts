import { resolve } from 'node:path'
import { type JsonObject, lazy, type Remote, startBlockingRemote, startRemote } from '@nil-bench/base'
import type { Ignore, ReadBackend, Snapshots } from '../backend.ts'
import { patched } from '../patched-map.ts'
import { type Snapshot, storedTargets } from '../snapshot.ts'
import type { SqliteReaders, Update } from './reader.ts'
import { BLIND_SPOTS } from './schema.ts'

export { prepareJson, sqliteHandleWitness } from './handle.ts'
export { sqliteReader } from './reader.ts'

let shared: Remote<SqliteReaders> | undefined
const blocking = lazy(() => startBlockingRemote<SqliteReaders>('sqlite-reader'))
let opened = 0

function applied(earlier: Snapshot, updates: readonly Update[]): Snapshot {
  return new Map(
    updates.map(({ target, isWhole, records }) => {
      const was = earlier.get(target)
      if (isWhole || !was) return [target, new Map(records as [string, JsonObject][])]
      return [target, patched(was, new Map(records.map(([key, record]) => [key, record ?? undefined])))]
    }),
  )
}

/**
 * Two copies of SQLite in one process cannot see each other's locks, so one may remove the log that the other is
 * writing to (https://www.sqlite.org/howtocorrupt.html, 2.2). The file is therefore read by a process of its own.
 */
function snapshotsOfFile(path: string, ignore: Ignore): Snapshots {
  const id = opened++
  let reader: Remote<SqliteReaders> | undefined
  let last: Snapshot = new Map()
  return {
    async read() {
      if (!shared?.isRunning()) shared = startRemote<SqliteReaders>('sqlite-reader')
      reader = shared
      const updates = await reader.call('read', id, path, ignore)
      if (updates) last = applied(last, updates)
      return last
    },
    close: async () => void (reader?.isRunning() && (await reader.call('close', id, path))),
  }
}

/** Reads every table of a SQLite file, over a connection of its own that cannot write. */
export function sqliteWitness(file: string): ReadBackend {
  const path = resolve(file)
  const started: Snapshots[] = []
  const snapshots = (ignore: Ignore) => {
    const one = snapshotsOfFile(path, ignore)
    started.push(one)
    return one
  }
  // Called as a function, it answers at once, so that a witness of the user's own can build on it.
  let direct: { id: number; last: Snapshot } | undefined
  function read() {
    direct ??= { id: opened++, last: new Map() }
    const updates = blocking()('read', direct.id, path, {})
    if (updates) direct.last = applied(direct.last, updates)
    return Object.fromEntries(
      storedTargets(direct.last).map(([target, records]) => [target, [...records.values()]]),
    )
  }
  async function close() {
    if (direct) blocking()('close', direct.id, path)
    await Promise.all(started.map((one) => one.close()))
  }
  const database = { kind: 'sqlite' as const, path }
  const blindSpots = ['databases that the app attaches', ...BLIND_SPOTS]
  return Object.assign(read, { label: 'sqlite', isComplete: true, blindSpots, database, snapshots, close })
}
