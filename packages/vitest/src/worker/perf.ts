import { UsageError } from '@nil-bench/base'
import { inject } from 'vitest'
import { registerCases } from './register.ts'
import { subjectOfFile } from './subject.ts'

/** Registers the outage and each rate of load, for the configured adapter, in the current `describe`. */
export function perfCases(): Promise<void> {
  return registerCases('perf', 'adapter', async (settings) => {
    if (!inject('nilBench')?.isAlone) {
      throw new UsageError(
        'anything that runs beside it would be in its figures. Run `vitest run --project perf` by itself, without shards.',
      )
    }
    const { perfSuiteFor } = await import('../subject/perf.ts')
    return [await perfSuiteFor(settings, subjectOfFile)]
  })
}
