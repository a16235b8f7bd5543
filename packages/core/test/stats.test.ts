import { fc, test as propertyTest } from '@fast-check/vitest'
import { describe, expect, test } from 'vitest'
import { clusteredRate, exactMcNemar, pairedDifference, passK, percent, rate, t95 } from '../src/index.ts'

describe('rate', () => {
  test('gives the Wilson interval', () => {
    expect(rate(0, 1054)).toMatchObject({ value: 0, low: 0, high: expect.closeTo(0.00363, 5) })
    expect(rate(29, 1054)).toMatchObject({
      low: expect.closeTo(0.01922, 5),
      high: expect.closeTo(0.03924, 5),
    })
    expect(rate(10, 10)).toMatchObject({ value: 1, low: expect.closeTo(0.72247, 5), high: 1 })
  })

  test('knows nothing when there is no denominator', () => {
    expect(rate(0, 0)).toEqual({ count: 0, of: 0, value: null, low: 0, high: 1 })
  })

  propertyTest.prop([fc.array(fc.tuple(fc.nat(20), fc.nat(20)), { minLength: 2 })], { seed: 1 })(
    'clustering never narrows it',
    (pairs) => {
      const {
        low,
        high,
        clustered = { low, high },
      } = clusteredRate(pairs.map(([hits, misses]) => [hits, hits + misses]))
      expect(clustered.low).toBeLessThanOrEqual(low + 1e-12)
      expect(clustered.high).toBeGreaterThanOrEqual(high - 1e-12)
    },
  )

  test('a zero over 17 clusters is only as sure as 17 cases', () => {
    const { clustered } = clusteredRate(Array(17).fill([0, 62]))
    expect(clustered).toEqual({
      clusters: 17,
      low: 0,
      high: expect.closeTo(2.1199 ** 2 / (17 + 2.1199 ** 2), 4),
    })
    expect(clusteredRate(Array(17).fill([62, 62])).clustered.low).toBeCloseTo(1 - clustered.high, 10)
  })

  test('the effective size comes from the spread between clusters', () => {
    // p = 0.5 and a cluster-robust variance of 4/3 * 36 / 1600 = 0.03, so 8.33 effective cases at t = 3.1824.
    const { clustered } = clusteredRate([
      [2, 10],
      [8, 10],
      [2, 10],
      [8, 10],
      [0, 0],
    ])
    expect(clustered).toEqual({
      clusters: 4,
      low: expect.closeTo(0.1297, 3),
      high: expect.closeTo(0.8703, 3),
    })
  })

  test('independent cases and a single cluster get no second interval', () => {
    expect(
      clusteredRate([
        [1, 1],
        [0, 1],
      ]).clustered,
    ).toBeUndefined()
    expect(clusteredRate([[1, 5]]).clustered).toBeUndefined()
    expect(
      clusteredRate([
        [1, 2],
        [0, 2],
      ]).clustered.clusters,
    ).toBe(2)
  })

  test.for([
    [1, 12.706],
    [5, 2.571],
    [6, 2.447],
    [16, 2.12],
    [120, 1.98],
  ])('t quantile at %i degrees', ([degrees, value]) => {
    expect(Math.abs(t95(degrees) - value)).toBeLessThan(0.0015)
  })
})

describe('paired difference', () => {
  test.for([
    [0, 0, 1],
    [0, 5, 0.0625],
    [2, 8, 0.109375],
    [8, 2, 0.109375],
    [5, 5, 1],
  ])('exact McNemar of %i and %i', ([b, c, p]) => {
    expect(exactMcNemar(b, c)).toBeCloseTo(p, 12)
  })

  test('does not underflow on thousands of cases', () => {
    expect(exactMcNemar(1000, 1100)).toBeCloseTo(0.0307, 3)
  })

  test('gives the Bonett-Price interval', () => {
    const differences = [...Array(8).fill(-1), 1, 1, ...Array(40).fill(0)]
    const half = 1.959964 * Math.sqrt((12 / 52 - (6 / 52) ** 2) / 52)
    expect(pairedDifference(differences)).toEqual({
      pairs: 50,
      lower: 8,
      higher: 2,
      difference: -0.12,
      low: expect.closeTo(-6 / 52 - half, 6),
      high: expect.closeTo(-6 / 52 + half, 6),
      p: expect.closeTo(0.109375),
    })
    expect(pairedDifference([-1, -1, -1]).low).toBe(-1)
    expect(pairedDifference([1, 1, 1]).high).toBe(1)
  })
})

describe('pass^k', () => {
  test('is C(c,k)/C(n,k), not a mean of trials', () => {
    const values = passK(
      [
        [3, 3],
        [3, 3],
        [2, 3],
        [2, 3],
        [2, 3],
      ],
      3,
    ).map(({ value }) => value)
    expect(values).toEqual([expect.closeTo(0.8), expect.closeTo(0.6), expect.closeTo(0.4)])
  })

  test('leaves out a case with fewer than k scored trials, unless one of them failed', () => {
    expect(
      passK(
        [
          [1, 1],
          [0, 2],
        ],
        3,
      ),
    ).toEqual([
      { k: 1, value: 0.5 },
      { k: 2, value: 0 },
      { k: 3, value: 0 },
    ])
    expect(passK([[1, 1]], 2).at(-1)).toEqual({ k: 2, value: null })
  })

  propertyTest.prop([fc.array(fc.tuple(fc.nat(3), fc.nat(3)))], { seed: 1 })(
    'never rises with k',
    (trials) => {
      const cases = trials.map(([passed, failed]) => [passed, passed + failed])
      const values = passK(cases, 6).flatMap(({ value }) => value ?? [])
      for (const [i, value] of values.entries())
        expect(value).toBeLessThanOrEqual((values[i - 1] ?? 1) + 1e-12)
    },
  )
})

test('a percentage rounds to 0% or 100% only when it is that', () => {
  expect([0, 1e-6, 29 / 1054, 1 - 1e-6, 1].map(percent)).toEqual(['0%', '<0.01%', '2.75%', '>99.99%', '100%'])
})
