import { isUtf8 } from 'node:buffer'
import { lstatSync, readdirSync, readFileSync, readlinkSync, type Stats } from 'node:fs'
import { join, resolve } from 'node:path'
import { type JsonObject, sha256 } from '@nil-bench/base'
import { matcher, type ReadBackend, unchanging } from './witness.ts'

const LONGEST_CONTENT = 64 * 1024
/** File times are coarse, so a file that changed this recently could change again and keep its times. */
const RECENT_MS = 50

function contentOf(path: string, stats: Stats): JsonObject {
  if (stats.isSymbolicLink()) return { type: 'link', target: readlinkSync(path) }
  const mode = (stats.mode & 0o7777).toString(8)
  if (!stats.isFile()) return { type: stats.isDirectory() ? 'folder' : 'other', mode }
  const bytes = readFileSync(path)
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
  const read = () => {
    const now = Date.now()
    const earlier = known
    const files: JsonObject[] = []
    known = new Map()
    const visit = (folder: string) => {
      for (const name of readdirSync(join(root, folder)).sort()) {
        const relative = folder + name
        const stats = isIgnored(relative)
          ? undefined
          : lstatSync(join(root, relative), { throwIfNoEntry: false })
        if (!stats) continue
        const id = stats.isDirectory() ? `${relative}/` : relative
        const version = `${stats.ino} ${stats.ctimeMs} ${stats.size}`
        const same = earlier.get(id)
        const record =
          same?.version === version ? same.record : { id, ...contentOf(join(root, relative), stats) }
        if (now - stats.ctimeMs > RECENT_MS) known.set(id, { version, record })
        files.push(record)
        if (stats.isDirectory()) visit(id)
      }
    }
    visit('')
    return { files: unchanging(files) }
  }
  return Object.assign(read, { label: 'folder' })
}
