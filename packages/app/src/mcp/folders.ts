import { cpSync, existsSync, readdirSync, statSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { printable, readKeepingLocks, UsageError } from '@nil-bench/base'
import { defaultFolders } from '../containment/containment.ts'
import { mayChange, realPathOf } from '../containment/files.ts'
import { restorerOf } from '../host/folder-copy.ts'
import { opening } from '../host/servers.ts'

/** Whether this run made a folder in the temporary one. Nothing of the user's can be in there. */
function isScratch(path: string): boolean {
  const { birthtimeMs, ctimeMs } = statSync(path)
  const began = Date.now() - process.uptime() * 1000
  return mayChange(defaultFolders(opening.current?.root ?? '.'), path) && (birthtimeMs || ctimeMs) >= began
}

const filesIn = (folder: string) =>
  (existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [])
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath ?? entry.path, entry.name))

const isSqlite = (file: string) => readKeepingLocks(file).toString('latin1', 0, 15) === 'SQLite format 3'

/**
 * Keeps a copy of a folder in memory, and gives a function that puts it back. As an app's `reset`, it lets
 * one server that keeps its state in that folder serve many episodes. It takes only a temporary folder.
 */
export function rememberFolder(path: string): () => void {
  const real = realPathOf(path)
  const folder = opening.current?.folder
  if (!folder?.contains(real) && !isScratch(real))
    throw new UsageError(
      printable(
        `rememberFolder(${JSON.stringify(path)}) is given a real folder. It would delete whatever is saved there during the run, and an interrupted run would not put it back. In open({ folder }), call copyFolder(${JSON.stringify(path)}, folder), and give the app that folder.`,
      ),
    )
  folder?.detach()
  const [app, restore, known] = [opening.current, restorerOf(real), new Set(filesIn(real))]
  return () => {
    // A server would go on with the log, or the file, that it has open.
    const isOpenDatabase = (file: string) => file.endsWith('-wal') || (!known.has(file) && isSqlite(file))
    if (app?.servers.length && filesIn(real).some(isOpenDatabase)) app.mustReopen = true
    restore()
  }
}

/** Copies a folder of yours into an app's `folder`. Links become copies, and pipes and sockets are left out. */
export function copyFolder(from: string, to: string): void {
  const filter = (path: string) => {
    const stats = statSync(path, { throwIfNoEntry: false })
    return Boolean(stats?.isFile() || stats?.isDirectory())
  }
  cpSync(resolve(from), to, { recursive: true, dereference: true, filter })
}
