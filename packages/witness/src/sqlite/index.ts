import { statSync } from 'node:fs'
import { type Skips, type Watcher, watchable } from '../watch.ts'
import type { ReadBackend } from '../witness.ts'
import { SqliteFile } from './file.ts'
import { identityOf } from './file-compare.ts'

export { type SqliteHandle, sqliteHandleWitness } from './handle.ts'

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

/** Reads every table of a SQLite file, over a connection of its own that cannot write. */
export function sqliteWitness(path: string): ReadBackend {
  return watchable((skips) => watchFile(path, skips), { label: 'sqlite', isComplete: true })
}
