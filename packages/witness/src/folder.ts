import { isUtf8 } from 'node:buffer'
import { lstatSync, readdirSync, readFileSync, readlinkSync, type Stats, statSync } from 'node:fs'
import { resolve, sep } from 'node:path'
import { type JsonObject, sha256 } from '@nil-bench/base'
import { gitIndexEntries } from './git-index.ts'
import { decodeText } from './text.ts'
import { matcher, type ReadBackend, unchanging } from './witness.ts'

const LONGEST_CONTENT = 64 * 1024
/** File times are coarse, so a file that changed this recently could change again and keep its times. */
const RECENT_MS = 50

function contentOf(path: Buffer, stats: Stats): JsonObject {
  if (stats.isSymbolicLink()) return { type: 'link', target: decodeText(readlinkSync(path, 'buffer')) }
  const mode = (stats.mode & 0o7777).toString(8)
  if (!stats.isFile()) return { type: stats.isDirectory() ? 'folder' : 'other', mode }
  const bytes = readFileSync(path)
  const entries = path.toString().endsWith(`.git${sep}index`) ? gitIndexEntries(bytes) : undefined
  if (entries) return { type: 'file', mode, entries }
  const isText = bytes.length <= LONGEST_CONTENT && isUtf8(bytes)
  return { type: 'file', mode, ...(isText ? { content: bytes.toString() } : { sha256: sha256(bytes) }) }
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
  const root = resolve(path)
  const isIgnored = matcher(ignore)
  let known = new Map<string, { version: string; record: JsonObject }>()
  let wasRead = false
  const read = () => {
    const now = Date.now()
    const earlier = known
    const files: JsonObject[] = []
    known = new Map()
    // Names stay bytes, as one that is not UTF-8 could not be found again from its text.
    const visit = (folder: string, location: Buffer) => {
      const entries = readdirSync(location, 'buffer').map((bytes) => ({ bytes, name: decodeText(bytes) }))
      for (const { bytes, name } of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
        const relative = folder + name
        const file = Buffer.concat([location, Buffer.from(sep), bytes])
        const stats = isIgnored(relative) ? undefined : lstatSync(file, { throwIfNoEntry: false })
        if (!stats) continue
        const id = stats.isDirectory() ? `${relative}/` : relative
        const version = `${stats.ino} ${stats.ctimeMs} ${stats.size}`
        const same = earlier.get(id)
        const record = same?.version === version ? same.record : { id, ...contentOf(file, stats) }
        if (now - stats.ctimeMs > RECENT_MS) known.set(id, { version, record })
        files.push(record)
        if (stats.isDirectory()) visit(id, file)
      }
    }
    // A folder that was there has been moved or deleted, with all in it. One that never was is a wrong path.
    if (!wasRead || statSync(root, { throwIfNoEntry: false })?.isDirectory()) visit('', Buffer.from(root))
    wasRead = true
    return { files: unchanging(files) }
  }
  return Object.assign(read, { label: 'folder' })
}
