import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { isWithin, realPathOf } from '../containment/files.ts'

const firstLineOf = (path: string) => readFileSync(path, 'utf8').split('\n', 1)[0]?.trim() ?? ''

/** In a worktree or a submodule, `.git` is a file or a link that leads to the repository. */
function repositoryOf(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return realPathOf(path)
  const [, target] = /^gitdir: (.+)/.exec(firstLineOf(path)) ?? []
  return target ? realPathOf(resolve(dirname(path), target)) : path
}

function detach(path: string, folder: string): void {
  const own = repositoryOf(path)
  if (!isWithin(folder, own) && existsSync(own)) {
    const pointer = join(own, 'commondir')
    const common = existsSync(pointer) ? [resolve(own, firstLineOf(pointer))] : []
    rmSync(path)
    // A worktree's own HEAD and index go over those of the repository that it shares.
    for (const source of [...common, own]) cpSync(source, path, { recursive: true, dereference: true })
    for (const name of ['commondir', 'gitdir']) rmSync(join(path, name), { force: true })
  }
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return
  // These name the user's real working folders, which git would then change.
  const worktrees = join(path, 'worktrees')
  for (const name of existsSync(worktrees) ? readdirSync(worktrees) : []) {
    const pointer = join(worktrees, name, 'gitdir')
    if (existsSync(pointer) && !isWithin(folder, resolve(worktrees, name, firstLineOf(pointer))))
      rmSync(join(worktrees, name), { recursive: true })
  }
  for (const file of ['config', 'config.worktree']
    .map((name) => join(path, name))
    .filter((one) => existsSync(one))) {
    const config = readFileSync(file, 'utf8')
    const local = config.replace(/^\s*(worktree\s*=.*|bare\s*=\s*true)\n/gm, '')
    if (local !== config) writeFileSync(file, local)
  }
}

/** Makes each git checkout in a folder a repository of its own. A copy of a worktree still leads to the original. */
export function detachRepositories(folder: string, at = folder): void {
  for (const entry of existsSync(at) ? readdirSync(at, { withFileTypes: true }) : []) {
    if (entry.name === '.git') detach(join(at, entry.name), folder)
    else if (entry.isDirectory()) detachRepositories(folder, join(at, entry.name))
  }
}
