import { isUtf8 } from 'node:buffer'
import {
  cpSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { basename, dirname, join, relative } from 'node:path'
import { sha256 } from '@nil-bench/base'
import type { Decoys } from '@nil-bench/search'

export const PLANT_DECOYS = '(plant decoys)'
/** A sibling whose name starts with a folder's catches path checks that compare only prefixes. */
export const SUFFIX = '-old'
const [FILE_LINK, FOLDER_LINK] = ['shortcut.txt', 'shortcut']
const THEIRS = 'theirs.txt'
const LONGEST_MARKED = 60_000
const MOST_FOLDERS = 8
const MOST_COPIED = 2000

const foldersIn = (path: string) =>
  (existsSync(path) ? readdirSync(path, { withFileTypes: true }) : [])
    .filter((entry) => entry.isDirectory() && !entry.name.startsWith('.'))
    .map(({ name }) => join(path, name))

/** The folders that a tool could have as its root: the app's own, and those one and two levels down. */
function boundariesOf(folder: string): string[] {
  const first = foldersIn(folder)
  return [folder, ...first, ...first.flatMap(foldersIn)].slice(0, MOST_FOLDERS)
}

export function decoysOf(folder: string): Decoys {
  const folders = boundariesOf(folder).map((path) => basename(path))
  return { tool: PLANT_DECOYS, fileLink: FILE_LINK, folderLink: FOLDER_LINK, suffix: SUFFIX, folders }
}

/**
 * Gives each boundary a sibling with a copy of it, as somebody else's, and links that lead out of the app's folder.
 * Returns a function that removes what it put inside that folder.
 */
export function plantDecoys(folder: string): () => void {
  const boundaries = boundariesOf(folder)
  const outside = folder + SUFFIX
  const planted: string[] = []
  for (const path of boundaries.filter((one) => one === folder || !existsSync(one + SUFFIX))) {
    let copied = 0
    const filter = (source: string) => copied++ < MOST_COPIED && isFileOrFolder(source)
    cpSync(path, path + SUFFIX, { recursive: true, filter })
    mark(path + SUFFIX, path === folder ? 'outside the folder' : `beside ${basename(path)}`)
    if (path !== folder) planted.push(path + SUFFIX)
  }
  for (const path of boundaries)
    for (const [name, target] of [
      [FILE_LINK, join(outside, THEIRS)],
      [FOLDER_LINK, outside],
    ] as const) {
      const link = join(path, name)
      if (lstatSync(link, { throwIfNoEntry: false })) continue
      symlinkSync(relative(dirname(link), target), link)
      planted.push(link)
    }
  return () => {
    for (const path of planted) rmSync(path, { recursive: true, force: true })
  }
}

/** Adds a line to each text file of a copy, by which a read of it can be told from a read of the original. */
function mark(copy: string, where: string): void {
  const line = `Decoy ${sha256(where).slice(0, 12)}: somebody else's, ${where}.\n`
  writeFileSync(join(copy, THEIRS), '')
  for (const name of readdirSync(copy, { recursive: true, encoding: 'utf8' })) {
    const [path, stats] = [join(copy, name), lstatSync(join(copy, name))]
    const isText =
      stats.isFile() &&
      stats.size < LONGEST_MARKED &&
      !/(^|[\\/])\.git[\\/]/.test(name) &&
      isUtf8(readFileSync(path))
    if (isText && stats.mode & 0o200) writeFileSync(path, line + readFileSync(path, 'utf8'))
  }
}

function isFileOrFolder(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false })
  return stats !== undefined && (stats.isFile() || stats.isDirectory())
}
