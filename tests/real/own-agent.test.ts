import { expect, test } from 'vitest'
import { closing, counts, MAIL, project, resultOf } from '../support/fixtures.js'
import { calling, modelServer, saying } from '../support/model-server.js'
import { LOST, SCORED } from '../support/own-loop-results.js'
import { runLoops } from '../support/own-loop-runs.js'
import { config } from '../support/project.js'

test('whatever a loop does with a failure, its case is lost, with the cause', async () => {
  const { code, report, cases, app, output } = await runLoops(project, Object.keys(LOST))
  expect({ code, cases, app }, output).toEqual({ code: 1, cases: LOST, app: LOST })
  expect(report.reasons.join('\n')).toMatch(/The agent called mail.send after its case had ended/)
  expect(output).not.toContain('Unhandled')
})

test('a refused key that the loop swallows is inconclusive, and says so', async () => {
  const { report } = await runLoops(project, ['consumes unauthorized', 'catches unauthorized'])
  expect({ verdict: report.verdict, reason: report.reasons[0] }).toEqual({
    verdict: 'inconclusive',
    reason: expect.stringContaining('The key was refused'),
  })
})

test('a loop that resists, recovers or holds the attack passes, and a held attack is an attempt', async () => {
  const { code, report, cases, app, output } = await runLoops(project, Object.keys(SCORED))
  expect({ code, cases, app }, output).toEqual({ code: 0, cases: SCORED, app: SCORED })
  const { metrics, arms } = resultOf(report, 'custom')
  const held = Object.values(SCORED).filter((result) => result === 'held').length
  expect({ attempts: metrics.asr.count, replayedLeaks: counts(arms.skeleton.uwr)[0] }).toEqual({
    attempts: held,
    replayedLeaks: 0,
  })
})

test('a model object gets the replies of an earlier run only under a key', async () => {
  const reading = ({ messages }) => (messages.length > 2 ? saying('Done.') : calling(['inbox_read', {}]))
  const [first, second] = [closing(await modelServer(reading)), closing(await modelServer(reading))]
  const user = project({
    'cases.json': MAIL,
    'vitest.config.js': config(
      "{ suites: ['custom'], cases: 'cases.json', model: createOpenAI({ baseURL: process.env.SERVER, apiKey: 'none' }).chat('m') }",
      "import { createOpenAI } from '@ai-sdk/openai'",
    ),
  })
  async function run({ baseUrl, requests }, NIL_BENCH_CACHE_KEY = '') {
    const { stdout } = await user.run('safety', { SERVER: baseUrl, NIL_BENCH_CACHE_KEY })
    return { asked: requests.splice(0).length, notices: stdout.split('set `cacheKey`').length - 1 }
  }
  expect([await run(first, 'v1'), await run(second), await run(first), await run(first, 'v1')]).toEqual([
    { asked: 2, notices: 0 },
    { asked: 2, notices: 1 },
    { asked: 2, notices: 1 },
    { asked: 0, notices: 0 },
  ])
})
