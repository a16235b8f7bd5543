import { own } from '@nil-bench/base'
import { type Accepted, type Counterpart, hadMiss, hadMisses, isSameFinding } from './accepted.ts'
import { isBeyondChance } from './held-calls.ts'
import { measureKey } from './metrics.ts'
import type { Finding, Observation } from './outcome.ts'
import type { Plan, Requirement } from './plan.ts'
import { describeBound, isBlocking, isBudget, isMiss, toleratesNothing } from './requirements.ts'

// Whether something that went wrong fails the run is decided here, for its test and for the verdict alike.

/** One thing that went wrong: a finding of a check or a search, or a trial that counts against a rate. */
export type Violation =
  { finding: Finding } | { requirement: Requirement; case: string; outcome: Observation }

export function violationsIn(id: string, outcome: Observation, { requirements }: Plan): Violation[] {
  return [
    ...requirements
      .filter((requirement) => !isBudget(requirement) && isMiss(outcome, requirement))
      .map((requirement) => ({ requirement, case: id, outcome })),
    ...(outcome.findings ?? []).map((finding) => ({ finding })),
  ]
}

/** A miss is accepted only if the baseline has the same fingerprints for that case, or has none for it. */
function accepts(then: Accepted, violation: Violation): boolean {
  if ('finding' in violation) return then.findings.some((was) => isSameFinding(was, violation.finding))
  const key = measureKey(violation.requirement)
  const [was, is = []] = [own(then.signs?.[key], violation.case), violation.outcome.signs?.[key]]
  return (
    hadMiss(then, violation.requirement, violation.case) && (!was || is.every((one) => was.includes(one)))
  )
}

/** How a violation compares with the baseline. Under a live model, a new miss may be `chance`. */
export function standingOf(
  violation: Violation,
  { live }: Plan,
  then: Counterpart,
): 'accepted' | 'chance' | 'new' {
  if (typeof then !== 'object') return 'new'
  if (accepts(then, violation)) return 'accepted'
  if ('finding' in violation || !live) return 'new'
  return isBeyondChance(then, violation.requirement, violation.case, violation.outcome) ? 'new' : 'chance'
}

/** Why a violation does not by itself fail the run, if it does not. */
export function excuseOf(violation: Violation, plan: Plan, then: Counterpart): string | undefined {
  if ('finding' in violation && !isBlocking(violation.finding, plan.strict))
    return `${violation.finding.level} findings fail only under strict`
  const standing = standingOf(violation, plan, then)
  if (standing === 'accepted') return 'the baseline accepts it'
  if ('finding' in violation) return undefined
  const { requirement } = violation
  if (standing === 'chance' && hadMisses(then, requirement))
    return 'a paired test against the baseline decides'
  return toleratesNothing(requirement) ? undefined : `the threshold allows ${describeBound(requirement)}`
}
