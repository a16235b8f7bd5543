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
