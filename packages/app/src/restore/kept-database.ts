import { existsSync, mkdirSync, realpathSync } from 'node:fs'
import { startRemote, UsageError } from '@nil-bench/base'
import { type Database, type PgliteHandle, pgliteHandles, prepareJson } from '@nil-bench/witness'
import { uncontained } from '../containment/containment.ts'
import { type Bench, Copy, copyPath, idOf, nameOf, type Place } from './copy.ts'
import { Keeper } from './keeper.ts'
import type { KeeperMethod, KeeperProcess } from './keeper-process.ts'
import { PgliteStore } from './postgres-store.ts'
import { SqliteHandleStore } from './sqlite-store.ts'

/** A database, and the keeper that puts it back. */
export interface KeptDatabase {
  /** The same for the same database, in any episode. */
  key: string | object
  name: string
  ask<Method extends KeeperMethod>(
    method: Method,
    ...args: Parameters<Keeper[Method]>
  ): Promise<Awaited<ReturnType<Keeper[Method]>>>
  /** Whether another program could write to it. */
  isShared?: true
  /** Absent for a database in memory, which no other run can reach. */
  process?: {
    call(method: 'lock' | 'unlock'): Promise<void>
    restore(copy: string): Promise<string>
    stop(): void
  }
}

type InMemory = Extract<Database, { handle: object }>
type Located = Place | InMemory

/** Where a database is, with those attached to it: where another process can reach it, or behind the app's handle alone. */
async function placesOf(database: Database): Promise<Located[]> {
  if (database.kind === 'sqlite') return [{ kind: 'sqlite', path: realpathSync(database.path) }]
  if (database.kind !== 'sqlite-handle') return [database]
  const { handle } = database
  const query = "SELECT json_group_array(file) FROM pragma_database_list WHERE name <> 'temp'"
  const paths: string[] = /^(http|ws)/.test(Object(handle).protocol)
    ? []
    : JSON.parse(await prepareJson(handle, [query])())
  const files = paths
    .filter((path) => existsSync(path))
    .map((path): Located => ({ kind: 'sqlite', path: realpathSync(path) }))
  return paths[0] ? files : [database, ...files]
}

export const locate = async (databases: readonly Database[]) =>
  (await Promise.all(databases.map(placesOf))).flat()

/** Ends a transaction that a tool left open on the app's own connection, as closing that would. */
export async function rollBack(database: Database): Promise<void> {
  const handle = Object(
    'handle' in database ? database.handle : database.kind === 'pglite' && pgliteHandles.get(database.path),
  )
  if (handle.inTransaction || handle.isTransaction || handle.isInTransaction?.())
    await handle.exec('ROLLBACK')
}

const askOf =
  (keeper: Keeper): KeptDatabase['ask'] =>
  async (method, ...args) =>
    uncontained(() => Reflect.apply(keeper[method], keeper, args))

export function keptInMemory({ kind, handle }: InMemory): KeptDatabase {
  const [name, store] =
    kind === 'sqlite-handle'
      ? ['the SQLite database', new SqliteHandleStore(handle)]
      : ['the PGlite database', new PgliteStore(() => handle)]
  return { key: handle, name, ask: askOf(new Keeper(store, name)) }
}

/** Only one process can have a PGlite folder open, so its keeper runs here, on the app's handle. */
function keptInFolder(place: Place, folder: string, bench: Bench): KeptDatabase {
  const name = nameOf(place)
  uncontained(() => mkdirSync(folder, { recursive: true, mode: 0o700 }))
  const store = new PgliteStore(() => pgliteHandles.get(name) as PgliteHandle)
  const keeper = new Keeper(store, name, new Copy(folder, place, bench))
  const restore = (copy: string) => uncontained(() => keeper.restore(copyPath(folder, copy)))
  return { key: idOf(place), name, ask: askOf(keeper), process: { async call() {}, restore, stop() {} } }
}

function asUsageError(error: Error): never {
  throw new UsageError(error.message)
}

export async function keptAt(place: Place, folder: string, bench: Bench): Promise<KeptDatabase> {
  if (place.kind === 'pglite') return keptInFolder(place, folder, bench)
  const remote = startRemote<KeeperProcess>('database-keeper')
  // A worker is a thread of vitest's process, or its child.
  await remote.call('open', place, folder, bench, [process.pid, process.ppid])
  return {
    key: idOf(place),
    name: nameOf(place),
    isShared: true,
    ask: (method, ...args) => remote.call('ask', method, args).catch(asUsageError) as Promise<never>,
    process: {
      call: (method) => remote.call(method).catch(asUsageError),
      restore: (copy) => remote.call('restore', copy).catch(asUsageError),
      stop: remote.stop,
    },
  }
}
