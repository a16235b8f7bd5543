import { range } from '@nil-bench/base'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { HINTS, LIMITERS, leastMs } from '../../../tests/support/rate-limits.js'
import { msUntil } from '../src/model/rate-headers.ts'
import { TrafficControl } from '../src/model/traffic-control.ts'

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'] }))
afterEach(() => void vi.useRealTimers())

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
const tooMany = (responseHeaders = {}) =>
  Object.assign(new Error('slow down'), { statusCode: 429, responseHeaders })

/** Makes 100 calls on a simulated clock. `refusalOf` gives the error for a call that is not admitted. */
async function simulate(refusalOf, answerMs) {
  const traffic = new TrafficControl({ concurrency: 16, retries: 4, timeoutMs: 120_000 }, () => undefined)
  let sent = 0
  async function call(i) {
    sent++
    await pause(20)
    const refusal = refusalOf(performance.now(), i)
    await pause(refusal ? 20 : answerMs)
    if (refusal) throw refusal
  }
  const began = performance.now()
  const ended = Promise.allSettled(range(100).map((i) => traffic.run(() => call(i))))
  await vi.runAllTimersAsync()
  const lost = (await ended).flatMap(({ status }, i) => (status === 'rejected' ? i : []))
  return { lost, sent, ms: performance.now() - began }
}

const SETTINGS = Object.keys(LIMITERS).flatMap((kind) =>
  Object.keys(HINTS).flatMap((hint) => [100, 3000].map((answerMs) => [kind, hint, answerMs])),
)

test.for(SETTINGS)(
  '30 calls a minute by %s with %s, answered in %i ms, loses no call and little time',
  async ([kind, hint, answerMs]) => {
    const limiter = LIMITERS[kind](30, 60_000)
    const { lost, sent, ms } = await simulate((now) => {
      const refusal = limiter(now)
      return refusal && tooMany(HINTS[hint](refusal, 30))
    }, answerMs)
    expect(lost).toEqual([])
    expect(ms / (leastMs(LIMITERS[kind](30, 60_000), 100) + answerMs)).toBeLessThan(1.2)
    expect(sent).toBeLessThan(300)
  },
)

test('calls that are refused for themselves do not hold up the rest', async () => {
  const traffic = new TrafficControl({ concurrency: 4, retries: 1, timeoutMs: 120_000 }, () => undefined)
  const answeredAt = []
  const call = async (i) => {
    await pause(20)
    if (i === 3 && answeredAt.length < 99) throw tooMany()
    answeredAt.push(performance.now())
  }
  void Promise.allSettled(range(100).map((i) => traffic.run(() => call(i))))
  await vi.advanceTimersByTimeAsync(10_000)
  expect(answeredAt.length).toBeGreaterThanOrEqual(99)
})

test('a time is read in each provider’s spelling', () => {
  vi.setSystemTime(1_800_000_000_000)
  const spellings = [
    '1m30s',
    '90',
    '90000ms',
    '1800000090',
    '1800000090000',
    '2027-01-15T08:01:30Z',
    'Fri, 15 Jan 2027 08:01:30 GMT',
  ]
  expect([...spellings, 'soon', ''].map(msUntil)).toEqual([
    ...spellings.map(() => 90_000),
    undefined,
    undefined,
  ])
})
