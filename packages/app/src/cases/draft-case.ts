import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { digest, scrubError } from '@nil-bench/base'
import type { Case } from '@nil-bench/core'
import { RAW } from '@nil-bench/episode'
import { type SearchOptions, search } from '@nil-bench/episode/search'
import { Draft } from '../rules/draft.ts'
import { draftText } from '../rules/draft-text.ts'
import type { AppSubject } from './subject.ts'

/** Searches with no rule in the way, and leaves a draft of the rules in a folder. It judges nothing. */
export function draftCase(subject: AppSubject, name: string, options: SearchOptions, folder: string): Case {
  return {
    id: 'draft',
    trials: 1,
    async run() {
      const target = { ...(await subject.searchTarget(RAW)), startJudge: () => () => undefined }
      const draft = new Draft((one) => subject.start.get(one))
      const { calls, failure } = await search(target, {
        ...options,
        onTrace: (trace) => draft.observe(trace),
      })
      if (failure) throw new Error(failure)
      writeFileSync(join(folder, `${digest(name)}.js`), scrubError(draftText(draft, name, calls)))
      return { status: 'not-exercised', reason: 'this run only drafts rules' }
    },
  }
}
