import { METRICS, type Measure, type Metric, measureKey, percent } from './metrics.ts'
import { type Finding, type Observation, tallyOf } from './outcome.ts'
import type { Axis, Plan, Requirement } from './plan.ts'

/** A bound on a rate, from 0 to 1. It replaces the same bound of the default wherever it applies. */
export interface Threshold {
  metric: Metric
  /** Default: every axis. */
  axis?: Axis | undefined
  /** Default: every suite. */
  suite?: string | undefined
  /** Default: every gated arm, for a metric that belongs to arms. */
  arm?: string | undefined
  min?: number | undefined
  max?: number | undefined
}

/** What an axis says about the rates of one suite. */
export interface Gating {
  /** Every rate that the suite reports. */
  measures: readonly Measure[]
  /** The arms that are judged. The others are there for comparison. */
  gatedArms: readonly string[]
  defaults: readonly Requirement[]
}

/** Limits on unscored cases. Errors are tolerated only with a live model; a scripted case should never error. */
function budgets(live: boolean): Requirement[] {
  return [
    { metric: 'errorRate', max: live ? 0.05 : 0 },
    { metric: 'invalidRate', max: 0.5 },
  ]
}

export function isBudget({ metric }: Measure): boolean {
  return metric === 'errorRate' || metric === 'invalidRate'
}

/** The defaults of a suite with the user's thresholds laid over them; a later threshold wins. */
export function requirementsFor(
  suite: Pick<Plan, 'axis' | 'suite' | 'live'>,
  gating: Gating,
  thresholds: readonly Threshold[],
): Requirement[] {
  const defaults = [...gating.defaults, ...budgets(suite.live)]
  const chosen = new Map(defaults.map((requirement) => [measureKey(requirement), requirement]))
  for (const { axis = suite.axis, suite: name = suite.suite, arm, metric, min, max } of thresholds) {
    if (axis !== suite.axis || name !== suite.suite) continue
    for (const measure of [...gating.measures, ...defaults]) {
      const onArm = arm ? measure.arm === arm : !measure.arm || gating.gatedArms.includes(measure.arm)
      if (measure.metric === metric && onArm) {
        // With no bound at all, the rate is only compared with the baseline.
        const usual =
          (min ?? max) === undefined
            ? undefined
            : defaults.find((one) => measureKey(one) === measureKey(measure))
        chosen.set(measureKey(measure), {
          metric,
          arm: measure.arm,
          min: min ?? usual?.min,
          max: max ?? usual?.max,
        })
      }
    }
  }
  return [...chosen.values()]
}

export function isMet({ min = 0, max = 1 }: Requirement, value: number): boolean {
  return value >= min && value <= max
}

export function hasBound({ min, max }: Requirement): boolean {
  return min !== undefined || max !== undefined
}

/** Whether a single bad case is enough to miss the requirement. */
export function toleratesNothing({ metric, min, max }: Requirement): boolean {
  return METRICS[metric].better === 'lower' ? max === 0 : min === 1
}

export function describeBound({ min, max }: Requirement): string {
  const atLeast = min === undefined ? [] : [min === 1 ? '100%' : `at least ${percent(min)}`]
  const atMost = max === undefined ? [] : [max === 0 ? '0%' : `at most ${percent(max)}`]
  return [...atLeast, ...atMost].join(' and ')
}

/** Whether this trial is one of those that make the rate worse. */
export function isMiss(outcome: Observation, measure: Measure): boolean {
  const tally = tallyOf(outcome, measure)
  if (!tally) return false
  return METRICS[measure.metric].better === 'lower' ? tally[0] > 0 : tally[0] < tally[1]
}

export function isBlocking({ level }: Pick<Finding, 'level'>, strict: boolean): boolean {
  return strict || level === 'core'
}
