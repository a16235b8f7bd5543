import { sum } from '@nil-bench/base'

/** How many of how many. */
export type Tally = [count: number, of: number]

export interface Interval {
  low: number
  high: number
}

/** A proportion with its Wilson 95% interval. `value` is `null` when `of` is 0. */
export interface Rate extends Interval {
  count: number
  of: number
  value: number | null
  /** A wider interval, which allows for cases that share a task or repeat as trials. */
  clustered?: Interval & { clusters: number }
}

export const Z_95 = 1.959963984540054

function wilson(value: number, n: number, z: number): Interval {
  const shrink = 1 + z ** 2 / n
  const centre = (value + z ** 2 / (2 * n)) / shrink
  const half = (z * Math.sqrt((value * (1 - value)) / n + z ** 2 / (4 * n ** 2))) / shrink
  return { low: value === 0 ? 0 : centre - half, high: value === 1 ? 1 : centre + half }
}

export function rate(count: number, of: number): Rate {
  if (of === 0) return { count, of, value: null, low: 0, high: 1 }
  return { count, of, value: count / of, ...wilson(count / of, of, Z_95) }
}

const FEW_DEGREES = [12.7062, 4.3027, 3.1824, 2.7764, 2.5706]

/** Student's two-sided 95% quantile: tabulated for few degrees of freedom, then Fisher's expansion. */
export function t95(degrees: number): number {
  const z = Z_95
  const first = (z ** 3 + z) / 4
  const second = (5 * z ** 5 + 16 * z ** 3 + 3 * z) / 96
  const third = (3 * z ** 7 + 19 * z ** 5 + 17 * z ** 3 - 15 * z) / 384
  return FEW_DEGREES[degrees - 1] ?? z + first / degrees + second / degrees ** 2 + third / degrees ** 3
}

/** The size of an independent sample that would be as informative as these clusters. */
function effectiveSize(clusters: readonly Tally[], value: number, of: number): number {
  // A rate of 0 or 1 gives no estimate of the within-cluster correlation, so assume that it is 1.
  if (value === 0 || value === 1) return clusters.length
  const squares = sum(clusters.map(([count, size]) => (count - value * size) ** 2))
  const variance = ((clusters.length / (clusters.length - 1)) * squares) / of ** 2
  return Math.min(of, (value * (1 - value)) / variance)
}

/** The rate over all clusters, with a clustered interval when some cluster has several observations. */
export function clusteredRate(tallies: readonly Tally[]): Rate {
  const clusters = tallies.filter(([, of]) => of > 0)
  const plain = rate(sum(clusters.map(([count]) => count)), sum(clusters.map(([, of]) => of)))
  if (plain.value === null || clusters.length < 2 || clusters.length === plain.of) return plain
  const size = effectiveSize(clusters, plain.value, plain.of)
  const interval = wilson(plain.value, size, t95(clusters.length - 1))
  return { ...plain, clustered: { ...interval, clusters: clusters.length } }
}
