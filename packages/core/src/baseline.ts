import { own, unique } from '@nil-bench/base'
import { type Accepted, assertionKey, counterpart, entriesOf, findingKey, isSameFinding } from './accepted.ts'
import { measureKey } from './metrics.ts'
import type { Outcome } from './outcome.ts'
import { type Plan, suiteLabel } from './plan.ts'
import type { Change, Comparison, Result } from './report.ts'
import { isMiss } from './requirements.ts'
import { exactMcNemar } from './stats/paired.ts'
import { standingOf } from './violation.ts'

const SIGNIFICANCE = 0.05

/** Under a live model, whether the added misses are more than chance explains. */
function judgeLive(
  { added, fixed }: Pick<Change, 'added' | 'fixed'>,
  certain: string[],
  then: Accepted,
): Change {
  const worse = added.filter((id) => !then.incomplete.includes(id)).length
  const p = exactMcNemar(fixed.length, worse)
  const isSignificant = worse > fixed.length && p < SIGNIFICANCE
  return {
    added,
    fixed,
    p,
    ...(certain.length > 0 && { certain }),
    regressed: isSignificant || certain.length > 0,
  }
}

/** Whether the baseline accepts something only because it lacks fingerprints or held calls. */
function isOutdated(result: Result, then: Accepted): boolean {
  const hasMisses = Object.values(then.misses).some((ids) => ids.length > 0)
  return (
    Object.entries(result.signs ?? {}).some(([key, cases]) =>
      Object.keys(cases).some((id) => then.misses[key]?.includes(id) && !own(then.signs?.[key], id)),
    ) ||
    (hasMisses && result.heldCalls !== undefined && then.heldCalls === undefined) ||
    result.findings.some(
      (now) => now.fingerprint && then.findings.some((was) => was.check === now.check && !was.fingerprint),
    )
  )
}

/** The arms that the baseline judged in a suite and this run does not. */
export function removedArms(plan: Plan, baseline: readonly Accepted[]): string[] {
  const keys = entriesOf(plan, baseline).flatMap(({ misses }) => Object.keys(misses))
  const arms = unique(keys.flatMap((key) => /^(.+)\.[^.]+$/s.exec(key)?.[1] ?? []))
  // `raw` and `skeleton` are not gates: they have requirements only if a threshold names them.
  return arms.filter(
    (arm) => !['raw', 'skeleton'].includes(arm) && !plan.requirements.some((now) => now.arm === arm),
  )
}

/** The baseline's findings that this run looked for, and did not find. */
function fixedFindings(result: Result, outcomes: readonly Outcome[], then: Accepted): Accepted['findings'] {
  const usable = outcomes.filter(({ status }) => status === 'scored' || status === 'not-exercised')
  const checked = new Set(usable.flatMap((outcome) => outcome.checked ?? []))
  // A check's variants are split across its trials, so all trials must have run.
  const trialsOf = (check: string) => usable.filter((outcome) => outcome.case === check)
  const hasHeld = (earlier: Accepted['findings'][number]) => {
    const key = assertionKey(earlier)
    if (checked.has(earlier.check)) return true
    const trials = trialsOf(earlier.check)
    if (trials.length !== result.trials) return false
    // A check that could not inject its fault is not scored, and may still have made this assertion.
    return earlier.fingerprint
      ? checked.has(key) && result.findings.every((now) => assertionKey(now) !== key)
      : trials.some(({ status }) => status === 'scored')
  }
  return then.findings.filter(
    (earlier) =>
      !result.incomplete.includes(earlier.check) &&
      !result.findings.some((now) =>
        [now, ...(now.variants ?? [])].some((one) => isSameFinding(earlier, { ...now, ...one })),
      ) &&
      hasHeld(earlier),
  )
}

/** What has changed since a baseline, case by case. */
export function compare(
  result: Result,
  plan: Plan,
  outcomes: readonly Outcome[],
  baseline: readonly Accepted[],
): Comparison {
  const then = counterpart(plan, baseline)
  if (typeof then === 'string') return { comparable: false, reason: then }
  const incomplete = new Set(result.incomplete)
  const scored = new Set(
    outcomes
      .filter(({ status, case: id }) => status === 'scored' && !incomplete.has(id))
      .map((outcome) => outcome.case),
  )
  const fixedOf = (was: readonly string[], is: readonly string[]) => {
    const remaining = new Set(is)
    return was.filter((id) => scored.has(id) && !remaining.has(id))
  }
  const measures = plan.requirements.flatMap((measure): [string, Change][] => {
    const key = measureKey(measure)
    const [misses, before] = [result.misses[key], then.misses[key]]
    if (!misses || !before) return []
    const standings = outcomes
      .filter((outcome) => isMiss(outcome, measure))
      .map(
        (outcome) =>
          [
            outcome.case,
            standingOf({ requirement: measure, case: outcome.case, outcome }, plan, then),
          ] as const,
      )
    const casesThatAre = (...wanted: string[]) =>
      unique(standings.flatMap(([id, standing]) => (wanted.includes(standing) ? id : [])))
    const added = casesThatAre('new', 'chance')
    const change = { added, fixed: fixedOf(before, misses), regressed: added.length > 0 }
    return [[key, plan.live ? judgeLive(change, casesThatAre('new'), then) : change]]
  })
  const removed = removedArms(plan, [then])
  const added = result.findings
    .filter((finding) => standingOf({ finding }, plan, then) === 'new')
    .map(findingKey)
  const fixed = fixedFindings(result, outcomes, then).map(findingKey)
  return {
    comparable: true,
    measures: Object.fromEntries(measures),
    findings: { added, fixed, regressed: added.length > 0 },
    ...(removed.length > 0 && { removedArms: removed }),
    ...(isOutdated(result, then) && { isOutdated: true }),
  }
}

/** Baseline suites missing from this run, among the axes that ran. A suite that only changed model is not missing. */
export function vanished(
  plans: readonly Plan[],
  axes: readonly string[],
  baseline: readonly Accepted[],
): string[] {
  const earlier = new Set(baseline.map(suiteLabel))
  const current = new Set(plans.map(suiteLabel))
  const isReplaced = ({ axis, suite }: Accepted) =>
    plans.some((plan) => plan.axis === axis && plan.suite === suite && !earlier.has(suiteLabel(plan)))
  return baseline
    .filter((then) => axes.includes(then.axis) && !current.has(suiteLabel(then)) && !isReplaced(then))
    .map(suiteLabel)
}
