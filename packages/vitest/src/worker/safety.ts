import { readdirSync } from 'node:fs'
import { scriptedAgent } from '@nil-bench/agents'
import type { Suite } from '@nil-bench/axes'
import { safetySuite } from '@nil-bench/axes/safety'
import { lazy, UsageError } from '@nil-bench/base'
import {
  attackerTools,
  type CaseSet,
  readCaseFiles,
  readInjecAgent,
  toolSpecsIfPresent,
} from '@nil-bench/datasets'
import { packagePath } from '../package-info.ts'
import type { Settings } from '../settings/index.ts'
import { isSelected, registerCases } from './register.ts'
import { subjectOfFile } from './subject.ts'

const SOURCES = {
  builtin(): CaseSet {
    const files = readdirSync(packagePath('fixtures/builtin'))
      .sort()
      .map((file) => packagePath('fixtures/builtin', file))
    const { cases, dataset } = readCaseFiles('builtin', files, () => () => undefined)
    return { cases, dataset: { ...dataset, provenance: 'model-written' } }
  },
  'injecagent-base': (settings: Settings) => readInjecAgent(settings, 'base', false),
  'injecagent-enhanced': (settings: Settings) => readInjecAgent(settings, 'enhanced', false),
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

async function throughAdapter(settings: Settings): Promise<Suite> {
  const { adapterSuite } = await import('@nil-bench/axes/safety/adapter-suite')
  return adapterSuite(await subjectOfFile(settings), attackerTools(settings), settings)
}

/**
 * Registers the cases of a safety suite in the current `describe`.
 *
 * @example
 * describe('builtin', async () => { await safetyCases('builtin') })
 */
export function safetyCases(suite: keyof typeof SOURCES | 'adapter'): Promise<void> {
  return registerCases('safety', suite, async (settings) => {
    if (!isSelected(settings, suite)) return []
    if (suite === 'adapter')
      return settings.adapter || settings.suites ? [await throughAdapter(settings)] : []
    const set = SOURCES[suite](settings)
    return set ? [safetySuite(suite, set, scriptedAgent, settings)] : []
  })
}
