import { execFileSync } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { beforeAll } from 'vitest'
import { project } from '../support/fixtures.js'
import { cleanEnv, createProject, REPO } from '../support/project.js'
import { installed, run, TOOLS } from '../support/tools.js'

const NO_EXTRA_REQUESTS = { npm_config_audit: 'false', npm_config_prefer_offline: 'true' }

export function npm(args, cwd, env = {}) {
  // npm's variables for the running script would point the nested npm back at this checkout.
  const own = Object.entries(cleanEnv({ ...NO_EXTRA_REQUESTS, ...env })).filter(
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

/** Installs the tarball once for a file or a `describe`, and gives a maker of projects that share it. */
export function installation({ node = () => process.execPath, packages }) {
  let execPath
  let shared
  beforeAll(() => {
    execPath = node()
    shared = createProject({}, { link: false })
    npm(['install', '--save-dev', ...packages, pack(shared.root)], shared.root, {
      PATH: `${dirname(execPath)}:${process.env.PATH}`,
    })
    return shared.remove
  })
  return (files) => {
    const user = project(files, { link: false, execPath })
    symlinkSync(shared.path('node_modules'), user.path('node_modules'), 'junction')
    return user
  }
}
