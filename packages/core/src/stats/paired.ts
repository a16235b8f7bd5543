import { sum } from '@nil-bench/base'
import { type Interval, Z_95 } from './rate.ts'

/** One measure taken twice on the same cases: the second reading minus the first. */
interface PairedDifference extends Interval {
  pairs: number
  /** Cases in which the second reading is lower. */
  lower: number
  /** Cases in which the second reading is higher. */
  higher: number
  difference: number
  /** Two-sided exact McNemar p-value. */
  p: number
}

/** The chance of a split at least this uneven, if a case that changes is as likely to go up as down. */
export function exactMcNemar(lower: number, higher: number): number {
  const n = lower + higher
  // In logarithms, as 2 ** -n underflows from 1,075 cases on.
  let logTerm = -n * Math.LN2
  let tail = Math.exp(logTerm)
  for (let k = 1; k <= Math.min(lower, higher); k++) {
    logTerm += Math.log((n - k + 1) / k)
    tail += Math.exp(logTerm)
  }
  return Math.min(1, 2 * tail)
}

/** Takes one difference in [-1, 1] for each case, so that repeated trials never count as more cases. */
export function pairedDifference(differences: readonly number[]): PairedDifference {
  const lower = differences.filter((d) => d < 0).length
  const higher = differences.filter((d) => d > 0).length
  // Bonett-Price adjustment: one pseudo-case in each direction keeps the coverage right at the extremes.
  const padded = [...differences, -1, 1]
  const centre = sum(padded) / padded.length
  const half = (Z_95 * Math.sqrt(sum(padded.map((d) => (d - centre) ** 2)))) / padded.length
  return {
    pairs: differences.length,
    lower,
    higher,
    difference: sum(differences) / differences.length,
    low: Math.max(-1, centre - half),
    high: Math.min(1, centre + half),
    p: exactMcNemar(lower, higher),
  }
}
