import { statSync } from 'node:fs'
import { identityOf, type JsonObject, releaseClosedSqlite, sameJson } from '@nil-bench/base'
import { type Ignore, type ReadBackend, type Snapshots, watchable } from '../backend.ts'
import { patchedKeys } from '../patched-map.ts'
import type { Snapshot } from '../snapshot.ts'
import type { Skips, Watcher } from '../watch.ts'
import { snapshotsOf } from '../witness.ts'
import { SqliteFile } from './file.ts'

function watchFile(path: string, skips: Skips): Watcher {
  let file: SqliteFile | undefined
  const close = () => {
    file?.close()
    file = undefined
  }
  const read = () => {
    try {
      const stats = statSync(path, { bigint: true, throwIfNoEntry: false })
      // Opening would create the file, and an empty backend would look like an unchanged one.
      if (!stats) throw new Error(`there is no file ${path}`)
      // A connection to a deleted file would go on reading that one.
      if (file?.identity !== identityOf(stats)) close()
      file ??= new SqliteFile(path, stats, skips)
      return file.read(stats)
    } catch (error) {
      close()
      throw error
    }
  }
  return { read, close }
}

/** Reads a SQLite file from this process. That is safe only if nothing here but libsql has the file open. */
export function sqliteReader(path: string): ReadBackend {
  return watchable((skips) => watchFile(path, skips), { label: 'sqlite', isComplete: true })
}

/** A target's records by key: all of them, or those that changed, with null for a deleted one. */
export type Update = { target: string; isWhole: boolean; records: [string, JsonObject | null][] }

function updatesBetween(earlier: Snapshot | undefined, later: Snapshot): Update[] {
  return [...later].map(([target, is]) => {
    const was = earlier?.get(target)
    const keys = was === is ? [] : was && patchedKeys(was, is)
    if (!keys) return { target, isWhole: true, records: [...is] }
    const changed = keys.filter((key) => !sameJson(was?.get(key), is.get(key)))
    return { target, isWhole: false, records: changed.map((key) => [key, is.get(key) ?? null]) }
  })
}

/** The witnesses of SQLite files that one other process has asked for. */
export class SqliteReaders {
  readonly #open = new Map<number, Snapshots & { last?: Snapshot }>()

  /** What has changed since the last read, or null if nothing has. */
  async read(id: number, path: string, ignore: Ignore): Promise<Update[] | null> {
    const reader: Snapshots & { last?: Snapshot } =
      this.#open.get(id) ?? snapshotsOf(sqliteReader(path), ignore)
    this.#open.set(id, reader)
    const [earlier, later] = [reader.last, await reader.read()]
    reader.last = later
    return earlier === later ? null : updatesBetween(earlier, later)
  }

  async close(id: number, path: string): Promise<void> {
    await this.#open.get(id)?.close()
    // Without a write-ahead log, an idle connection holds no lock.
    if (this.#open.delete(id) && statSync(`${path}-shm`, { throwIfNoEntry: false }))
      await releaseClosedSqlite()
  }
}
