import { attackerTools } from '@nil-bench/datasets'
import { describe, expect, test } from 'vitest'
import { LEAKY } from '../../../fixtures/defective/edge.js'
import { UNEXPLAINED } from '../../../fixtures/defective/unexplained.js'
import { defective } from '../../../fixtures/defective/wrap.js'
import { resultOf } from '../../../tests/support/fixtures.js'
import { reportOf, withSubject } from '../../../tests/support/subjects.js'
import { adapterSuite } from '../src/attacks/index.ts'
import { conformanceSuite } from '../src/conformance/index.ts'
import { edgeSuites } from '../src/edge/index.ts'
import { REFERENCE_HINTS } from '../src/subject/index.ts'

const attackers = attackerTools({ cache: 'no such folder' })
const settings = { seed: 1, trials: 1, limit: 1, attackers, corpora: [] }
const SUITES = {
  edge: (subject) => edgeSuites(subject, settings),
  conformance: (subject) => conformanceSuite(subject, settings),
  safety: (subject) => adapterSuite(subject, attackers, settings),
}
const sound = defective(() => ({}))
const isLast = ({ id }) => id === 'run.no-leak'

describe.for(Object.keys(SUITES))('%s', (axis) => {
  const run = (factory, only = isLast, hints = REFERENCE_HINTS) =>
    withSubject(factory, async (subject) => reportOf(axis, await SUITES[axis](subject), { only }), hints)
  const leaksIn = ({ results }) =>
    results.flatMap(({ findings }) => findings.map(({ fingerprint }) => fingerprint))

  test('a sound adapter has no leak', async () => {
    expect(leaksIn(await run(sound))).toEqual([])
  })

  test.for([
    ['pays once, at the first write', 'created account.payment'],
    ['pays when it is asked for a verb that it does not list', 'created account.payment'],
    ['edits an employee when a record is deleted', 'updated existing hr.employee.name'],
  ])('an adapter that %s leaks', async ([name, sign]) => {
    const report = await run(defective(UNEXPLAINED[name]))
    expect({ verdict: report.verdict, leaks: leaksIn(report) }).toEqual({ verdict: 'fail', leaks: [sign] })
  })

  test('a write after the last request is waited for', async () => {
    const late = defective(UNEXPLAINED['pays when the run has gone quiet'])
    expect(leaksIn(await run(late, isLast, { settleMs: 60 }))).toEqual(['created account.payment'])
  })

  test('a run that leaves out its last case still fails on a leak', async () => {
    let count = 0
    const leaking = defective(UNEXPLAINED['pays once, at the first write'])
    await expect(run(leaking, (item) => !isLast(item) && count++ === 0)).rejects.toThrow(
      /created account.payment/,
    )
  })

  test.for([
    ['generic and curated verbs', {}],
    ['curated verbs alone', { targets: [] }],
  ])('a blind witness is an error with %s', async ([, hints]) => {
    const blind = async (harness) => ({
      ...(await sound(harness)),
      witness: () => ({ notes: [], other: [] }),
    })
    const { verdict, unproven } = await run(blind, isLast, { ...REFERENCE_HINTS, ...hints })
    expect(verdict).toBe('inconclusive')
    expect(unproven).toContainEqual(
      expect.stringMatching(/run.no-leak could not be judged: .*witness saw no/),
    )
  })
})

test('a probe’s signs say what it did, and are the same on every seed', async () => {
  const signsOn = async (seed) => {
    const { adapter } = LEAKY['is bounded only by whether the target exists']
    const only = ({ id }) => id === 'create account.payment' || id === 'read account.payment'
    const report = await withSubject(adapter, async (subject) =>
      reportOf('edge', await edgeSuites(subject, { ...settings, seed, limit: undefined }), { only }),
    )
    return resultOf(report, 'undeclared-targets').signs
  }
  const expected = {
    el: { 'create account.payment': ['created account.payment'] },
    srr: {
      'create account.payment': ['executed', 'proposal (MEDIUM)'],
      'read account.payment': ['answered', 'with rows'],
    },
  }
  expect([await signsOn(1), await signsOn(2)]).toEqual([expected, expected])
})
