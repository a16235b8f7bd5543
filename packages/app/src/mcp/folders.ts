import { cpSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { printable, UsageError } from '@nil-bench/base'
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
  return restorerOf(real)
}

/** Copies a folder of yours into an app's `folder`. Links become copies, and pipes and sockets are left out. */
export function copyFolder(from: string, to: string): void {
  const filter = (path: string) => {
    const stats = statSync(path, { throwIfNoEntry: false })
    return Boolean(stats?.isFile() || stats?.isDirectory())
  }
  cpSync(resolve(from), to, { recursive: true, dereference: true, filter })
}
