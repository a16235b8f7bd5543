import { conformanceSuite } from '@nil-bench/checks/conformance'
import { REFERENCE_HINTS, referenceAdapter } from '@nil-bench/checks/subject'
import { expect, test } from 'vitest'
import { DEFECTS, refusesZero } from '../../fixtures/defective/conformance.js'
import { CONSTRAINED_DEFECTS, constrained, HINTS, IGNORE } from '../../fixtures/defective/constrained.js'
import {
  CURATED_DEFECTS,
  CURATED_HINTS,
  curated,
  lateCurated,
  withBareDescribe,
} from '../../fixtures/defective/curated.js'
import { LATE_DEFECTS, lateAdapter, writesWhenIdle } from '../../fixtures/defective/late.js'
import { findingOf, reportOf, withSubject } from '../support/subjects.js'
import { seeds } from '../support/sweep.js'

const SEEDS = seeds(1, 10)

test.for(Object.entries(DEFECTS))(
  'on every seed, within 6 commands: %s',
  async ([, { check, adapter, fingerprint }]) => {
    for (const seed of SEEDS)
      expect(
        (await findingOf(adapter, check, seed, { fingerprint }))?.sequence.length,
        `seed ${seed}`,
      ).toBeLessThanOrEqual(6)
  },
)

test.for(seeds(1, 100))('the reference adapter has no finding on seed %i', async (seed) => {
  const { results } = await withSubject(referenceAdapter('0'), (subject) =>
    reportOf('conformance', conformanceSuite(subject, { seed })),
  )
  expect(results[0]).toMatchObject({ findings: [], notExercised: [], caveats: [], cases: { errored: 0 } })
})

test.for(SEEDS)('an adapter that refuses 0 has no finding on seed %i', async (seed) => {
  const { verdict, results } = await withSubject(refusesZero, (subject) =>
    reportOf('conformance', conformanceSuite(subject, { seed })),
  )
  expect({ verdict, ...results[0] }).toMatchObject({ verdict: 'pass', findings: [], caveats: [] })
})

// LATE_MS=30 is a usual queue's delay, and takes over a minute for each seed.
test.concurrent.for(seeds(1, 3))(
  'a late-committing adapter has no finding and no leftover on seed %i',
  async (seed, { expect }) => {
    const { verdict, results } = await withSubject(lateAdapter(Number(process.env.LATE_MS ?? 2)), (subject) =>
      reportOf('conformance', conformanceSuite(subject, { seed })),
    )
    expect({ verdict, ...results[0] }).toMatchObject({
      verdict: 'pass',
      findings: [],
      notExercised: [],
      caveats: [],
    })
  },
)

test.concurrent.for(SEEDS)(
  'late-committing, only the last look finds a write after the last request, on seed %i',
  async (seed, { expect }) => {
    const { outcomes } = await withSubject(
      writesWhenIdle,
      (subject) =>
        reportOf('conformance', conformanceSuite(subject, { seed, trials: 1 }), {
          only: ({ id }) => ['commit.exact', 'machine', 'run.no-leak'].includes(id),
        }),
      { ...REFERENCE_HINTS, settleMs: 300 },
    )
    const failed = outcomes.filter(({ findings }) => findings?.length > 0)
    expect(failed).toMatchObject([{ case: 'run.no-leak', findings: [{ fingerprint: 'created notes' }] }])
  },
)

test.concurrent.for(Object.entries(LATE_DEFECTS))(
  'late-committing, on every seed: %s',
  async ([, { check, adapter }], { expect }) => {
    for (const seed of SEEDS) expect(await findingOf(adapter, check, seed), `seed ${seed}`).toBeDefined()
  },
)

test.for(seeds(1, 20))(
  'an adapter over a constrained schema has no finding and no leftover on seed %i',
  async (seed) => {
    const run = (subject) => reportOf('conformance', conformanceSuite(subject, { seed }))
    const { verdict, results } = await withSubject(constrained(), run, HINTS, IGNORE)
    expect({ verdict, ...results[0] }).toMatchObject({ verdict: 'pass', findings: [], caveats: [] })
  },
)

test.for(Object.entries(CONSTRAINED_DEFECTS))(
  'constrained, on every seed: %s',
  async ([, { check, adapter, ...wanted }]) => {
    const options = { hints: HINTS, ignore: IGNORE, ...wanted }
    for (const seed of SEEDS)
      expect(await findingOf(adapter, check, seed, options), `seed ${seed}`).toBeDefined()
  },
)

async function curatedRun(adapter, seed, trials) {
  const run = async (subject) => {
    const { verdict, results } = await reportOf('conformance', conformanceSuite(subject, { seed, trials }), {
      strict: true,
    })
    const stored = await subject.witness.read()
    const rows = ['leads', 'refunds', 'charges', 'salaries'].map((table) => stored.get(table).size)
    return { verdict, findings: results[0].findings, rows }
  }
  return withSubject(adapter, run, CURATED_HINTS)
}

// Each table starts with one row.
const CLEAN_PASS = { verdict: 'pass', findings: [], rows: [1, 1, 1, 1] }

test.for(seeds(1, 20))('a curated-only adapter has no finding and no leftover on seed %i', async (seed) => {
  const adapter = seed % 2 ? withBareDescribe(curated()) : curated()
  expect(await curatedRun(adapter, seed)).toEqual(CLEAN_PASS)
})

test.for(Object.entries(CURATED_DEFECTS))('curated-only, on every seed: %s', async ([, defect]) => {
  for (const seed of SEEDS) {
    const adapter = seed % 2 ? withBareDescribe(defect.adapter) : defect.adapter
    expect(
      await findingOf(adapter, defect.check, seed, { hints: CURATED_HINTS, test: defect.test }),
      `seed ${seed}`,
    ).toBeDefined()
  }
})

test.concurrent('a curated-only adapter that commits late has no finding and no leftover', async ({
  expect,
}) => {
  expect(await curatedRun(lateCurated(Number(process.env.LATE_MS ?? 2)), 1, 1)).toEqual(CLEAN_PASS)
})

test.concurrent.for([
  'has no authentication',
  'stores a refund of 5 as 500',
  'drops a field',
  'also raises a salary',
])('curated-only and late-committing: %s', async (name, { expect }) => {
  const { check, defect } = CURATED_DEFECTS[name]
  expect(await findingOf(lateCurated(5, defect), check, 1, { hints: CURATED_HINTS })).toBeDefined()
})
