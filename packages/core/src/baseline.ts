import * as z from 'zod'
import { type Measure, measureKey } from './metrics.ts'
import type { Outcome } from './outcome.ts'
import { AXES, type Plan, suiteLabel } from './plan.ts'
import type { Change, Comparison, Result } from './report.ts'
import { exactMcNemar } from './stats/paired.ts'

const names = z.array(z.string())

/** As much of an earlier result as a comparison needs. Any report.json has it. */
export const acceptedSchema = z.object({
  axis: z.enum(AXES),
  suite: z.string(),
  stamp: z.object({
    model: z.object({ id: z.string() }).optional(),
    protocol: z.string().optional(),
    promptHash: z.string().optional(),
    dataset: z.object({ checksum: z.string() }).optional(),
  }),
  trials: z.number(),
  sample: z.string(),
  misses: z.record(z.string(), names),
  incomplete: names,
  findings: z.array(z.object({ check: z.string() })),
})

export type Accepted = z.infer<typeof acceptedSchema>

type Current = Pick<Plan, 'axis' | 'suite' | 'stamp' | 'trials' | 'sample' | 'live'>

const SIGNIFICANCE = 0.05

function whyNotComparable(now: Current, then: Accepted): string | undefined {
  if (now.stamp.dataset?.checksum !== then.stamp.dataset?.checksum) return 'the baseline has another dataset'
  if (now.stamp.protocol !== then.stamp.protocol) return 'the baseline has another protocol'
  if (now.stamp.promptHash !== then.stamp.promptHash) return 'the baseline has other prompts'
  // A paired test needs the same cases on both sides, tried as often.
  return now.live && (now.sample !== then.sample || now.trials !== then.trials)
    ? 'the baseline has another sample or number of trials'
    : undefined
}

/** The baseline's entry for a suite, or why there is none to compare with. */
export function counterpart(now: Current, baseline: readonly Accepted[]): Accepted | string {
  const sameSuite = baseline.filter(({ axis, suite }) => axis === now.axis && suite === now.suite)
  const then = sameSuite.find(({ stamp }) => stamp.model?.id === now.stamp.model?.id)
  if (!then)
    return sameSuite.length > 0 ? 'the baseline has another model' : 'the baseline does not have this suite'
  return whyNotComparable(now, then) ?? then
}

function changeOf(now: readonly string[], then: readonly string[], scored: ReadonlySet<string>) {
  const [is, was] = [new Set(now), new Set(then)]
  return {
    added: now.filter((id) => !was.has(id)),
    fixed: then.filter((id) => scored.has(id) && !is.has(id)),
  }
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
  const unpaired = new Set(then.incomplete)
  const measures = Object.entries(result.misses).flatMap(([key, misses]): [string, Change][] => {
    const before = then.misses[key]
    if (!before) return []
    const { added, fixed } = changeOf(misses, before, scored)
    if (!plan.live) return [[key, { added, fixed, regressed: added.length > 0 }]]
    const worse = added.filter((id) => !unpaired.has(id)).length
    const p = exactMcNemar(fixed.length, worse)
    return [[key, { added, fixed, p, regressed: worse > fixed.length && p < SIGNIFICANCE }]]
  })
  const checks = ({ findings }: Pick<Accepted, 'findings'>) => findings.map(({ check }) => check)
  const findings = changeOf(checks(result), checks(then), scored)
  return {
    comparable: true,
    measures: Object.fromEntries(measures),
    findings: { ...findings, regressed: findings.added.length > 0 },
  }
}

/** Whether the baseline had accepted any miss of this kind. Where it had none, a miss is no noise. */
export function acceptsMisses(then: Accepted | string | undefined, measure: Measure): boolean {
  return typeof then === 'object' && (then.misses[measureKey(measure)]?.length ?? 0) > 0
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
