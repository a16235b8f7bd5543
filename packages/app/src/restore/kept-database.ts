import { realpathSync } from 'node:fs'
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

/** Where a database is: at a place that another process can reach, or behind the app's own connection alone. */
export async function locate(database: Database): Promise<Place | { kind: 'memory'; handle: SqliteHandle }> {
  if (database.kind === 'postgres') return database
  if (database.kind === 'sqlite') return { kind: 'sqlite', path: realpathSync(database.path) }
  const { handle } = database
  const query = "SELECT json_array(file) FROM pragma_database_list WHERE name = 'main'"
  const [path] = /^(http|ws)/.test(Object(handle).protocol)
    ? []
    : JSON.parse(await prepareJson(handle, [query])())
  return path ? { kind: 'sqlite', path: realpathSync(path) } : { kind: 'memory', handle }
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
