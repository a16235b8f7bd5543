import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'

type Entry = { mode: number } & ({ bytes: Buffer } | { link: string } | { entries: Map<string, Entry> })

function entryAt(path: string): Entry {
  const stats = lstatSync(path)
  const mode = stats.mode & 0o7777
  if (stats.isSymbolicLink()) return { mode, link: readlinkSync(path) }
  if (!stats.isDirectory()) return { mode, bytes: readFileSync(path) }
  return { mode, entries: new Map(readdirSync(path).map((name) => [name, entryAt(join(path, name))])) }
}

function isOfKind(stats: Stats, entry: Entry, path: string): boolean {
  if ('link' in entry) return stats.isSymbolicLink() && readlinkSync(path) === entry.link
  return 'bytes' in entry ? stats.isFile() : stats.isDirectory()
}

/** Restores existing folders and files in place, as the server may hold them open. */
function restore(path: string, entry: Entry): void {
  const found = lstatSync(path, { throwIfNoEntry: false })
  const kept = found && isOfKind(found, entry, path) ? found : undefined
  if (found && !kept) rmSync(path, { recursive: true, force: true })
  if ('link' in entry) return void (kept ?? symlinkSync(entry.link, path))
  if (!kept && 'entries' in entry) mkdirSync(path)
  if (kept && (kept.mode & 0o7777) !== entry.mode) chmodSync(path, entry.mode)
  if ('bytes' in entry) {
    if (kept?.size !== entry.bytes.length || !readFileSync(path).equals(entry.bytes))
      writeFileSync(path, entry.bytes)
  } else {
    for (const name of readdirSync(path))
      if (!entry.entries.has(name)) rmSync(join(path, name), { recursive: true, force: true })
    for (const [name, inner] of entry.entries) restore(join(path, name), inner)
  }
  if (!kept) chmodSync(path, entry.mode)
}

/**
 * Keeps a copy of a folder in memory, and gives a function that puts it back. As an app's `reset`, it lets
 * one server that keeps its state in that folder serve many episodes.
 */
export function rememberFolder(path: string): () => void {
  const entry = entryAt(path)
  return () => restore(path, entry)
}
