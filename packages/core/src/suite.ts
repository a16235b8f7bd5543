import type { Observation } from './outcome.ts'
import type { Gating } from './requirements.ts'
import type { SuiteStamp } from './stamp.ts'

export interface Case {
  /** Stable from run to run: baselines and `-t` rely on it. */
  id: string
  /** Follows the id in the test's name. */
  title?: string
  /** Where it differs from the suite's, as for recorded episodes. */
  trials?: number | undefined
  /** Throwing means that the case could not be scored, never that it failed. */
  run(trial: number): Promise<Observation>
}

/** What an axis hands to a test runner. */
export interface Suite {
  name: string
  stamp: SuiteStamp
  live: boolean
  /** Whether cases may overlap in time. */
  concurrent: boolean
  trials: number
  gating: Gating
  caveats: string[]
  cases: readonly Case[]
  /** Runs after the last case, even in a filtered run, and returns notes for the report. */
  finish?(): Promise<string[]>
}

/** Thrown for a suite that does not apply to this set-up. It is not a failure. */
export class NotApplicable extends Error {
  override name = 'NotApplicable'
}
