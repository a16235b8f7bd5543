import { symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { beforeAll } from 'vitest'
import { project } from '../support/fixtures.js'
import { createProject, REPO } from '../support/project.js'
import { npm } from './programs.js'

/** The tarball of what is built now. */
export function pack(folder) {
  const name = npm(['pack', '--ignore-scripts', '--silent', '--pack-destination', folder], REPO)
    .trim()
    .split('\n')
    .at(-1)
  return join(folder, name)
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
