import { isUtf8 } from 'node:buffer'
import { lstatSync, readdirSync, readlinkSync, type Stats, statSync } from 'node:fs'
import { resolve, sep } from 'node:path'
import { type JsonObject, readKeepingLocks, sha256 } from '@nil-bench/base'
import type { ReadBackend } from './backend.ts'
import { gitIndexEntries } from './git-index.ts'
import { decodeText } from './text.ts'
import { matcher, unchanging } from './witness.ts'

const LONGEST_CONTENT = 64 * 1024
const LARGEST_READ = 256 * 1024 * 1024
/** File times are coarse, so a file that changed this recently could change again and keep its times. */
const RECENT_MS = 25

/** A name in the folder, with what was last read of it. */
interface Entry {
  relative: string
  /** A Buffer if a name is not valid UTF-8, since its decoded text would not find the file again. */
  path: string | Buffer
  record?: JsonObject
  /** The stats at the last read; unset if the file was too recent for them to reveal a later change. */
  stats?: Stats | undefined
  inside?: Entry[] | undefined
}

type IsIgnored = (relative: string) => boolean

function contentOf(path: Entry['path'], stats: Stats): JsonObject {
  if (stats.isSymbolicLink()) return { type: 'link', target: decodeText(readlinkSync(path, 'buffer')) }
  const mode = (stats.mode & 0o7777).toString(8)
  if (!stats.isFile()) return { type: stats.isDirectory() ? 'folder' : 'other', mode }
  if (stats.size > LARGEST_READ) return { type: 'file', mode, size: stats.size, modifiedAt: stats.mtimeMs }
  const bytes = readKeepingLocks(path)
  const entries = path.toString().endsWith(`.git${sep}index`) ? gitIndexEntries(bytes) : undefined
  if (entries) return { type: 'file', mode, entries }
  const isText = bytes.length <= LONGEST_CONTENT && isUtf8(bytes)
  return { type: 'file', mode, ...(isText ? { content: bytes.toString() } : { sha256: sha256(bytes) }) }
}

function within(folder: Entry['path'], name: Entry['path']): Entry['path'] {
  const bytes = Buffer.concat([folder, sep, name].map((part) => Buffer.from(part)))
  return isUtf8(bytes) ? bytes.toString() : bytes
}

function entriesIn({ path, inside = [] }: Entry, prefix: string, isIgnored: IsIgnored): Entry[] {
  const known = new Map(inside.map((entry) => [entry.relative, entry]))
  const asText = typeof path === 'string' ? readdirSync(path) : undefined
  const names =
    asText && !asText.some((name) => name.includes('\ufffd')) ? asText : readdirSync(path, 'buffer')
  return names
    .map((name): Entry => {
      const relative = prefix + (typeof name === 'string' ? name : decodeText(name))
      return known.get(relative) ?? { relative, path: within(path, name) }
    })
    .filter(({ relative }) => !isIgnored(relative))
    .sort((a, b) => (a.relative < b.relative ? -1 : 1))
}

/** An entry's record. A file's content and a folder's names are read again only if it may have changed. */
function refreshed(entry: Entry, stats: Stats, now: number, isIgnored: IsIgnored): JsonObject {
  const { record, stats: was, relative } = entry
  if (record && was?.ino === stats.ino && was.ctimeMs === stats.ctimeMs && was.size === stats.size)
    return record
  const id = relative && stats.isDirectory() ? `${relative}/` : relative
  entry.inside = stats.isDirectory() ? entriesIn(entry, id, isIgnored) : undefined
  entry.record = { id, ...contentOf(entry.path, stats) }
  entry.stats = now - stats.ctimeMs > RECENT_MS ? stats : undefined
  return entry.record
}

/**
 * Reads a folder as the target `files`: each entry's content, mode or link target, and not its times. An
 * `id` is a relative path with `/`, and a folder's ends in `/`. It follows no link. `ignore` takes
 * relative paths, in which `*` matches anything.
 */
export function folderWitness(
  path: string,
  { ignore = [] }: { ignore?: readonly string[] } = {},
): ReadBackend {
  const isIgnored = matcher(ignore)
  const top: Entry = { relative: '', path: resolve(path) }
  // Returning the same array lets the witness skip the comparison.
  let last: JsonObject[] = []
  const read = () => {
    const now = Date.now()
    const files: JsonObject[] = []
    const visit = (folder: Entry) => {
      for (const entry of folder.inside ?? []) {
        const stats = lstatSync(entry.path, { throwIfNoEntry: false })
        if (!stats) continue
        files.push(refreshed(entry, stats, now, isIgnored))
        visit(entry)
      }
    }
    // Throw if the folder is missing on the first read (a wrong path). Later, treat it as deleted.
    if (!top.record) readdirSync(top.path)
    const stats = statSync(top.path, { throwIfNoEntry: false })
    if (stats) {
      refreshed(top, stats, now, isIgnored)
      visit(top)
    }
    if (files.length !== last.length || files.some((file, i) => file !== last[i])) last = files
    return { files: unchanging(last) }
  }
  return Object.assign(read, { label: 'folder' })
}
