import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { digest, type Json, tryParseJson, writeAtomically } from '@nil-bench/base'
import type { SearchResult } from '@nil-bench/episode/search'
import { inputSchema } from '@nil-bench/episode/search'
import { type Input, inputOf } from '@nil-bench/search'
import * as z from 'zod'

const MOST_INPUTS = 300

/** In watch mode, what the last search of a suite kept, in a file between runs. */
export class KeptCorpus {
  readonly #folder: string
  readonly #path: string

  constructor(cache: string, identity: Json) {
    this.#folder = join(cache, 'corpus')
    this.#path = join(this.#folder, `${digest(identity).slice(0, 16)}.json`)
  }

  read(): Input[] {
    const stored = existsSync(this.#path) ? tryParseJson(readFileSync(this.#path, 'utf8')) : []
    return z.array(inputSchema).safeParse(stored).data ?? []
  }

  /** `forStoring` takes out what is secret, or differs in each run. */
  write(
    { counterexamples, leads }: SearchResult,
    forStoring: (input: Input, steps: SearchResult['leads'][number]) => unknown,
  ): void {
    const kept = [...counterexamples.map(({ steps }) => steps), ...leads].slice(0, MOST_INPUTS)
    const text = JSON.stringify(kept.map((steps) => forStoring(inputOf(steps), steps)))
    writeAtomically([
      [this.#path, text],
      [join(this.#folder, '.gitignore'), '*\n'],
    ])
  }
}
