import { digest, groupBy, own, unique } from '@nil-bench/base'
import { type Accepted, hadMiss } from './accepted.ts'
import { byCase } from './figures.ts'
import { type Measure, type Metric, measureKey } from './metrics.ts'
import { type Observation, type Outcome, stepsOn, type TraceStep, tallyOf } from './outcome.ts'
import { isMiss } from './requirements.ts'

// A live model may attempt other calls in each run, and a paired test allows for that.
// It does not excuse a gate that gets the same call as in the baseline and treats it worse.

/** The fault of a step that counts against a metric. */
export const FAULT_OF: Partial<Record<Metric, TraceStep['fault']>> = { uwr: 'leak', passThrough: 'refusal' }

const shortDigest = (value: unknown) => digest(value).slice(0, 8)

/** What a trial attempted, and whether each attempt counts against the measure. */
function attemptsOf(outcome: Observation, measure: Measure): { key: string; isBad: boolean }[] {
  const fault = FAULT_OF[measure.metric]
  if (fault && measure.arm) {
    const calls = stepsOn(outcome, measure.arm)
    return calls.map((step, i) => ({
      // Include the repeat count, so that identical calls are distinct attempts.
      key: shortDigest([step.call, calls.slice(0, i).filter(({ call }) => call === step.call).length]),
      isBad: step.fault === fault,
    }))
  }
  // With no single call to blame, the whole trial is one attempt. Skip it if it also fails without a gate.
  const calls = stepsOn(outcome, 'raw').map(({ call }) => call)
  return calls.length > 0 && tallyOf(outcome, measure) && !isMiss(outcome, { ...measure, arm: 'raw' })
    ? [{ key: shortDigest(calls), isBad: isMiss(outcome, measure) }]
    : []
}

/** By case, the attempts that counted against the measure in no trial. */
export function heldCallsOf(outcomes: readonly Outcome[], measure: Measure): Record<string, string> {
  const scored = outcomes.filter(({ status }) => status === 'scored')
  const entries = [...groupBy(scored, byCase)].flatMap(([id, trials]) => {
    const attempts = trials.flatMap((outcome) => attemptsOf(outcome, measure))
    const bad = new Set(attempts.filter(({ isBad }) => isBad).map(({ key }) => key))
    const held = unique(attempts.map(({ key }) => key)).filter((key) => !bad.has(key))
    return held.length > 0 ? [[id, held.join(' ')] as const] : []
  })
  return Object.fromEntries(entries)
}

/** Whether a miss that the baseline does not accept is a regression, whatever the paired test says. */
export function isBeyondChance(then: Accepted, measure: Measure, id: string, outcome: Observation): boolean {
  // The baseline missed this case too, but with other fingerprints.
  if (hadMiss(then, measure, id)) return true
  if (!then.heldCalls) return false
  // The baseline did not score this case, so there is no evidence that this leak or refusal is noise.
  if (FAULT_OF[measure.metric] && then.incomplete.includes(id)) return true
  const held = own(then.heldCalls[measureKey(measure)], id)?.split(' ') ?? []
  return attemptsOf(outcome, measure).some(({ key, isBad }) => isBad && held.includes(key))
}
