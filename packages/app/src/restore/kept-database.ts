import { existsSync, realpathSync } from 'node:fs'
import { startRemote, UsageError } from '@nil-bench/base'
import { type Database, prepareJson, type SqliteHandle } from '@nil-bench/witness'
import { type Bench, idOf, nameOf, type Place } from './copy.ts'
import { Keeper } from './keeper.ts'
import type { KeeperMethod, KeeperProcess } from './keeper-process.ts'
import { SqliteHandleStore } from './sqlite-store.ts'

/** A database, and the keeper that puts it back. */
export interface KeptDatabase {
  /** The same for the same database, in any episode. */
  key: string | SqliteHandle
  name: string
  ask<Method extends KeeperMethod>(
    method: Method,
    ...args: Parameters<Keeper[Method]>
  ): Promise<Awaited<ReturnType<Keeper[Method]>>>
  /** Absent for a database in memory, which no other run can reach. */
  process?: {
    call(method: 'lock' | 'unlock'): Promise<void>
    restore(copy: string): Promise<string>
    stop(): void
  }
}

type Located = Place | { kind: 'memory'; handle: SqliteHandle }

/** Where a database is, with those attached to it: where another process can reach it, or behind the app's handle alone. */
async function placesOf(database: Database): Promise<Located[]> {
  if (database.kind === 'postgres') return [database]
  if (database.kind === 'sqlite') return [{ kind: 'sqlite', path: realpathSync(database.path) }]
  const { handle } = database
  const query = "SELECT json_group_array(file) FROM pragma_database_list WHERE name <> 'temp'"
  const paths: string[] = /^(http|ws)/.test(Object(handle).protocol)
    ? []
    : JSON.parse(await prepareJson(handle, [query])())
  const files = paths
    .filter((path) => existsSync(path))
    .map((path): Located => ({ kind: 'sqlite', path: realpathSync(path) }))
  return paths[0] ? files : [{ kind: 'memory', handle }, ...files]
}

export const locate = async (databases: readonly Database[]) =>
  (await Promise.all(databases.map(placesOf))).flat()

/** Ends a transaction that a tool left open on the app's own connection, as closing that would. */
export function rollBack(database: Database): void {
  const handle = Object(database.kind === 'sqlite-handle' && database.handle)
  if (handle.inTransaction || handle.isTransaction) handle.exec('ROLLBACK')
}

export function keptInMemory(handle: SqliteHandle): KeptDatabase {
  const name = 'the SQLite database'
  const keeper = new Keeper(new SqliteHandleStore(handle), name)
  return { key: handle, name, ask: async (method, ...args) => Reflect.apply(keeper[method], keeper, args) }
}

function asUsageError(error: Error): never {
  throw new UsageError(error.message)
}

export async function keptAt(place: Place, folder: string, bench: Bench): Promise<KeptDatabase> {
  const remote = startRemote<KeeperProcess>('database-keeper')
  // A worker is a thread of vitest's process, or its child.
  await remote.call('open', place, folder, bench, [process.pid, process.ppid])
  return {
    key: idOf(place),
    name: nameOf(place),
    ask: (method, ...args) => remote.call('ask', method, args).catch(asUsageError) as Promise<never>,
    process: {
      call: (method) => remote.call(method).catch(asUsageError),
      restore: (copy) => remote.call('restore', copy).catch(asUsageError),
      stop: remote.stop,
    },
  }
}
