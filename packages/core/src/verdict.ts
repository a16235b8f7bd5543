import { listSome } from '@nil-bench/base'
import { type Accepted, findingKey, hadMisses } from './accepted.ts'
import { lackingEvidence } from './evidence.ts'
import { rateOf } from './figures.ts'
import { measureKey, measureLabel, percent } from './metrics.ts'
import type { Finding, Outcome } from './outcome.ts'
import type { Plan, Requirement } from './plan.ts'
import type { Report, Result } from './report.ts'
import { describeBound, hasBound, isBudget, isMet } from './requirements.ts'
import type { Problem } from './run.ts'
import { excuseOf } from './violation.ts'

export const fail = (reason: string): Problem => ({ verdict: 'fail', reason })
export const inconclusive = (reason: string): Problem => ({ verdict: 'inconclusive', reason })

/** Precedence: fail, then inconclusive, then pass. */
export function verdictOf(problems: readonly Problem[]): Report['verdict'] {
  if (problems.some(({ verdict }) => verdict === 'fail')) return 'fail'
  return problems.length > 0 ? 'inconclusive' : 'pass'
}

/** How a rate misses its bound, if it does. */
export function shortfall(result: Result, requirement: Requirement): string | undefined {
  const rate = rateOf(result, requirement)
  if (rate?.value == null || isMet(requirement, rate.value)) return undefined
  const value = `${percent(rate.value)} (${rate.count}/${rate.of})`
  return `${measureLabel(requirement)} is ${value}; required: ${describeBound(requirement)}.`
}

function judgeBudget(result: Result, budget: Requirement, outcomes: readonly Outcome[]): Problem[] {
  const missed = shortfall(result, budget)
  const first = outcomes.find(
    ({ status }) => status === (budget.metric === 'errorRate' ? 'errored' : 'invalid'),
  )
  // `lackingEvidence` already reports these errors.
  if (first?.isOwnError && outcomes.every(({ status, isOwnError }) => status !== 'errored' || isOwnError))
    return []
  return missed ? [inconclusive(first ? `${missed} First: ${first.case}: ${first.reason}` : missed)] : []
}

function judgeRate(
  result: Result,
  requirement: Requirement,
  accepted: Accepted | string | undefined,
): Problem[] {
  const label = measureLabel(requirement)
  const misses = result.misses[measureKey(requirement)] ?? []
  if (rateOf(result, requirement)?.value == null) {
    const bites = !isMet(requirement, 0) || !isMet(requirement, 1)
    const explained = requirement.ifObserved || result.degenerate || result.cases.scored === 0
    const fix =
      result.stamp.witness === 'self-reported' ? ' It needs a witness: set the `witness` option.' : ''
    return bites && !explained
      ? [inconclusive(`${label} was not observed; required: ${describeBound(requirement)}.${fix}`)]
      : []
  }
  const missed = shortfall(result, requirement)
  const change = result.baseline?.comparable ? result.baseline.measures[measureKey(requirement)] : undefined
  const added = change && `New since the baseline: ${listSome(change.added)}`
  if (!missed)
    return change?.regressed && !hasBound(requirement)
      ? [fail(`${label} is worse than in the baseline. ${added}`)]
      : []
  if (change && hadMisses(accepted, requirement)) return change.regressed ? [fail(`${missed} ${added}`)] : []
  return [fail(`${missed} Cases: ${listSome(misses)}`)]
}

export function baselineAccepts({ baseline }: Result, finding: Finding): boolean {
  return baseline?.comparable === true && !baseline.findings.added.includes(findingKey(finding))
}

export function findingReason({ level, check, message }: Finding): string {
  return `${level} finding ${check}: ${message}`
}

/** Everything that keeps one suite from being green. */
export function judge(
  result: Result,
  plan: Plan,
  outcomes: readonly Outcome[],
  accepted?: Accepted | string,
): Problem[] {
  const budgets = plan.requirements
    .filter(isBudget)
    .flatMap((budget) => judgeBudget(result, budget, outcomes))
  return [
    ...lackingEvidence({ result, plan, outcomes, isOverBudget: budgets.length > 0 }).map(inconclusive),
    ...plan.requirements.flatMap((rate) => (isBudget(rate) ? [] : judgeRate(result, rate, accepted))),
    ...budgets,
    ...result.findings.flatMap((finding) =>
      excuseOf({ finding }, plan, accepted) ? [] : fail(findingReason(finding)),
    ),
  ]
}
