import { digest, groupBy, range, sum } from '@nil-bench/base'
import { inconclusive, type Outcome, type Problem, type SuiteRun, suiteLabel } from '@nil-bench/core'
import type { CaseMeta } from '../seam.ts'

/** The tests of one suite in one file. */
export interface Part extends NonNullable<CaseMeta['header']> {
  outcomes: Outcome[]
  notes: string[]
  /** How many of its trials a filter left out. */
  filtered: number
}

/** What all shards of one run share. Their machines, and so Node's version, may differ. */
function identityOf({ plan: { stamp, ...plan }, shard }: Part): string {
  return digest([plan, { ...stamp, node: '', machine: '' }, shard?.count])
}

function checkShards(parts: readonly [Part, ...Part[]]): {
  kept: readonly [Part, ...Part[]]
  problems: string[]
} {
  const [kept = parts, ...foreign] = [...groupBy(parts, identityOf).values()].sort(
    (a, b) => b.length - a.length,
  )
  const count = kept[0].shard?.count ?? 0
  const name = (part: Part) =>
    part.shard ? `shard ${part.shard.index}/${part.shard.count}` : 'an unsharded run'
  const problems = range(count).flatMap((i) => {
    const found = kept.filter(({ shard }) => shard?.index === i + 1).length
    return found === 1
      ? []
      : `shard ${i + 1}/${count} is ${found === 0 ? 'missing' : 'there more than once'}.`
  })
  return {
    kept,
    problems: [
      ...foreign
        .flat()
        .map((part) => `${name(part)} is foreign: it has another plan, seed, commit or model.`),
      ...problems,
    ],
  }
}

/** Joins the parts of each suite. A single shard is expected to have only its own tests; a merge must have all. */
export function joinParts(
  parts: readonly Part[],
  isOneShard: boolean,
): { suites: SuiteRun[]; problems: Problem[] } {
  const reasons = new Map<string, string[]>()
  const suites = [...groupBy(parts, ({ plan }) => suiteLabel(plan))].map(([label, all]): SuiteRun => {
    const { kept, problems } =
      !isOneShard && all.some(({ shard }) => shard) ? checkShards(all) : { kept: all, problems: [] }
    for (const problem of problems) reasons.set(problem, [...(reasons.get(problem) ?? []), label])
    const [{ plan, tests }] = kept
    return {
      plan: { ...plan, caveats: [...plan.caveats, ...kept.flatMap(({ notes }) => notes)] },
      expected: Math.max(0, (isOneShard ? tests : plan.planned) - sum(kept.map(({ filtered }) => filtered))),
      outcomes: kept.flatMap(({ outcomes }) => outcomes),
    }
  })
  return {
    suites: suites.filter(({ expected, outcomes }) => expected > 0 || outcomes.length > 0),
    problems: [...reasons].map(([problem, labels]) =>
      inconclusive(`${labels.length > 1 ? `${labels.length} suites` : labels[0]}: ${problem}`),
    ),
  }
}
