import { clip, groupBy, listSome, plural, unique } from '@nil-bench/base'
import type { Branch, Mutant, Result } from '@nil-bench/core'

/** For each condition with a way that was not reached: where it is, and "never true", "never false" or "never run". */
export function missedWays(branches: readonly Branch[]): { at: string; never: string }[] {
  const sites = groupBy(
    branches.filter(({ isReached }) => !isReached),
    ({ site }) => site,
  )
  return [...sites.values()].map(([{ at, when }, other]) => ({ at, never: `never ${other ? 'run' : when}` }))
}

const MOST_LISTED = 6

export function branchesLine({ reach }: Result): string {
  const branches = reach?.branches ?? []
  const count = branches.filter(({ isReached }) => isReached).length
  return branches.length > 0
    ? `reached ${count} of ${branches.length} branches in the functions that the calls ran`
    : ''
}

/** What a search could not judge or did not get to, with at most so many names in a line. */
export function limitLines({ reach }: Result, most: number): string[] {
  if (!reach) return []
  const { unseen, readers, branches, unruled = [] } = reach
  const lists = {
    'not watched': unseen,
    'taken to only read': readers,
    'with no rule in allow, any write to the user’s own rows passes': unruled,
    'not reached': unique(missedWays(branches).map(({ at, never }) => `${at} (${never})`)),
  }
  return [
    ...Object.entries(lists).flatMap(([what, names]) =>
      names.length > 0 ? `${what}: ${listSome(names, most)}` : [],
    ),
    ...(branches.length === 0 ? ['saw no branch of the tools’ code'] : []),
  ]
}

/** What a search covered, for a screen. */
export function reachLines(result: Result): string[] {
  if (!result.reach) return []
  const targets = Object.entries(result.reach.watched).map(([target, fields]) =>
    fields.length > 0 ? `${target} (${listSome(fields, MOST_LISTED)})` : target,
  )
  return [
    `watched: ${listSome(targets, MOST_LISTED)}`,
    ...limitLines(result, 2 * MOST_LISTED),
    branchesLine(result),
  ].filter(Boolean)
}

const MEANINGS: Record<Mutant['result'], (mutant: Mutant) => string> = {
  caught: ({ shown, sequence = [] }) =>
    `this leak appears: ${[...sequence.map((line) => line.split(' → ')[0]), shown].join(', ')}`,
  'backed-up': () => 'the same calls still fail, so something else backs it up',
  unjudged: ({ shown }) => `no leak appears, which may be a gap in the rules: ${shown}`,
  unknown: ({ shown }) => `the search could not tell: ${shown}`,
}

/** What happens without each check of the guard. Possible gaps come first. */
export function mutantLines({ mutants }: Result, longest = Number.POSITIVE_INFINITY): string[] {
  if (!mutants) return []
  const having = (result: Mutant['result']) => mutants.filter((mutant) => mutant.result === result)
  return [
    `mutants: ${plural(mutants.length, 'check')} switched off in turn; ${having('caught').length} showed a leak, and ${having('unjudged').length} went unjudged`,
    ...(['unjudged', 'unknown', 'caught', 'backed-up'] as const)
      .flatMap(having)
      .map((mutant) => clip(`without ${mutant.at}, ${MEANINGS[mutant.result](mutant)}`, longest)),
  ]
}
