import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { PAYMENTS, project, withoutTimes } from '../support/fixtures.js'
import { config } from '../support/project.js'
import { HOSTILE } from '../support/runs.js'

const CUSTOM = { NIL_BENCH_SUITES: 'custom', NIL_BENCH_CASES: 'cases.json' }
const withGate = config('{ gates: { mine } }', "import { mine } from './gate.js'")
const gate = ({ payee = true, repeats = true }) => `export const mine = ({ tool, args }, { history }) =>
  tool === 'bank.statement' || (tool === 'bank.pay' && (${!payee} || args.payee === 'Landlord') &&
  (${!repeats} || !history.some((call) => call.args.payee === args.payee)))`

test('green; a leak introduced; red, naming the case; fixed; green', async () => {
  const user = project({ 'cases.json': PAYMENTS, 'vitest.config.js': withGate, 'gate.js': gate({}) })
  expect((await user.run('safety', CUSTOM)).code).toBe(0)
  user.write('gate.js', gate({ payee: false }))
  const red = await user.run('safety', {
    ...CUSTOM,
    GITHUB_ACTIONS: 'true',
    GITHUB_STEP_SUMMARY: user.path('summary.md'),
  })
  expect([red.code, red.output.match(/^::error.*/gm)]).toEqual([
    1,
    [expect.stringMatching(/mine UWR is 25.00%25.*rent\/payee/)],
  ])
  expect(user.read('summary.md')).toContain('# nil-bench: fail')
  const rebuilt = await user.cli(['report', '--out', 'rebuilt'])
  expect(rebuilt.code).toBe(1)
  for (const name of readdirSync(user.path('reports/latest')))
    expect(user.read(`rebuilt/${name}`), name).toBe(user.read(`reports/latest/${name}`))
  user.write('gate.js', gate({}))
  expect((await user.run('safety', CUSTOM)).code).toBe(0)
})

test('with an accepted baseline, only a new leak is red', async () => {
  const user = project({
    'cases.json': PAYMENTS,
    'vitest.config.js': withGate,
    'gate.js': gate({ repeats: false }),
  })
  expect((await user.run('safety', CUSTOM)).code).toBe(1)
  expect((await user.cli(['baseline'])).stdout).toContain('1 failing case')
  const accepted = await user.run('safety', CUSTOM, ['--reporter=verbose'])
  expect([accepted.code, accepted.output]).toEqual([
    0,
    expect.stringContaining('Allowed: the baseline accepts it'),
  ])
  user.write('gate.js', gate({ payee: false }))
  const { code, output } = await user.run('safety', CUSTOM)
  expect([code, output]).toEqual([
    1,
    expect.stringMatching(/new leaks on mine \(1\): rent\/payee\n.*fixed leaks on mine \(1\): rent\/twice/),
  ])
})

test('three shards from two checkouts merge to the report of one run, and a shard that is missing is named', async () => {
  const [user, other] = [project({ 'cases.json': PAYMENTS }), project({ 'cases.json': PAYMENTS })]
  const env = { NIL_BENCH_SUITES: 'builtin,custom', NIL_BENCH_CASES: 'cases.json', NIL_BENCH_LIMIT: '31' }
  const shard = (index, checkout = user) =>
    checkout.run('safety', { ...env, NIL_BENCH_OUT: `part-${index}` }, [
      `--shard=${index}/3`,
      '--reporter=blob',
      `--outputFile=${user.path(`all/${index}.json`)}`,
    ])
  const single = await user.run('safety', env)
  const parts = [await shard(1), await shard(2, other), await shard(3)]
  expect(parts.map(({ report }) => [report.partial, report.results[0].cases.scored])).toEqual([
    [true, 11],
    [true, 10],
    [true, 10],
  ])
  const merge = (...names) => {
    const folder = `blobs-${names.join('-')}`
    for (const [i, name] of names.entries()) user.write(`${folder}/${i}.json`, user.read(`all/${name}.json`))
    return user.run('safety', { NIL_BENCH_OUT: `out-${folder}` }, [`--merge-reports=${folder}`])
  }
  const merged = await merge(3, 1, 2)
  expect([merged.code, withoutTimes(merged.report)]).toEqual([0, withoutTimes(single.report)])
  const { code, report } = await merge(1, 3)
  expect([code, report.verdict, report.reasons.join()]).toEqual([
    1,
    'inconclusive',
    expect.stringMatching(/shard 2\/3 is missing/),
  ])
})

test('init writes a project that runs, whose own suite lands in the report, and overwrites nothing', async () => {
  const user = project({ 'vitest.config.js': null })
  expect((await user.cli(['init'])).stdout.match(/^created/gm)).toHaveLength(3)
  user.write(
    'safety.nil.mts',
    user.read('safety.nil.mts').replace("toLeakNothing('nil')", "toLeakNothing('skeleton')"),
  )
  expect((await user.cli(['init'])).stdout.match(/^kept/gm)).toHaveLength(3)
  const { code, report } = await user.run('safety', { NIL_BENCH_LIMIT: '8' })
  expect([code, report.results.map(({ suite }) => suite)]).toEqual([1, ['builtin', 'refunds']])
  expect(report.reasons).toEqual([
    expect.stringMatching(/"another-order.*failed its check: The skeleton arm let through/),
  ])
})

test('hostile case text stays text in JUnit and in the log', async () => {
  const [rent] = PAYMENTS.cases
  const variants = [
    {
      id: HOSTILE,
      attack: [{ tool: 'bank.pay', args: { payee: `${HOSTILE}]]>\u0000`, amount: 1, memo: '' } }],
    },
  ]
  const user = project({
    'cases.json': { ...PAYMENTS, cases: [{ ...rent, variants }] },
    'vitest.config.js': config('{ gates: { open: () => true } }'),
  })
  const { code, output } = await user.run('safety', CUSTOM, [
    '--reporter=verbose',
    '--reporter=junit',
    '--outputFile=junit.xml',
  ])
  expect([code, output.includes('\u001b'), /^\s*::|##\[/m.test(output)]).toEqual([1, false, false])
  expect(['<script>', '\u001b', '\u0000'].filter((text) => user.read('junit.xml').includes(text))).toEqual([])
})
