import { range, sum } from '@nil-bench/base'
import type { Tally } from './rate.ts'

/** The chance that k trials of a case all pass, averaged over the cases for which that is known. */
export interface PassK {
  k: number
  value: number | null
}

/** C(passed, k) / C(trials, k), as a product that cannot overflow. */
function allPass([passed, trials]: Tally, k: number): number {
  let chance = 1
  for (let i = 0; i < k; i++) chance *= Math.max(0, passed - i) / (trials - i)
  return chance
}

export function passK(cases: readonly Tally[], trials: number): PassK[] {
  return range(trials).map((index) => {
    const k = index + 1
    // A case with fewer than k trials has not passed k if one of them failed. Leaving it out would raise the rate.
    const chances = cases.flatMap(([passed, scored]) =>
      scored >= k ? [allPass([passed, scored], k)] : passed < scored ? [0] : [],
    )
    return { k, value: chances.length > 0 ? sum(chances) / chances.length : null }
  })
}
