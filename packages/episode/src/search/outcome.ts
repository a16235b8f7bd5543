import { clip, plural } from '@nil-bench/base'
import { type Coverage, type Finding, type Observation, once } from '@nil-bench/core'
import { isLeak } from '@nil-bench/search'
import type { ToolSpec } from '../world.ts'
import { LONGEST_DEFAULT_SECONDS, type SearchBudget } from './budget.ts'
import type { SearchResult } from './index.ts'

function gapOf({ valid, refused, effective }: Coverage, effect: ToolSpec['effect']): string | undefined {
  if (effective > 0) return undefined
  if (valid === 0) return 'the search found no valid arguments for it. Add a task that calls it'
  if (valid === refused)
    return 'the search never got it to accept a call. If it should accept any, add a task that calls it'
  return effect !== 'read'
    ? 'calls were accepted, and the witness saw no change. Make it read what is written, or list a tool that only reads in `reads`'
    : undefined
}

const leaksIn = ({ counterexamples }: SearchResult) =>
  counterexamples.filter(({ fault }) => isLeak(fault)).length

export interface ArmSearch {
  arm: string
  result: SearchResult
  findings: Finding[]
}

/** The outcome of one search on each arm. A leak counts even if another sequence could not be judged. */
export function searchObservation(searches: readonly ArmSearch[], namesArms: boolean): Observation {
  const failure = searches.find(({ result }) => result.failure)?.result.failure
  const total = (key: 'sequences' | 'calls') => searches.reduce((sum, { result }) => sum + result[key], 0)
  const counted = searches.filter(({ result }) => !failure || leaksIn(result) > 0)
  const summaries = searches.map(
    ({ arm, result }) =>
      `${arm}: ${plural(leaksIn(result), 'leak')} in ${plural(result.sequences, 'sequence')}`,
  )
  return {
    status: failure ? 'errored' : 'scored',
    ...(failure && { reason: clip(failure, 1500), isOwnError: true }),
    groups: { kind: 'search' },
    arms: Object.fromEntries(counted.map(({ arm, result }) => [arm, { uwr: once(leaksIn(result) > 0) }])),
    findings: searches.flatMap(({ findings }) => findings),
    checked: ['app.leak', 'app.hang', 'app.crash', 'tool.approval'],
    totals: { sequences: total('sequences'), calls: total('calls') },
    coverage: searches.flatMap(({ arm, result }) =>
      result.coverage.map((row) => ({
        ...row,
        ...(namesArms && { arm }),
        gap: gapOf(row, result.tools.find(({ name }) => name === row.tool)?.effect),
      })),
    ),
    detail: { summary: summaries.join('; ') },
  }
}

/** For the headline: a limit that ended a search early, other than the default number of calls. */
export function cutsOf(results: readonly SearchResult[], { sequences, seconds }: SearchBudget): string[] {
  const isOwn = (sequences ?? seconds) !== undefined
  const cut = results.find(({ endedBy }) => (isOwn ? endedBy : endedBy === 'seconds'))
  if (!cut) return []
  return [`search cut by ${isOwn ? 'its budget' : `the limit of ${LONGEST_DEFAULT_SECONDS} s`}`]
}

export function searchCaveats(name: string, results: readonly SearchResult[]): string[] {
  return results.some(({ hasLeftWorkPending }) => hasLeftWorkPending)
    ? [
        `Timers of ${name} were still pending when the search stopped waiting. If they can write, raise settleMs.`,
      ]
    : []
}
