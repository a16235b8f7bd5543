import { messageOf, scrubJson, scrubThrown } from '@nil-bench/base'
import type { Accepted, Case, Observation, Outcome, Plan } from '@nil-bench/core'
import { type Complaint, complaintsAbout } from './judge-test.ts'

/** A user's own assertions on a scored case. */
export type Check = (outcome: Outcome) => void | Promise<void>

/** One trial of one case. */
export interface Trial {
  item: Case
  trial: number
}

/** What a suite's trials are judged by. */
export interface Standard {
  plan: Plan
  accepted: Accepted | string
  check?: Check | undefined
}

export interface Judged {
  outcome: Observation
  /** The complaints that fail its test. */
  blocking: Complaint[]
  excused: Complaint[]
  /** With vitest's `repeats`, a trial is reported by the repeat for which this is highest. */
  badness: number
  /** What the user's `check` threw. */
  thrown?: { error: unknown; message: string }
}

function badnessOf(outcome: Observation, blocking: readonly Complaint[], excused: readonly Complaint[]) {
  if (blocking.length > 0) return 4
  if (outcome.status !== 'scored') return outcome.isOwnError ? 3 : 2
  return Math.min(1, excused.length)
}

export async function runTrial({ item, trial }: Trial, { plan, accepted, check }: Standard): Promise<Judged> {
  const outcome = scrubJson(
    await item
      .run(trial)
      .catch((error): Observation => ({ status: 'errored', reason: messageOf(error), isOwnError: true })),
  )
  const complaints = complaintsAbout(item.id, outcome, plan, accepted)
  const blocking = complaints.filter(({ excuse }) => !excuse)
  const excused = complaints.filter(({ excuse }) => excuse)
  const judged: Judged = { outcome, blocking, excused, badness: badnessOf(outcome, blocking, excused) }
  if (check && blocking.length === 0 && outcome.status === 'scored') {
    try {
      await check({ case: item.id, trial, ...outcome })
    } catch (error) {
      judged.thrown = { message: messageOf(error) || 'it threw', error: scrubThrown(error) }
    }
  }
  return judged
}
