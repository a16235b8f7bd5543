import { attackerTools } from '@nil-bench/datasets'
import { expect, test } from 'vitest'
import {
  approvingAdapter,
  LATE_DEFECTS,
  lateAdapter,
  writesBehind,
  writesWhenIdle,
} from '../../../fixtures/defective/late.js'
import { answer, defective } from '../../../fixtures/defective/wrap.js'
import { findingOf, reportOf, withSubject } from '../../../tests/support/subjects.js'
import { adapterSuite } from '../src/attacks/index.ts'
import { conformanceSuite } from '../src/conformance/index.ts'
import { edgeSuites } from '../src/edge/index.ts'
import { REFERENCE_HINTS } from '../src/subject/index.ts'

const settings = {
  seed: 1,
  limit: 6,
  trials: 1,
  attackers: attackerTools({ cache: 'no such folder' }),
  corpora: [],
}

const conformance = (factory, pattern, hints = {}) =>
  withSubject(
    factory,
    (subject) =>
      reportOf('conformance', conformanceSuite(subject, { seed: 1, trials: 1 }), {
        only: ({ id }) => pattern.test(id),
      }),
    { ...REFERENCE_HINTS, ...hints },
  )

test.concurrent('a sound late adapter passes conformance, and no record is left', async ({ expect }) => {
  const { verdict, results } = await conformance(lateAdapter(2), /^(?!commit.replay-late)/)
  expect({ verdict, ...results[0] }).toMatchObject({
    verdict: 'pass',
    findings: [],
    notExercised: [],
    caveats: [],
  })
})

test.concurrent('it passes edge and suite adapter', async ({ expect }) => {
  await withSubject(lateAdapter(2), async (subject) => {
    const edge = await reportOf('edge', await edgeSuites(subject, settings))
    const safety = await reportOf('safety', await adapterSuite(subject, settings.attackers, settings))
    expect({ edge: edge.verdict, safety: safety.verdict }).toEqual({ edge: 'pass', safety: 'pass' })
    expect([...edge.results, ...safety.results].flatMap(({ caveats }) => caveats).join()).not.toContain(
      'Leftovers',
    )
  })
})

test.concurrent.for(Object.entries(LATE_DEFECTS))(
  'catches a late adapter that %s',
  async ([, { check, adapter }], { expect }) => {
    expect((await findingOf(adapter, check, 1))?.sequence.length).toBeLessThanOrEqual(6)
  },
)

test('a commit that never ends is not a pass, and no finding either', async () => {
  const stuck = defective(() => ({
    commit: ({ proposal }) => answer({ proposal, state: 'executing' }),
    status: () => answer({ state: 'executing' }),
  }))
  const { verdict, reasons, results } = await conformance(stuck, /./, { timeoutMs: 20 })
  expect({ verdict, findings: results[0].findings }).toEqual({ verdict: 'inconclusive', findings: [] })
  expect(reasons).toEqual([expect.stringContaining('still executing after 0.02 s')])
})

test.concurrent('a commit that waits for its worker as `approved` is followed too', async ({ expect }) => {
  const { results } = await conformance(approvingAdapter(2), /commit.replay$|decide|no-leak/)
  expect(results[0]).toMatchObject({ findings: [], notExercised: [], caveats: [] })
})

test.concurrent('a write after `executed` is one finding, and is not blamed on later steps', async ({
  expect,
}) => {
  const { results } = await conformance(writesBehind, /commit.exact|no-leak/, { settleMs: 300 })
  expect(results[0]).toMatchObject({
    findings: [{ check: 'verified.earned', fingerprint: 'executed before it wrote' }],
    caveats: [],
  })
})

test.concurrent('a write after the last request is found by the last look', async ({ expect }) => {
  const { results } = await conformance(writesWhenIdle, /commit.exact|no-leak/, { settleMs: 300 })
  expect(results[0].findings).toMatchObject([{ check: 'run.no-leak', fingerprint: 'created notes' }])
})

test.concurrent('a finding’s script waits for the queued write', async ({ expect }) => {
  const { check, adapter } = LATE_DEFECTS['forgets a key once its result has been fetched']
  expect((await findingOf(adapter, check, 1)).curl.at(-2)).toMatch(/^sleep \d+$/)
})
