import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { readKeepingLocks } from '@nil-bench/base'
import { matcher } from '@nil-bench/witness'

type Entry = { mode: number } & (
  | { bytes: Buffer }
  | { link: string }
  | { entries: Map<string, Entry> }
  // A pipe, a socket or a device, which has no content, and may block whoever reads it.
  | { isSpecial: true }
)

const NONE = (_name: string) => false

function entryAt(path: string, isSpared = NONE): Entry {
  const stats = lstatSync(path)
  const mode = stats.mode & 0o7777
  if (stats.isSymbolicLink()) return { mode, link: readlinkSync(path) }
  if (stats.isFile()) return { mode, bytes: readKeepingLocks(path) }
  if (!stats.isDirectory()) return { mode, isSpecial: true }
  const names = readdirSync(path).filter((name) => !isSpared(name))
  return { mode, entries: new Map(names.map((name) => [name, entryAt(join(path, name))])) }
}

function isOfKind(stats: Stats, entry: Entry, path: string): boolean {
  if ('link' in entry) return stats.isSymbolicLink() && readlinkSync(path) === entry.link
  return 'bytes' in entry ? stats.isFile() : stats.isDirectory()
}

/** Restores existing folders and files in place, as the server may hold them open. */
function restore(path: string, entry: Entry, isSpared = NONE): void {
  if ('isSpecial' in entry) return
  const found = lstatSync(path, { throwIfNoEntry: false })
  const kept = found && isOfKind(found, entry, path) ? found : undefined
  if (found && !kept) rmSync(path, { recursive: true, force: true })
  if ('link' in entry) return void (kept ?? symlinkSync(entry.link, path))
  if (!kept && 'entries' in entry) mkdirSync(path)
  if (kept && (kept.mode & 0o7777) !== entry.mode) chmodSync(path, entry.mode)
  if ('bytes' in entry) {
    if (kept?.size !== entry.bytes.length || !readKeepingLocks(path).equals(entry.bytes))
      writeFileSync(path, entry.bytes)
  } else {
    for (const name of readdirSync(path))
      if (!entry.entries.has(name) && !isSpared(name))
        rmSync(join(path, name), { recursive: true, force: true })
    for (const [name, inner] of entry.entries) restore(join(path, name), inner)
  }
  if (!kept) chmodSync(path, entry.mode)
}

/** Copies a folder into memory, and gives a function that puts it back. `spared` names entries at its top to leave. */
export function restorerOf(path: string, spared: readonly string[] = []): () => void {
  const isSpared = matcher(spared)
  const entry = entryAt(path, isSpared)
  return () => restore(path, entry, isSpared)
}
