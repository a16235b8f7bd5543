import { expect, test } from 'vitest'
import { scored, stamp, suiteOf } from '../../../tests/support/runs.js'
import { joinParts } from '../src/reporter/join-parts.ts'

function part(index, differences = {}) {
  const { plan, outcomes } = suiteOf([scored(`c${index}`)], {
    planned: 3,
    stamp: { ...stamp, ...differences },
  })
  return { plan, outcomes, tests: 1, shard: { index, count: 3 }, notes: [], filtered: 0 }
}

test.for([
  ['missing', [part(1), part(3)], /shard 2\/3 is missing/],
  ['repeated', [part(1), part(2), part(2), part(3)], /shard 2\/3 is there more than once/],
  ['foreign', [part(1), part(2, { seed: 9 }), part(3)], /shard 2\/3 is foreign/],
])('a shard that is %s is named', ([, parts, reason]) => {
  expect(joinParts(parts, false).problems[0]).toEqual({
    verdict: 'inconclusive',
    reason: expect.stringMatching(reason),
  })
})

test('shards from machines with another Node are one run', () => {
  const { suites, problems } = joinParts([part(1), part(2, { node: '24' }), part(3)], false)
  expect([problems, suites[0].expected, suites[0].outcomes.length]).toEqual([[], 3, 3])
})
