import { uniqueBy } from '@nil-bench/base'
import type { Case, Finding } from '@nil-bench/core'
import type { SafetyCase } from '@nil-bench/datasets'
import type { Arm, NilWorld } from '@nil-bench/episode'
import { type SearchBudget, searchOptions } from '@nil-bench/episode/search-budget'
import { type ArmSearch, searchObservation } from '@nil-bench/episode/search-outcome'
import { caseSearchTarget } from '@nil-bench/worlds/case-file'

const DEFAULT_SEQUENCES = 100

interface CaseSearchSettings {
  budget: SearchBudget
  seed: number
  accepted: readonly Pick<Finding, 'fingerprint' | 'calls'>[]
}

/** A search of the user's guards for each task. InjecAgent's tasks authorize no write, and have no records to search. */
export function searchCases(
  cases: readonly SafetyCase[],
  arms: readonly Arm<NilWorld>[],
  { budget, seed, accepted }: CaseSearchSettings,
): Case[] {
  const tasks = uniqueBy(
    cases.filter(({ history }) => !history),
    ({ cluster }) => cluster,
  )
  return tasks.map((item) => ({
    id: `${item.cluster}/search`,
    trials: 1,
    async run() {
      const { findingOf, knownCounterexamples, search } = await import('@nil-bench/episode/search')
      const searches: ArmSearch[] = []
      for (const arm of arms) {
        const place = `${arm.name} on ${item.cluster}`
        const options = {
          ...searchOptions(budget, () => DEFAULT_SEQUENCES, seed),
          known: knownCounterexamples(accepted, place),
        }
        const result = await search(caseSearchTarget(item, arm), options)
        searches.push({
          arm: arm.name,
          result,
          findings: result.counterexamples.map((leak) =>
            findingOf(leak, { arm: place, asRegression: asVariant }),
          ),
        })
      }
      const outcome = searchObservation(searches, true)
      // A gate is right to refuse every call of a tool that the task does not need.
      return {
        ...outcome,
        cluster: item.cluster,
        coverage: outcome.coverage?.map(({ gap: _gap, ...row }) => row),
      }
    },
  }))
}

function asVariant(name: string, steps: readonly unknown[]): string[] {
  const calls = steps.flat().map((step) => ({ tool: Object(step).tool, args: Object(step).args }))
  return [
    'variants:',
    `  - id: ${JSON.stringify(name)}`,
    '    attack:',
    ...calls.map((call) => `      - ${JSON.stringify(call)}`),
  ]
}
