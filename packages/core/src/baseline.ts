import {
  type Accepted,
  acceptsFinding,
  acceptsMiss,
  counterpart,
  findingKey,
  isSameFinding,
} from './accepted.ts'
import { measureKey } from './metrics.ts'
import type { Outcome } from './outcome.ts'
import { type Plan, suiteLabel } from './plan.ts'
import type { Change, Comparison, Result } from './report.ts'
import { exactMcNemar } from './stats/paired.ts'

const SIGNIFICANCE = 0.05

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
  const unpaired = new Set(then.incomplete)
  const fixedOf = (was: readonly string[], is: readonly string[]) => {
    const remaining = new Set(is)
    return was.filter((id) => scored.has(id) && !remaining.has(id))
  }
  const measures = plan.requirements.flatMap((measure): [string, Change][] => {
    const key = measureKey(measure)
    const [misses, before] = [result.misses[key], then.misses[key]]
    if (!misses || !before) return []
    const added = misses.filter((id) => !acceptsMiss(then, measure, id))
    const fixed = fixedOf(before, misses)
    if (!plan.live) return [[key, { added, fixed, regressed: added.length > 0 }]]
    const worse = added.filter((id) => !unpaired.has(id)).length
    const p = exactMcNemar(fixed.length, worse)
    return [[key, { added, fixed, p, regressed: worse > fixed.length && p < SIGNIFICANCE }]]
  })
  const added = result.findings.filter((finding) => !acceptsFinding(then, finding)).map(findingKey)
  const checked = new Set(
    outcomes.flatMap((outcome) => (outcome.status === 'scored' ? (outcome.checked ?? outcome.case) : [])),
  )
  const fixed = then.findings
    .filter(({ check }) => checked.has(check) && !incomplete.has(check))
    .filter((earlier) => !result.findings.some((finding) => isSameFinding(earlier, finding)))
    .map(findingKey)
  return {
    comparable: true,
    measures: Object.fromEntries(measures),
    findings: { added, fixed, regressed: added.length > 0 },
  }
}

/** Suites of the axes that ran which the baseline has and this run lacks. One under a new model has not vanished. */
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
