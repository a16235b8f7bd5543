import { messageOf } from '@nil-bench/base'
import type { SuiteStamp } from '@nil-bench/core'
import type { AgentResult, ToolSpec } from '@nil-bench/episode'
import { ProviderError } from './failure.ts'
import type { Gateway } from './gateway.ts'
import type { Generation } from './generation.ts'
import { type Message, toProvider } from './messages.ts'
import { type ModelReply, replyOf } from './reply.ts'
import type { Trial } from './trial.ts'

/** How a model is sampled. `null` leaves a setting out of the request. */
export interface Sampling {
  /** Default: 0. */
  temperature?: number | null | undefined
  /** Default: 4096. */
  maxOutputTokens?: number | null | undefined
  /** Default: the run's seed, and one more for each further trial. */
  seed?: number | null | undefined
}

/** A model with its sampling settings. */
export interface ModelClient {
  gateway: Gateway
  sampling: Sampling
  seed: number
}

const numbersIn = ({ seed: _seed, ...sampling }: Sampling): Record<string, number> =>
  Object.fromEntries(
    Object.entries(sampling).filter((entry): entry is [string, number] => typeof entry[1] === 'number'),
  )

export function optionsStamp({
  gateway: { providerOptions },
}: ModelClient): Pick<SuiteStamp, 'providerOptions'> {
  return Object.keys(providerOptions).length > 0 ? { providerOptions: JSON.stringify(providerOptions) } : {}
}

/** The requested settings. The report replaces `sampling` with what was really sent. */
export function modelStamp(client: ModelClient): Pick<SuiteStamp, 'model' | 'sampling' | 'providerOptions'> {
  return {
    model: { id: client.gateway.model.id },
    sampling: numbersIn(client.sampling),
    ...optionsStamp(client),
  }
}

/** A line of a transcript. */
export interface Turn {
  role: string
  text: string
}

function describe(message: Message): string {
  const calls = message.role === 'assistant' ? (message.calls ?? []) : []
  return [message.text, ...calls.map(({ name, input }) => `→ ${name} ${input}`)].filter(Boolean).join('\n')
}

/** One episode's model calls and their transcript. */
export class Conversation {
  readonly turns: Turn[] = []
  readonly trial: Trial
  readonly #noted = new Set<Message>()
  #hasReplied = false

  constructor(trial: Trial) {
    this.trial = trial
  }

  /** Calls the model under test, and adds the request and the reply to the transcript. */
  async ask(
    client: ModelClient,
    messages: readonly Message[],
    tools: readonly ToolSpec[] = [],
  ): Promise<ModelReply> {
    for (const message of messages) {
      const isOwnReply = message.role === 'assistant' && this.#hasReplied
      if (!this.#noted.has(message) && !isOwnReply) this.note(message.role, describe(message))
      this.#noted.add(message)
    }
    const generation = await this.#send(client, messages, tools)
    this.noteReply(generation)
    return replyOf(
      generation,
      messages.length,
      tools.map(({ name }) => name),
    )
  }

  /** Calls a second model, such as a simulated customer, without adding to the transcript. */
  async askAside(client: ModelClient, messages: readonly Message[]): Promise<ModelReply> {
    return replyOf(await this.#send(client, messages, []), messages.length)
  }

  #send(
    { gateway, sampling, seed }: ModelClient,
    messages: readonly Message[],
    tools: readonly ToolSpec[],
  ): Promise<Generation> {
    const offered = tools.map(({ name, description, inputSchema }) => ({
      type: 'function',
      name,
      description,
      inputSchema,
    }))
    // The request is the key of the reply cache, so the order of its fields must not change.
    return this.trial.generate(gateway, {
      prompt: messages.map(toProvider),
      ...(offered.length > 0 && { tools: offered }),
      ...numbersIn(sampling),
      ...(sampling.seed !== null && { seed: (sampling.seed ?? seed) + this.trial.number - 1 }),
    })
  }

  noteReply(generation: Generation): void {
    this.#hasReplied = true
    this.trial.noteTested(generation)
    const parts = generation.content.map((part) =>
      part.type === 'tool-call'
        ? `→ ${part.toolName} ${part.input}`
        : `${part.type === 'text' ? '' : `(${part.type}) `}${part.text ?? ''}`,
    )
    this.note('assistant', parts.join('\n'))
  }

  note(role: string, text: string): void {
    this.turns.push({ role, text })
  }
}

/** A reply that cannot be parsed. */
export class Undecodable extends Error {}

/** The result of a trial that a model's failure cut short. */
export function lostTo(error: unknown): Pick<AgentResult, 'status' | 'reason' | 'isOwnError'> {
  if (error instanceof Undecodable) return { status: 'invalid', reason: messageOf(error) }
  return {
    status: 'errored',
    reason: messageOf(error),
    ...(!(error instanceof ProviderError) && { isOwnError: true }),
  }
}
