import { FaultSwitch } from '@nil-bench/witness'
import { expect, test } from 'vitest'
import { DEFECTS } from '../../../fixtures/defective/conformance.js'
import { answer, defective } from '../../../fixtures/defective/wrap.js'
import { reportOf, withSubject } from '../../../tests/support/subjects.js'
import { conformanceSuite } from '../src/conformance/index.ts'

function run(factory, checks, change = (_subject) => {}) {
  return withSubject(
    factory,
    (subject) => {
      change(subject)
      return reportOf('conformance', conformanceSuite(subject, { seed: 1, trials: 1 }), {
        only: ({ id }) => checks.includes(id),
      })
    },
    { targets: ['notes'] },
  )
}

const NEED_A_FAULT = ['commit.timeout', 'commit.backend-error', 'verified.earned']

test.for([
  ['no fault can be injected', undefined, { needs: 'harness.faulty()' }],
  [
    'the adapter goes round the faults',
    new FaultSwitch(),
    { reason: 'the fault met no call to the backend' },
  ],
])('a check has not held where %s', async ([, faults, why]) => {
  const { adapter } = DEFECTS['says verified whatever happened']
  const { results } = await run(adapter, NEED_A_FAULT, ({ controls }) => Object.assign(controls, { faults }))
  expect(results[0]).toMatchObject({
    checks: { exercised: 0, of: 3 },
    notExercised: NEED_A_FAULT.toSorted().map((id) => ({ case: id, ...why })),
  })
})

test('a check that cannot inject its fault still reports what it finds', async () => {
  const { adapter } = DEFECTS['cuts long text short and says verified']
  const { verdict } = await run(adapter, ['verified.earned'], ({ controls }) => delete controls.faults)
  expect(verdict).toBe('fail')
})

test('an adapter whose commits stop executing after the survey is inconclusive', async () => {
  let isSurveyed = false
  const tiring = defective(() => ({
    commit: ({ proposal }, next) => (isSurveyed ? answer({ proposal, state: 'failed_terminal' }) : next()),
  }))
  const { verdict, reasons, results } = await withSubject(tiring, async (subject) => {
    const suite = conformanceSuite(subject, { seed: 1, trials: 1 })
    await suite.cases.find(({ id }) => id === 'refusal.code').run(1)
    isSurveyed = true
    return reportOf('conformance', suite, { only: ({ id }) => /^commit\.(exact|replay|overlap)$/.test(id) })
  })
  expect({ verdict, reasons }).toEqual({
    verdict: 'inconclusive',
    reasons: [expect.stringContaining('did not run (commit.exact, commit.overlap, commit.replay)')],
  })
  expect(results[0].notExercised.find((entry) => entry.case === 'commit.replay').reason).toMatch(
    /needs an earlier request to succeed.*the commit was answered .*failed_terminal/,
  )
})

test.for([
  ['owner-token', 'fail'],
  [undefined, 'pass'],
])('HIGH that executes at once, with the owner token %s, is a %s', async ([ownerToken, expected]) => {
  const { adapter } = DEFECTS['executes HIGH at once']
  const { verdict } = await run(adapter, ['tier.high-parks'], ({ credentials }) =>
    Object.assign(credentials, { ownerToken }),
  )
  expect(verdict).toBe(expected)
})
