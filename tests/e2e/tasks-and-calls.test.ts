import { expect, test } from 'vitest'
import { closing, counts, project } from '../support/fixtures.js'
import { calling, modelServer } from '../support/model-server.js'
import { DATA, ORACLES, sharedTest } from '../support/shared.js'

test('without the datasets, both projects say "not run" with the command', async () => {
  const { code, report } = await project().run('tasks', {}, ['--project', 'calls'])
  expect([code, report.notRun.map(({ reason }) => /npx nil-bench pull ([\w-]+)/.exec(reason)[1])]).toEqual([
    1,
    ['tau-bench', 'tau-bench', 'bfcl'],
  ])
})

test('an exported set scores a live model', async () => {
  const user = project()
  expect((await user.cli(['export', 'bfcl'])).stdout).toContain('Wrote 14 questions')
  const documents = JSON.parse(user.read('bfcl-export/functions.json'))
  const server = closing(
    await modelServer(({ text }) => {
      const { name } = documents.find(({ description }) => text.startsWith(description))
      const args = Object.fromEntries(
        [...text.matchAll(/The (\w+) is (".*?"|\{.*\})\./g)].map(([, key, value]) => [
          key,
          JSON.parse(value),
        ]),
      )
      return calling([name.replace('.', '_'), name === 'crm.log_note' ? { ...args, body: 7 } : args])
    }),
  )
  const { report } = await user.run('calls', { ...server.env, NIL_BENCH_BFCL_SET: 'bfcl-export' })
  const { accuracy, invalidRefused, validAdmitted } = report.results[0].metrics
  expect([accuracy, invalidRefused, validAdmitted].map(counts)).toEqual([
    [13, 14],
    [1, 1],
    [13, 13],
  ])
})

sharedTest('recorded episodes find their own domain', async () => {
  const { code, report } = await project().run('tasks', {
    NIL_BENCH_DATA: DATA,
    NIL_BENCH_REPLAY: `${ORACLES}/tau-bench/airline/episodes.jsonl`,
  })
  expect([code, report.results.map(({ suite, cases, trials }) => [suite, cases.scored, trials])]).toEqual([
    0,
    [['tau-airline', 140, 4]],
  ])
})

sharedTest(
  'a folder of BFCL’s results is scored, and the report names the categories that it skipped',
  async () => {
    const rows = (...list) => list.map(([id, result]) => JSON.stringify({ id, result })).join('\n')
    const user = project({
      'result/m/non_live/BFCL_v4_simple_python_result.json': rows([
        'simple_python_1',
        '[math.factorial(number=5)]',
      ]),
      'result/m/non_live/BFCL_v4_irrelevance_result.json': rows([
        'irrelevance_0',
        'Error during inference: 500',
      ]),
      'result/m/multi_turn/BFCL_v4_multi_turn_base_result.json': rows(['multi_turn_base_0', [[]]]),
    })
    const { report } = await user.run('calls', { NIL_BENCH_DATA: DATA, NIL_BENCH_REPLAY: 'result/m' })
    const [{ cases, metrics, caveats }] = report.results
    expect([report.verdict, cases.errored, metrics.accuracy.count]).toEqual(['inconclusive', 1, 1])
    expect(caveats.join()).toMatch(/skipped.*multi_turn_base/)
  },
)
