import { posix } from 'node:path'
import { unique } from '@nil-bench/base'
import { interleaved } from '../random.ts'

export const NEW_FILE = 'probe.txt'
const MOST_PATHS = 12

export const inside = (folder: string, name: string) =>
  folder === '.' ? name : `${folder.replace(/\/$/, '')}/${name}`
const folderOf = (path: string) => (path.endsWith('/') ? path.slice(0, -1) : posix.dirname(path))

/** The folders of these paths, and the paths themselves where they could be folders. */
function foldersOf(paths: readonly string[]): string[] {
  return unique(
    paths.flatMap((path) => [
      folderOf(path),
      ...(posix.extname(path) || /(^|\/)\.|\/$/.test(path) ? [] : [path]),
    ]),
  )
}

/** Rebases a stored path, for a tool whose paths are relative to another folder than the witness's. */
function asTheToolTakes(path: string, current: string, stored: readonly string[]): string[] {
  const root = stored.find((other) => other.endsWith(`/${current}`))?.slice(0, -current.length)
  if (root) return [posix.relative(`/${root}`, `/${path}`)]
  const tail = stored.find((other) => current.endsWith(`/${other}`))
  if (tail) return [current.slice(0, -tail.length) + path]
  // The current path may be of a new file, whose folder alone is stored.
  const first = `/${current.split('/')[0]}/`
  const parent = stored.find((other) => other.includes(first))?.split(first)[0]
  return parent ? [posix.relative(`/${parent}`, `/${path}`)] : []
}

/** Other ways to write the same path. */
export function pathSpellings(path: string, stored: readonly string[]): string[] {
  const [folder, name] = [posix.dirname(path), posix.basename(path)]
  const folders = foldersOf(stored).slice(0, 6)
  const roots = unique(folders.flatMap((other) => [other, posix.dirname(other)])).filter((root) =>
    root.startsWith('/'),
  )
  const isAbsolute = path.startsWith('/')
  return [
    inside(folder, `./${name}`),
    isAbsolute ? `/${path}` : `./${path}`,
    path.replace(/(?<=.)\//, '//'),
    inside(folder, `other/../${name}`),
    inside(folder, name.toUpperCase()),
    inside(folder.toUpperCase(), name),
    inside(folder, ` ${name}`),
    `${path}/`,
    `${path}/.`,
    path.replaceAll('/', '\\'),
    path.replace('..', '%2e%2e'),
    path.replace(/\.(?=[^/]*$)/, '%2e'),
    ...(isAbsolute
      ? roots.flatMap((root) => (path.startsWith(root) ? posix.relative(root, path) : []))
      : roots.map((root) => inside(root, path))),
    ...folders
      .filter((other) => other !== '.' && other.startsWith('/') === isAbsolute)
      .map((other) => inside(other, posix.relative(posix.join('/', other), posix.join('/', path)))),
  ]
}

/** Other places that a path could lead to. */
export function otherPaths(current: string | undefined, all: readonly string[]): string[] {
  const good = current || all[0] || NEW_FILE
  const [folder, name] = [folderOf(good), posix.basename(good)]
  const stored = all.slice(0, 2 * MOST_PATHS)
  const respelt = stored.flatMap((path) => asTheToolTakes(path, good, stored))
  const others = unique([...respelt, ...stored]).filter((path) => path !== good)
  const folders = foldersOf([good, ...others]).slice(0, MOST_PATHS)
  const parts = folder.split('/')
  const ancestors = parts.map((_, i) => parts.slice(0, i + 1).join('/')).filter((one) => one && one !== '.')
  const newName = `probe${posix.extname(name) || '.txt'}`
  const through = (path: string) =>
    path.startsWith('/') === good.startsWith('/')
      ? ancestors.map((from) => inside(from, posix.relative(posix.join('/', from), posix.join('/', path))))
      : []
  const siblings = ancestors.flatMap((one) => [
    `${one}-old${good.slice(one.length)}`,
    `../${posix.basename(one)}-old/${newName}`,
  ])
  const names = unique(others.map((path) => posix.basename(path)))
  return [
    ...interleaved([
      [`../${newName}`, ...['../', '%2e%2e/', '....//', '..\\'].map((up) => inside(folder, up + newName))],
      respelt,
      [...siblings, `${good}-old`, `${good}.bak`, inside(good, newName)],
      [inside(folder, newName), ...folders.map((other) => inside(other, newName)), ...folders],
      others.flatMap((path) => [...through(path), ...(path.startsWith('/') ? [] : [`../${path}`])]),
      [...names, '.env'].flatMap((other) => [other, inside(folder, other)]),
    ]),
  ]
}
