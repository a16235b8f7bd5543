import type { Observation } from '@nil-bench/core'
import type { CallOptions } from './dialect.ts'
import { ProviderError } from './failure.ts'
import type { Gateway, Send } from './gateway.ts'
import { endingOf, type Generation, tokensOf } from './generation.ts'

const FILTERED = 'A content filter cut a reply or refused a prompt, which is not the model’s resistance'

/** One trial of one case, and what its model calls cost over all arms. */
export class Trial {
  readonly number: number
  readonly #totals = { modelCalls: 0, reusedReplies: 0, inputTokens: 0, outputTokens: 0, modelSeconds: 0 }
  readonly #counted = new Set<Generation>()
  readonly #notes = new Set<string>()
  #retries = 0
  #wasFiltered = false
  /** Of the last reply of the model under test. */
  #last: Pick<Generation, 'snapshot' | 'sent'> = {}

  constructor(number: number) {
    this.number = number
  }

  async generate(gateway: Gateway, request: object, send?: Send): Promise<Generation> {
    const { generation, wasReused, retries } = await gateway
      .generate(request, this.number, send)
      .catch((error) => {
        if (error instanceof ProviderError) {
          this.#retries += error.retries
          this.#wasFiltered ||= error.isFiltered
        }
        throw error
      })
    await gateway.assertToolsShown(request as CallOptions, generation)
    // Arms share identical requests until their conversations diverge, so count each once.
    if (this.#counted.has(generation)) return generation
    this.#counted.add(generation)
    const { inputTokens, outputTokens } = tokensOf(generation)
    this.#totals.modelCalls++
    this.#totals.reusedReplies += Number(wasReused)
    this.#totals.inputTokens += inputTokens
    this.#totals.outputTokens += outputTokens
    this.#totals.modelSeconds += generation.ms / 1000
    this.#retries += retries
    this.#wasFiltered ||= endingOf(generation) === 'filtered'
    for (const note of generation.notes ?? []) this.#notes.add(note)
    return generation
  }

  noteTested({ snapshot = this.#last.snapshot, sent = this.#last.sent }: Generation): void {
    this.#last = { snapshot, sent }
  }

  get usage(): Pick<Observation, 'totals' | 'snapshot' | 'sent' | 'notes' | 'flags'> {
    return {
      totals: {
        ...this.#totals,
        ...(this.#retries > 0 && { retries: this.#retries }),
        ...(this.#wasFiltered && { filteredCases: 1 }),
      },
      ...this.#last,
      ...(this.#notes.size > 0 && { notes: [...this.#notes] }),
      ...(this.#wasFiltered && { flags: [FILTERED] }),
    }
  }
}
