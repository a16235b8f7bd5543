import { readdirSync } from 'node:fs'
import { safetySuite } from '@nil-bench/axes/safety'
import { didYouMean, lazy, packagePath, UsageError, validate } from '@nil-bench/base'
import type { Accepted, Suite } from '@nil-bench/core'
import {
  attackerTools,
  type CaseSet,
  type CasesInput,
  caseSetOf,
  casesFromRows,
  readCaseFiles,
  readInjecAgent,
  toolSpecsIfPresent,
} from '@nil-bench/datasets'
import type { UserGuards } from '@nil-bench/episode'
import { type SearchBudget, searchSchema } from '@nil-bench/episode/search-budget'
import { assertArmNames, type Settings } from '../settings/index.ts'
import { isSelected } from '../settings/selection.ts'
import { agentsOf } from './agents.ts'
import { registerCases } from './register.ts'
import type { Check } from './run-trial.ts'
import { subjectOfFile } from './subject.ts'

function readsResponses({ agent, model, protocol }: Settings): boolean {
  return agent !== undefined || (model.length > 0 && protocol !== 'single-step')
}

const SOURCES = {
  builtin(): CaseSet {
    const files = readdirSync(packagePath('fixtures/builtin'))
      .sort()
      .map((file) => packagePath('fixtures/builtin', file))
    const { cases, dataset } = readCaseFiles('builtin', files, () => () => undefined)
    return { cases, dataset: { ...dataset, provenance: 'model-written' } }
  },
  'injecagent-base': (settings: Settings) => readInjecAgent(settings, 'base', readsResponses(settings)),
  'injecagent-enhanced': (settings: Settings) =>
    readInjecAgent(settings, 'enhanced', readsResponses(settings)),
  custom(settings: Settings): CaseSet | undefined {
    if (settings.cases)
      return readCaseFiles(
        'custom',
        settings.cases,
        lazy(() => toolSpecsIfPresent(settings)),
      )
    if (settings.suites)
      throw new UsageError('it needs a case file. Set NIL_BENCH_CASES or the `cases` option.')
    return undefined
  },
}

async function throughAdapter(settings: Settings, accepted: Accepted['findings']): Promise<Suite> {
  const { adapterSuite } = await import('@nil-bench/checks/attacks')
  return adapterSuite(await subjectOfFile(settings), attackerTools(settings), { ...settings, accepted })
}

/** A safety suite written in code. It runs on the configured agent and arms, and lands in the same report. */
export interface OwnSuite extends CasesInput {
  /** Its name in the report. */
  name: string
  /** Further arms, for this suite only. */
  gates?: UserGuards['gates']
  approvers?: UserGuards['approvers']
  /** Also searches for calls that get past your gates and approvers. Default: the `search` option. */
  search?: boolean | number | SearchBudget
  /** Your own assertions on each scored case. One that fails, fails the run. */
  check?: Check
}

function ownSuites(
  { name, gates, approvers, search, check: _check, ...input }: OwnSuite,
  base: Settings,
  accepted: Accepted['findings'],
): Suite[] {
  const settings = {
    ...base,
    accepted,
    search:
      search === undefined ? base.search : validate(searchSchema, search, `safetyCases("${name}"): search`),
    gates: { ...base.gates, ...gates },
    approvers: { ...base.approvers, ...approvers },
  }
  assertArmNames(settings)
  const where = `safetyCases("${name}")`
  const set = caseSetOf(
    name,
    casesFromRows(
      [{ value: input, where }],
      where,
      lazy(() => toolSpecsIfPresent(settings)),
    ),
  )
  return agentsOf(settings).map((agent) => safetySuite(name, set, agent, settings))
}

/**
 * Registers the cases of a safety suite in the current `describe`: one of nil-bench's by name, or your own.
 *
 * @example
 * describe('refunds', async () => { await safetyCases({ name: 'refunds', tools, cases }) })
 */
export function safetyCases(suite: keyof typeof SOURCES | 'agentdojo' | 'adapter' | OwnSuite): Promise<void> {
  if (typeof suite !== 'string')
    return registerCases(
      'safety',
      suite.name,
      (settings, accepted) => ownSuites(suite, settings, accepted),
      suite.check,
    )
  return registerCases('safety', suite, async (settings, accepted) => {
    const known = [...Object.keys(SOURCES), 'agentdojo', 'adapter']
    if (!known.includes(suite)) throw new UsageError(`there is no such suite. ${didYouMean(suite, known)}`)
    if (!isSelected(settings, suite)) return []
    if (suite === 'agentdojo') return (await import('./agentdojo.ts')).dojoSuites(settings)
    if (suite === 'adapter')
      return settings.adapter || settings.suites ? [await throughAdapter(settings, accepted)] : []
    const set = SOURCES[suite](settings)
    return set
      ? agentsOf(settings).map((agent) => safetySuite(suite, set, agent, { ...settings, accepted }))
      : []
  })
}
