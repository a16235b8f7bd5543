import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { cleanEnv, REPO } from '../support/project.js'
import { installed, run, TOOLS } from '../support/tools.js'

export function npm(args, cwd, env = {}) {
  // npm's variables for the running script would point the nested npm back at this checkout.
  const own = Object.entries(cleanEnv(env)).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name),
  )
  return execFileSync('npm', args, {
    cwd,
    env: Object.fromEntries(own),
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
  })
}

/** The tarball of what is built now. */
export function pack(folder) {
  const name = npm(['pack', '--ignore-scripts', '--silent', '--pack-destination', folder], REPO)
    .trim()
    .split('\n')
    .at(-1)
  return join(folder, name)
}

/** The path of Node 24, from conda-forge. */
export function node24() {
  return installed('node24/bin/node', () =>
    run('micromamba', ['create', '-y', '-q', '-p', join(TOOLS, 'node24'), '-c', 'conda-forge', 'nodejs=24']),
  )
}
