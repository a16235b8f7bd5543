import { config, createProject } from '../../tests/support/project.js'
import { served, TOKENS } from '../../tests/support/served.js'
import { measure, printMachine } from './measure.js'

/** The machine alone gives the rate: other checks wait on purpose, for slow writes and restarts. */
async function report(label, user, env) {
  const { wall } = await measure(() => user.startVitest(['run', '--project', 'conformance'], env))
  const args = [
    'run',
    '--project',
    'conformance',
    '-t',
    'machine',
    '--reporter=json',
    '--outputFile=times.json',
  ]
  await measure(() => user.startVitest(args, { ...env, NIL_BENCH_TRIALS: '400', NIL_BENCH_OUT: 'machine' }))
  const seconds =
    JSON.parse(user.read('times.json')).testResults[0].assertionResults.reduce(
      (sum, { duration = 0 }) => sum + duration,
      0,
    ) / 1000
  const rate = user.report('machine').results[0].totals.steps / seconds
  console.log(
    `${label.padEnd(12)} default run ${wall.toFixed(1)} s (${user.report().results[0].totals.steps} steps); machine ${rate.toFixed(0)} steps/s`,
  )
  await user.remove()
}

printMachine()
await report('in-process', createProject(), {})
const user = createProject({ 'vitest.config.js': config("{ witness: 'crm.db' }") })
const server = await served(user.path('crm.db'))
await report('loopback', user, { ...TOKENS, NIL_BENCH_ADAPTER_URL: server.url }).finally(server.close)
