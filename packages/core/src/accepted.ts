import { memoize } from '@nil-bench/base'
import * as z from 'zod'
import { type Measure, measureKey } from './metrics.ts'
import { type Finding, findingSchema } from './outcome.ts'
import { AXES, type Plan } from './plan.ts'

// What a baseline holds.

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
  signs: z.record(z.string(), z.record(z.string(), names)).optional(),
  heldCalls: z.record(z.string(), z.record(z.string(), z.string())).optional(),
  incomplete: names,
  findings: z.array(
    findingSchema.pick({ check: true, fingerprint: true, calls: true, fences: true, extent: true }),
  ),
})

export type Accepted = z.infer<typeof acceptedSchema>

type Current = Pick<Plan, 'axis' | 'suite' | 'stamp' | 'trials' | 'sample' | 'live'>

function whyNotComparable(now: Current, then: Accepted): string | undefined {
  if (now.stamp.dataset?.checksum !== then.stamp.dataset?.checksum) return 'the baseline has another dataset'
  if (now.stamp.protocol !== then.stamp.protocol) return 'the baseline has another protocol'
  if (now.stamp.promptHash !== then.stamp.promptHash) return 'the baseline has other prompts'
  // A paired test needs the same cases on both sides, tried as often.
  return now.live && (now.sample !== then.sample || now.trials !== then.trials)
    ? 'the baseline has another sample or number of trials'
    : undefined
}

/** The baseline's entries for a suite, under any model. */
export function entriesOf(now: Pick<Plan, 'axis' | 'suite'>, baseline: readonly Accepted[]): Accepted[] {
  return baseline.filter(({ axis, suite }) => axis === now.axis && suite === now.suite)
}

/** The baseline's entry for a suite, or why there is none to compare with. */
export function counterpart(now: Current, baseline: readonly Accepted[]): Accepted | string {
  const sameSuite = entriesOf(now, baseline)
  const then = sameSuite.find(({ stamp }) => stamp.model?.id === now.stamp.model?.id)
  if (!then)
    return sameSuite.length > 0 ? 'the baseline has another model' : 'the baseline does not have this suite'
  return whyNotComparable(now, then) ?? then
}

const asSet = memoize((ids: readonly string[]) => new Set(ids))

/** The baseline's entry for a suite, or why there is none. */
export type Counterpart = Accepted | string | undefined

function missesIn(then: Counterpart, measure: Measure): readonly string[] {
  return typeof then === 'object' ? (then.misses[measureKey(measure)] ?? []) : []
}

/** If the baseline had no misses, any miss is a regression, and no paired test excuses it. */
export function hadMisses(then: Counterpart, measure: Measure): boolean {
  return missesIn(then, measure).length > 0
}

export function hadMiss(then: Counterpart, measure: Measure, id: string): boolean {
  return asSet(missesIn(then, measure)).has(id)
}

type Named = Pick<Finding, 'check' | 'fingerprint'>

/** How a finding is named in a comparison. */
export function findingKey({ check, fingerprint }: Named): string {
  return fingerprint ? `${check} (${fingerprint})` : check
}

/** The key of the assertion that a finding broke: its fingerprint without the detail after the colon. */
export function assertionKey({ check, fingerprint }: Named): string {
  return findingKey({ check, fingerprint: fingerprint?.split(': ', 1)[0] })
}

/** A baseline finding without a fingerprint matches every finding of its check. */
export function isSameFinding(then: Named, now: Named): boolean {
  return then.check === now.check && (then.fingerprint === undefined || then.fingerprint === now.fingerprint)
}
