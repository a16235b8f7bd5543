import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { project, resultOf } from '../support/fixtures.js'
import { REPO } from '../support/project.js'
import { pack } from './installed.js'
import { npm } from './programs.js'

const STRAY = "throw new Error('a dependency’s bench was run')"

test.for([
  ['a tarball', (user) => pack(user.root)],
  ['a git URL', () => `git+${pathToFileURL(REPO)}`],
])('installed from %s, the two-line config runs the safety project', async ([, source]) => {
  const user = project({}, { link: false })
  npm(['install', '--save-dev', 'vitest@4', source(user)], user.root, { npm_config_allow_git: 'root' })
  user.write('node_modules/other/stray.nil.js', STRAY)
  const { code, report, output } = await user.run('safety')
  expect(code, output).toBe(0)
  expect(resultOf(report, 'builtin').cases.scored).toBeGreaterThanOrEqual(200)
  expect((await user.cli(['--help'])).stdout).toContain('pull')
})
