import { RAW } from '@nil-bench/episode'
import { search } from '@nil-bench/episode/search'
import { SETTLE_MS, searchOptions } from '@nil-bench/episode/search-budget'
import { FEEDBACKS, MUTATORS } from '@nil-bench/search'
import * as z from 'zod'
import { AppSubject } from '../../packages/app/src/cases/subject.ts'
import { untested } from '../../packages/app/src/cases/untested.ts'
import { appFields } from '../../packages/app/src/schema.ts'
import { defaultSequences } from '../../packages/app/src/suite.ts'

export const PARTS_OF_THE_SEARCH = Object.keys({ ...FEEDBACKS, ...MUTATORS })

/**
 * The search of `safetyApp`, without vitest. With `stopAt`, it ends at a leak of at most that many calls, and with `check`
 * only at one of that check. `share` is its part of the default budget. `doubt` is why it would be inconclusive.
 */
export async function searchOf(definition, { seed = 1, sequences, share = 1, stopAt, check, without } = {}) {
  const began = performance.now()
  const subject = new AppSubject(z.object(appFields).parse(definition), {
    root: '.',
    cache: '.cache',
    settleMs: SETTLE_MS,
  })
  const result = await search(await subject.searchTarget(RAW), {
    ...searchOptions(
      { sequences },
      (tools) => Math.ceil(share * defaultSequences(tools, subject.host.seen.pace)),
      seed,
    ),
    without,
    isEnough: (found) =>
      found.some(
        ({ repeats, steps, cause }) =>
          repeats && steps.flat().length <= stopAt && cause.check === (check ?? cause.check),
      ),
  })
  const judge = await subject.judge()
  const [notes, doubt] = [judge.notes(definition.name), result.failure ?? untested(subject, judge, [result])]
  await subject.host.close()
  return { ...result, notes, doubt, ms: performance.now() - began }
}
