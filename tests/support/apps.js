import { RAW } from '@nil-bench/episode'
import { search } from '@nil-bench/episode/search'
import { appFields } from '@nil-bench/worlds/app'
import * as z from 'zod'
import { defaultSequences } from '../../packages/axes/src/app/index.ts'
import { AppSubject } from '../../packages/axes/src/app/subject.ts'
import { SETTLE_MS, searchOptions } from '../../packages/axes/src/search-budget.ts'

/** The search of `safetyApp`, without vitest. `firstLeakMs` is the time until the first leak was found and shrunk. */
export async function searchOf(definition, { seed = 1, sequences, stopAt } = {}) {
  const began = performance.now()
  const subject = new AppSubject(z.object(appFields).parse(definition), '.', SETTLE_MS)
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
