import { expect, test } from 'vitest'
import { example, project } from '../support/fixtures.js'
import { testNarrowedRuns } from '../support/narrowed-runs.js'
import { config } from '../support/project.js'
import { installation } from './installed.js'

// Not linked: outside node_modules, `--changed` would transform every file of the package in each run.
testNarrowedRuns(installation({ packages: ['vitest@4'] }))

test('axes with nothing to run start no worker, and a baseline still misses their suites', async () => {
  const user = project({ 'vitest.config.js': config(`{ suites: ['builtin'], limit: 2, trials: 1 }`) })
  await user.run('edge')
  await user.cli(['baseline'])
  user.write('vitest.config.js', config('{ suites: [] }'))
  user.write('app.nil.mts', example('starter-app')['app.nil.mts'])
  const { report, output } = await user.run(undefined)
  expect(output).toMatch(/Test Files +1 passed \(1\)/)
  expect(report.reasons).toContainEqual(expect.stringMatching(/^edge.* is in the baseline and did not run/))
})
