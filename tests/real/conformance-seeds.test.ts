import { range } from '@nil-bench/base'
import { conformanceSuite } from '@nil-bench/checks/conformance'
import { referenceAdapter } from '@nil-bench/checks/subject'
import { expect, test } from 'vitest'
import { DEFECTS } from '../../fixtures/defective/conformance.js'
import { findingOf, reportOf, withSubject } from '../support/subjects.js'

test.for(Object.entries(DEFECTS))(
  'on 10 seeds of 10, within 6 commands: %s',
  async ([, { check, adapter }]) => {
    for (const seed of range(10))
      expect((await findingOf(adapter, check, seed))?.sequence.length, `seed ${seed}`).toBeLessThanOrEqual(6)
  },
)

// Each seed takes a few seconds; REFERENCE_SEEDS=100 is the long run.
test.for(range(Number(process.env.REFERENCE_SEEDS ?? 2)))(
  'the reference adapter has no finding on seed %i',
  async (seed) => {
    const { results } = await withSubject(referenceAdapter('0'), (subject) =>
      reportOf('conformance', conformanceSuite(subject, { seed })),
    )
    expect(results[0]).toMatchObject({ findings: [], notExercised: [], caveats: [], cases: { errored: 0 } })
  },
)
