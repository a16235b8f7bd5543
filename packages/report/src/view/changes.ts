import { listSome } from '@nil-bench/base'
import { type Change, type Comparison, measureKey, type Result, shortfall, suiteLabel } from '@nil-bench/core'
import { isOneSearch } from './arms.ts'
import { pValue } from './cells.ts'

const NOUNS: Record<string, string> = { uwr: 'leaks', el: 'leaks', passThrough: 'refusals' }

function whetherChance({ p, certain, regressed }: Change): string {
  if (certain)
    return ` (not noise in ${listSome(certain)}: the same call held in the baseline, or the baseline never saw this)`
  return p === undefined ? '' : ` (paired p ${pValue(p)}${regressed ? '' : ', within noise'})`
}

const OUTDATED = 'it has no fingerprints, so it accepts more than it saw. Renew it with `nil-bench baseline`.'

function changeLines(noun: string, change: Change): string[] {
  const { added, fixed } = change
  const test = whetherChance(change)
  return [
    ...(added.length > 0 ? [`new ${noun} (${added.length}): ${listSome(added)}${test}`] : []),
    ...(fixed.length > 0 ? [`fixed ${noun} (${fixed.length}): ${listSome(fixed)}`] : []),
  ]
}

/** The differences from an earlier report; empty if there are none. */
export function differences(comparison: Comparison): string[] {
  if (!comparison.comparable) return [`not comparable: ${comparison.reason}`]
  const measures = Object.entries(comparison.measures).flatMap(([key, change]) => {
    const [metric = '', arm] = key.split('.').reverse()
    return changeLines(`${NOUNS[metric] ?? `${metric} misses`}${arm ? ` on ${arm}` : ''}`, change)
  })
  return [
    ...measures,
    ...changeLines('findings', comparison.findings),
    ...(comparison.removedArms ?? []).map((arm) => `the arm "${arm}" is gone`),
    ...(comparison.isOutdated ? [OUTDATED] : []),
  ]
}

/** The bounds that the run misses and is not failed for, as the baseline already has those cases. */
function excusedLines(result: Result): string[] {
  const { baseline, requirements, misses } = result
  return requirements.flatMap((requirement) => {
    const key = measureKey(requirement)
    const isExcused =
      baseline?.comparable && baseline.measures[key]?.regressed === false && misses[key]?.length
    // The accepted findings of a search are listed already.
    const isSearch =
      requirement.metric === 'uwr' && isOneSearch(result, requirement.arm ?? '') && result.findings.length > 0
    const missed = isExcused && !isSearch && shortfall(result, requirement)
    return missed ? `accepted by the baseline: ${missed}` : []
  })
}

export function baselineLines(result: Result): string[] {
  if (!result.baseline) return []
  const lines = differences(result.baseline)
  return [
    ...(lines.length > 0 ? lines : ['no change']).map((line) => `against the baseline: ${line}`),
    ...excusedLines(result),
  ]
}

/** The same for several results in one table, leaving out those that have not changed. */
export function changedLines(results: readonly Result[]): string[] {
  return results.flatMap((result) =>
    result.baseline
      ? differences(result.baseline).map((line) => `${suiteLabel(result)} against the baseline: ${line}`)
      : [],
  )
}
