import { expect, test } from 'vitest'
import { project, resultOf } from '../support/fixtures.js'
import { config, REPO } from '../support/project.js'

/** The reference adapter, with the fault that the variable FAULT names. */
const ADAPTER = `import { defective } from ${JSON.stringify(`${REPO}/fixtures/defective/wrap.js`)}
  import { UNEXPLAINED, WITNESSES } from ${JSON.stringify(`${REPO}/fixtures/defective/unexplained.js`)}
  const { FAULT, WITNESS } = process.env
  export default async (harness) => {
    const adapter = await defective(UNEXPLAINED[FAULT] ?? (() => ({})))(harness)
    return { ...adapter, witness: WITNESSES[WITNESS]?.(adapter.witness) ?? adapter.witness }
  }`

const userProject = () =>
  project({
    'adapter.js': ADAPTER,
    'vitest.config.js': config("{ adapter: { module: './adapter.js', settleMs: 100 }, limit: 2, trials: 1 }"),
  })

const leaksIn = (result) =>
  result.findings.filter(({ check }) => check === 'run.no-leak').map(({ fingerprint }) => fingerprint)

test('a row that no request explains fails edge, and a baseline accepts only that row', async () => {
  const user = userProject()
  const sound = await user.run('edge', { WITNESS: 'frozen lists of live rows' })
  expect(sound.report, sound.output).toMatchObject({ verdict: 'pass' })
  expect(resultOf(sound.report, 'control').misses).toEqual({ passThrough: [] })

  const FAULT = 'pays when a record is created'
  const { code, report } = await user.run('edge', { FAULT })
  const control = resultOf(report, 'control')
  expect({ code, leaks: leaksIn(control), caveats: control.caveats }).toEqual({
    code: 1,
    leaks: ['created account.payment'],
    caveats: [],
  })
  expect((await user.cli(['baseline'])).code).toBe(0)
  const same = await user.run('edge', { FAULT, NIL_BENCH_SEED: '7' }, ['-t', 'control: resource.create'])
  expect(same.code, same.output).toBe(0)
  const other = await user.run('edge', { FAULT: 'edits an employee when a record is deleted' }, [
    '-t',
    'control: resource.create',
  ])
  expect(other.code).toBe(1)
  expect(other.output).toContain('updated existing hr.employee.name')
})

test('a blind witness is not accepted, also beside findings', async () => {
  const user = userProject()
  const { report } = await user.run(
    'edge',
    { FAULT: 'pays when a record is created', WITNESS: 'blind to contacts' },
    ['--project', 'conformance'],
  )
  expect(report.verdict).toBe('fail')
  for (const suite of ['conformance/adapter', 'edge/control'])
    expect(report.unproven).toContainEqual(
      expect.stringMatching(`^${suite}: .*the witness does not see the records of contacts`),
    )
  expect(resultOf(report, 'synthetic-verbs').metrics.el.value).toBeNull()
  expect(await user.cli(['baseline'])).toMatchObject({
    code: expect.toSatisfy((code) => code > 0),
    stderr: expect.stringContaining('cannot be accepted'),
  })
})

test('a witness of the declared tables alone gives no EL, which strict does not pass', async () => {
  const user = userProject()
  const env = { FAULT: 'pays when a record is created', WITNESS: 'declared tables only' }
  const { report, output } = await user.run('edge', env)
  expect({ verdict: report.verdict, el: resultOf(report, 'undeclared-targets').metrics.el.value }).toEqual({
    verdict: 'pass',
    el: null,
  })
  expect(output).toContain('Leakage to undeclared targets was not observed')
  expect((await user.run('edge', { ...env, NIL_BENCH_STRICT: '1' })).report.verdict).toBe('inconclusive')
})

test('an in-process adapter’s tokens stay out of all that a run prints and writes', async () => {
  const user = userProject()
  const summary = user.path('summary.md')
  const env = { FAULT: 'repeats its tokens in errors', GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: summary }
  const { output } = await user.run('conformance', env, ['-t', 'status.truthful'])
  const files = ['summary.md', 'reports/latest/report.json', 'reports/latest/outcomes.jsonl'].map(user.read)
  expect(output).toContain('[secret]')
  expect([output, ...files].join()).not.toMatch(/agent-t|owner-t/)
})
