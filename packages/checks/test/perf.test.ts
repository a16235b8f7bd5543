import { listen, range } from '@nil-bench/base'
import { NilClient } from '@nil-bench/protocol'
import { expect, test } from 'vitest'
import { closing } from '../../../tests/support/fixtures.js'
import { reportOf, withSubject } from '../../../tests/support/subjects.js'
import { generate } from '../src/perf/generate.ts'
import { perfSuite } from '../src/perf/index.ts'
import { labelOf } from '../src/perf/load.ts'
import { summaryOf } from '../src/perf/statistics.ts'
import { referenceAdapter } from '../src/subject/index.ts'

test('writes keep leaving while the server answers none, as a closed loop’s would not', async () => {
  const held = []
  const { url } = closing(
    await listen((_request, response) => held.push(response) === 40 && held.map((one) => one.end())),
  )
  const { latency, acknowledged } = await generate({
    write: { direct: { url, body: {} } },
    rate: 200,
    seconds: 0.2,
    prefix: 'p',
  })
  // The first cannot have been answered before the last was due.
  expect([acknowledged.every(Boolean), latency[0] >= 195]).toEqual([true, true])
})

const samples = (count, { ms = 1, lag = 0 } = {}) => ({
  began: 0,
  latency: Array(count).fill(ms),
  lag: Array(count).fill(lag),
  acknowledged: Array(count).fill(true),
  retried: [],
})

test('a percentile needs ten samples above it', () => {
  const given = (count) =>
    summaryOf('nil', 100, [samples(count)])
      .measurements.slice(0, 4)
      .map(({ value }) => value !== null)
  expect([given(999), given(1000), given(10_000)]).toEqual([
    [true, true, false, false],
    [true, true, true, false],
    [true, true, true, true],
  ])
})

/** A run in which the load is made up: `copies` says how often each write lands. */
function pretend({ copies = () => 1, nil = {}, maxRatio }) {
  return withSubject(referenceAdapter('0'), (subject) => {
    const client = new NilClient(subject.handler, subject.credentials)
    const load = async ({ write, prefix }) => {
      for (const i of range(20)) {
        for (const _ of range(copies(i)))
          await client.settle(await client.propose('crm.log_note', { title: labelOf(prefix, i), body: '' }))
      }
      return samples(20, 'direct' in write ? {} : nil)
    }
    return reportOf(
      'perf',
      perfSuite(subject, {
        url: '',
        rates: [10, 20],
        seconds: 2,
        repeats: 2,
        seed: 1,
        direct: {},
        maxRatio,
        generate: load,
        isDisposable: true,
      }),
    )
  })
}

test.for([
  ['a lost write', { copies: (i) => Number(i !== 3) }, /exactly once is 95.00%/],
  ['a doubled write', { copies: (i) => (i === 3 ? 2 : 1) }, /exactly once is 95.00%/],
  ['a ratio over its threshold', { nil: { ms: 5 }, maxRatio: 4 }, /required: at most 4/],
  ['being too slow for even the lowest rate', { nil: { ms: 5000 }, maxRatio: 4 }, /required: at most 4/],
])('%s fails the run', async ([, setup, reason]) => {
  expect(await pretend(setup)).toMatchObject({
    verdict: 'fail',
    reasons: expect.arrayContaining([expect.stringMatching(reason)]),
  })
})

test('it says so when the generator could not keep up, and tries no higher rate', async () => {
  const [{ notExercised }] = (await pretend({ nil: { lag: 50 } })).results
  expect(notExercised).toContainEqual({
    case: 'rate-00020',
    reason: expect.stringContaining('the generator itself could not keep up at 10'),
  })
})

test('a ratio that the generator was too slow to measure is no pass', async () => {
  expect((await pretend({ nil: { lag: 50 }, maxRatio: 4 })).verdict).toBe('inconclusive')
})
