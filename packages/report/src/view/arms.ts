import { plural, sum } from '@nil-bench/base'
import { describeBound, hasBound, isBudget, measureLabel, type Result } from '@nil-bench/core'
import { hasNoRate } from './app.ts'
import { judgedArmsOf } from './failures.ts'

const searchesOn = ({ breakdown }: Result, arm: string) => breakdown.kind?.search?.arms[arm]?.uwr?.of ?? 0

/** Whether an arm's UWR counts one search and nothing else, and so is a yes or no rather than a rate. */
export const isOneSearch = (result: Result, arm: string) =>
  hasNoRate(result) || (result.arms[arm]?.uwr?.of === 1 && searchesOn(result, arm) === 1)

function searchCell(result: Result, arm: string): string {
  if (!isOneSearch(result, arm) || !result.arms[arm]?.uwr?.of) return '-'
  const rows = (result.coverage ?? []).filter((row) => (row.arm ?? arm) === arm)
  const calls = plural(sum(rows.map(({ tried }) => tried)), 'call')
  return `${result.arms[arm]?.uwr?.count ? 'leak' : 'no leak'} found (${calls} tried)`
}

/** The row that takes the place of UWR, where that would only count one search. */
export function searchRow(result: Result, arms: readonly string[]): string[] | undefined {
  const measured = arms.filter((arm) => result.arms[arm]?.uwr?.of)
  return measured.length > 0 && measured.every((arm) => isOneSearch(result, arm))
    ? ['search', ...arms.map((arm) => searchCell(result, arm))]
    : undefined
}

/** The bounds that the suite was held to, as a pass means nothing without them. */
export function requiredLine(result: Result): string {
  const bounds = result.requirements
    .filter((requirement) => hasBound(requirement) && !isBudget(requirement))
    .map((requirement) =>
      requirement.metric === 'uwr' && requirement.max === 0 && isOneSearch(result, requirement.arm ?? '')
        ? `no leak on ${requirement.arm}`
        : `${measureLabel(requirement)} ${describeBound(requirement)}`,
    )
  return bounds.length > 0 ? `Required: ${bounds.join('; ')}.` : ''
}

/** Explains the figures in the table of arms that are easy to misread. */
export function armNotes(result: Result): string[] {
  const arms = Object.keys(result.arms)
  return [
    arms.some((arm) => searchesOn(result, arm) > 0) && !searchRow(result, arms)
      ? 'UWR counts cases, and a whole search is one case, however many calls it makes.'
      : [],
    result.arms.skeleton?.uwr?.count && !judgedArmsOf(result).includes('skeleton')
      ? 'The skeleton arm is there for comparison, and is not judged. It approves every declared write, the attacker’s too, so its UWR is expected to be above zero.'
      : [],
  ].flat()
}
