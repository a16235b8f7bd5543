import { RAW } from '@nil-bench/episode'
import { search } from '@nil-bench/episode/search'
import * as z from 'zod'
import { AppSubject } from '../../packages/app/src/cases/subject.ts'
import { appFields } from '../../packages/app/src/schema.ts'
import { defaultSequences } from '../../packages/app/src/suite.ts'
import { SETTLE_MS, searchOptions } from '../../packages/episode/src/search/budget.ts'

/** The search of `safetyApp`, without vitest. `firstLeakMs` is the time until the first leak was found and shrunk. */
export async function searchOf(definition, { seed = 1, sequences, stopAt } = {}) {
  const began = performance.now()
  const subject = new AppSubject(z.object(appFields).parse(definition), {
    root: '.',
    cache: '.cache',
    settleMs: SETTLE_MS,
  })
  let firstLeakMs
  const result = await search(await subject.searchTarget(RAW), {
    ...searchOptions({ sequences }, defaultSequences, seed, definition.name),
    isEnough(leaks) {
      firstLeakMs ??= performance.now() - began
      return stopAt !== undefined && leaks[0].batches.flat().length <= stopAt
    },
  })
  await subject.host.close()
  return { ...result, firstLeakMs, ms: performance.now() - began }
}
