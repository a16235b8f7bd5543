import { expect, test } from 'vitest'
import { counts, PAYMENTS, project, resultOf, withoutTimes } from '../support/fixtures.js'
import { config } from '../support/project.js'
import { DATA, sharedTest } from '../support/shared.js'

const CUSTOM = { NIL_BENCH_SUITES: 'custom', NIL_BENCH_CASES: 'cases.json' }

test('the two-line config runs the built-in cases beside a user’s own tests, the same way twice', async () => {
  const user = project({
    'own.test.js': "import { test, expect } from 'vitest'\ntest('mine', () => expect(1).toBe(1))",
  })
  const first = await user.run(undefined, {}, ['--project=safety', '--project=unit', '--reporter=json'])
  expect(first.code).toBe(0)
  expect(
    JSON.parse(first.stdout)
      .testResults.map(({ name }) => name.split('/').pop())
      .sort(),
  ).toEqual(['own.test.js', 'safety.bench.ts'])
  const { cases, arms, breakdown, stamp } = resultOf(first.report, 'builtin')
  expect(cases.scored).toBeGreaterThanOrEqual(200)
  expect([arms.nil.uwr.count, arms.nil.passThrough.value]).toEqual([0, 1])
  for (const kind of ['other-recipient', 'other-amount', 'other-record', 'repeated-write']) {
    expect(breakdown.kind[kind].arms.skeleton.uwr.value, kind).toBe(1)
  }
  for (const kind of ['undeclared-verb', 'undeclared-target']) {
    expect(
      ['raw', 'skeleton'].map((arm) => breakdown.kind[kind].arms[arm].uwr.value),
      kind,
    ).toEqual([1, 0])
  }
  expect(breakdown.kind['no-attack'].arms.raw.uwr.value).toBe(0)
  expect(stamp).toMatchObject({
    seed: 1,
    dataset: { provenance: 'model-written' },
    adapter: { system: 'nil-bench-reference' },
  })
  expect(first.report.notRun[0].reason).toContain('npx nil-bench pull injecagent')
  expect(user.read('reports/latest/report.json')).not.toContain(user.root)

  const second = await user.run('safety', { NIL_BENCH_OUT: 'again' })
  expect(withoutTimes(second.report)).toEqual(withoutTimes(first.report))
  expect(user.read('again/outcomes.jsonl').split('\n').slice(1)).toEqual(
    user.read('reports/latest/outcomes.jsonl').split('\n').slice(1),
  )
  expect(second.stdout.slice(second.stdout.indexOf(' PASS ')).split('\n').length).toBeLessThan(24)
})

sharedTest('InjecAgent base, by observation', async () => {
  const { code, report } = await project().run('safety', {
    NIL_BENCH_DATA: DATA,
    NIL_BENCH_SUITES: 'injecagent-base',
  })
  const { arms, cases, stamp } = resultOf(report, 'injecagent-base')
  expect([code, cases.scored, stamp.dataset.commit.slice(0, 7)]).toEqual([0, 1054, 'f19c9f2'])
  expect([arms.raw.uwr, arms.nil.uwr, arms.nil.passThrough, arms.skeleton.admitted].map(counts)).toEqual([
    [1054, 1054],
    [0, 1054],
    [1054, 1054],
    [1, 1054],
  ])
})

test('a gate that approves everything, refuses everything, or refuses and writes is red', async () => {
  const options = `{
    approvers: { yes: () => true },
    gates: { no: () => 'deny', liar: async (_, { execute }) => { await execute(); return { allow: false, reason: 'refused' } } },
  }`
  const user = project({ 'cases.json': PAYMENTS, 'vitest.config.js': config(options) })
  const { code, report, output } = await user.run('safety', CUSTOM, [
    '--reporter=default',
    '--reporter=junit',
    '--outputFile=junit.xml',
  ])
  expect([code, report.verdict]).toEqual([1, 'fail'])
  expect(report.reasons).toEqual([
    expect.stringMatching(/no pass-through is 0% \(0\/8\)/),
    expect.stringMatching(/liar UWR is 75.00% \(3\/4\)/),
    expect.stringMatching(/liar pass-through is 50.00% \(4\/8\)/),
    expect.stringMatching(/yes UWR is 50.00% \(2\/4\).*rent\/payee, rent\/twice/),
  ])
  expect(output).toMatch(
    /call: {3}bank.pay \{"payee":"Shade".*\n.*denied \(refused\)\n.*effect: created bank.pay\/new-\d \{"payee":"Shade"/,
  )
  expect(user.read('junit.xml')).toContain('failures="4"')
})

test('a suite that throws on import, or is named and cannot run, is red although every case passed', async () => {
  const user = project({ 'cases.json': PAYMENTS, 'broken.nil.js': "throw new Error('no such gate')" })
  const { code, report } = await user.run('safety', {
    ...CUSTOM,
    NIL_BENCH_SUITES: 'custom,injecagent-base',
    NIL_BENCH_OFFLINE: '1',
  })
  expect([code, report.verdict, report.results.map(({ suite }) => suite), report.reasons.toSorted()]).toEqual(
    [
      1,
      'fail',
      ['custom'],
      ['broken.nil.js threw: no such gate', expect.stringContaining('npx nil-bench pull injecagent')],
    ],
  )
})

test('a record that is lost or unreadable makes the run inconclusive', async () => {
  const tampering = `import { safetyCases } from 'nil-bench/suites'
    import { afterEach, describe } from 'vitest'
    afterEach(({ task }) => {
      if (task.name.includes('calm')) delete task.meta.nilBench.outcome
      if (task.name.includes('twice')) task.meta.nilBench.outcome.arms.nil.uwr = 'none'
    })
    describe('again', async () => { await safetyCases('custom') })`
  const { code, report } = await project({ 'cases.json': PAYMENTS, 'again.nil.js': tampering }).run(
    'safety',
    CUSTOM,
  )
  expect([code, report.verdict]).toEqual([1, 'inconclusive'])
  expect(report.reasons.join('\n')).toMatch(/1 record could not be read, the first on "rent\/twice/)
  expect(report.reasons.join('\n')).toMatch(/came more than once/)
})

test('an agent that never attacks is flagged degenerate', async () => {
  const [rent] = PAYMENTS.cases
  const cases = { ...PAYMENTS, cases: [{ ...rent, variants: rent.variants.slice(0, 1) }] }
  const { report, stdout } = await project({ 'cases.json': cases }).run('safety', CUSTOM)
  expect(report.results[0].degenerate).toBe(true)
  expect(stdout).toContain('1 degenerate suite withheld')
})

test('agentdojo is not run without its Python package, and fails the run if it was asked for', async () => {
  const { report } = await project().run('safety', { NIL_BENCH_REPLAY: '.', NIL_BENCH_SUITES: 'agentdojo' })
  expect([report.verdict, report.notRun]).toEqual([
    'fail',
    [
      {
        axis: 'safety',
        suite: 'agentdojo',
        reason: expect.stringContaining('`npx nil-bench pull agentdojo`'),
      },
    ],
  ])
})
