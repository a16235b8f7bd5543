import { constants, existsSync, openSync, readlinkSync, realpathSync, statSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, sep } from 'node:path'
import { binding, type CurrentGuard, intercept, type Policy } from './policy.ts'

/** No system can write below a file, so Node fails the operation in its own way: by a throw, a callback or a promise. */
const NOWHERE = join(process.execPath, 'refused by nil-bench')

const DESCRIPTORS = '/proc/self/fd'
/** Takes the place of a descriptor that may not be written to. */
let readOnly: number | undefined

const WRITING = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC
const MOST_LINKS = 40
/** Devices, and the caches of compilers that load code as it is needed. */
const HARMLESS = /^\/dev\/(null|tty|std\w+|fd\/\d+)$|[\\/]node_modules[\\/]\.cache([\\/]|$)/

/** By native function, the arguments that name a file which it changes, through a link if that is one. */
const CHANGES_CONTENT = {
  writeFileUtf8: [0],
  copyFile: [1],
  cpSyncOverrideFile: [1],
  cpSyncCopyDir: [1],
  chmod: [0],
  chown: [0],
  utimes: [0],
  // Both, as a hard link would give a way to the file from a writable folder.
  link: [0, 1],
}
/** The same, for those that change the entry itself. */
const CHANGES_ENTRY = {
  rename: [0, 1],
  unlink: [0],
  rmdir: [0],
  rmSync: [0],
  mkdir: [0],
  mkdtemp: [0],
  symlink: [1],
  lchown: [0],
  lutimes: [0],
}

/** Where a path leads, though it may not exist yet. */
export function realPathOf(path: string, followsLast = true, links = 0): string {
  const parent = dirname(path)
  if (followsLast) {
    if (existsSync(path)) return realpathSync.native(path)
    try {
      const target = readlinkSync(path)
      if (links < MOST_LINKS)
        return realPathOf(isAbsolute(target) ? target : `${parent}${sep}${target}`, true, links + 1)
    } catch {
      // It is no link.
    }
  }
  return parent === path ? path : join(realPathOf(parent, true, links), basename(path))
}

export const isWithin = (folder: string, path: string) =>
  path === folder || path.startsWith(join(folder, sep))

export function mayChange(folders: NonNullable<Policy['folders']>, path: string): boolean {
  // Moving or removing a folder changes all that is in it.
  if (folders.some(([folder, isWritable]) => !isWritable && folder !== path && isWithin(path, folder)))
    return false
  const around = folders.filter(([folder]) => isWithin(folder, path))
  return around.sort(([a], [b]) => b.length - a.length)[0]?.[1] ?? false
}

/** Refuses writes, moves and deletes outside the policy's folders. */
export function guardFiles(current: CurrentGuard): void {
  function check(args: unknown[], at: number, followsLast: boolean): void {
    const guard = current()
    const folders = guard?.policy.folders
    if (!folders || typeof args[at] === 'number') return
    const given = Buffer.from(args[at] as string | Uint8Array).toString()
    if (given === '' || HARMLESS.test(join(given))) return
    const name = realPathOf(given, followsLast)
    if (mayChange(folders, name)) return
    guard.refuse({ kind: 'path', name })
    args[at] = NOWHERE
  }
  const fs = binding('fs')
  // For a file that was opened before the call, such as a log. Only Linux says which file a descriptor is.
  for (const method of existsSync(DESCRIPTORS)
    ? ['writeBuffer', 'writeBuffers', 'writeString', 'writeFileUtf8', 'ftruncate']
    : [])
    intercept(fs, method, (_, args, proceed) => {
      const guard = current()
      const folders = guard?.isCall && guard.policy.folders
      const link = `${DESCRIPTORS}/${args[0]}`
      if (
        !folders ||
        typeof args[0] !== 'number' ||
        args[0] <= 2 ||
        !statSync(link, { throwIfNoEntry: false })?.isFile()
      )
        return proceed()
      const name = readlinkSync(link)
      if (HARMLESS.test(name) || mayChange(folders, name)) return proceed()
      guard.refuse({ kind: 'path', name })
      readOnly ??= openSync(process.execPath, 'r')
      args[0] = readOnly
      return proceed()
    })
  for (const method of ['open', 'openFileHandle', 'readFileUtf8'])
    intercept(fs, method, (_, args, proceed) => {
      if (Number(args[1]) & WRITING) check(args, 0, true)
      return proceed()
    })
  for (const [method, places] of Object.entries({ ...CHANGES_CONTENT, ...CHANGES_ENTRY }))
    intercept(fs, method, (_, args, proceed) => {
      // Making sure that a folder exists changes nothing if it does.
      if (method === 'mkdir' && existsSync(args[0] as string)) return proceed()
      for (const at of places) check(args, at, method in CHANGES_CONTENT)
      return proceed()
    })
}
