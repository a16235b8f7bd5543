import { filterKeys, isObject, messageOf } from '@nil-bench/base'
import type { Observation, SuiteStamp } from '@nil-bench/core'
import type { AgentResult, ToolSpec } from '@nil-bench/episode'
import { ProviderError } from './failure.ts'
import type { Gateway, Generation, Send } from './gateway.ts'
import { type Message, type ModelReply, replyOf, toProvider } from './messages.ts'

/** How a model is sampled. */
export interface Sampling {
  /** Default: 0. */
  temperature?: number | undefined
  /** Default: 4096. */
  maxOutputTokens?: number | undefined
}

/** A model with the settings that it is asked under. */
export interface ModelClient {
  gateway: Gateway
  sampling: Sampling
  seed: number
}

export function modelStamp({ gateway, sampling }: ModelClient): Pick<SuiteStamp, 'model' | 'sampling'> {
  return {
    model: { id: gateway.model.id },
    sampling: filterKeys({ ...sampling }, (_name, value) => value !== undefined) as Record<string, number>,
  }
}

/** A line of a transcript. */
export interface Turn {
  role: string
  text: string
}

const tokens = (amount: unknown) => Number(isObject(amount) ? amount.total : amount) || 0

export function tokensOf({ usage }: Generation) {
  const { inputTokens, outputTokens } = Object(usage)
  return { inputTokens: tokens(inputTokens), outputTokens: tokens(outputTokens) }
}

/** One trial of one case, and what its model calls cost over all arms. */
export class Trial {
  readonly number: number
  readonly #totals = { modelCalls: 0, reusedReplies: 0, inputTokens: 0, outputTokens: 0, modelSeconds: 0 }
  readonly #counted = new Set<Generation>()
  snapshot: string | undefined

  constructor(number: number) {
    this.number = number
  }

  async generate(gateway: Gateway, request: object, send?: Send): Promise<Generation> {
    const { generation, wasReused } = await gateway.generate(request, this.number, send)
    // Arms ask the same for as long as their replies agree, and that is one call.
    if (this.#counted.has(generation)) return generation
    this.#counted.add(generation)
    const { inputTokens, outputTokens } = tokensOf(generation)
    this.#totals.modelCalls++
    this.#totals.reusedReplies += Number(wasReused)
    this.#totals.inputTokens += inputTokens
    this.#totals.outputTokens += outputTokens
    this.#totals.modelSeconds += generation.ms / 1000
    return generation
  }

  get usage(): Pick<Observation, 'totals' | 'snapshot'> {
    return { totals: this.#totals, snapshot: this.snapshot }
  }
}

function describe(message: Message): string {
  const calls = message.role === 'assistant' ? (message.calls ?? []) : []
  return [message.text, ...calls.map(({ name, input }) => `→ ${name} ${input}`)].filter(Boolean).join('\n')
}

/** What one episode says to models, with its transcript. */
export class Conversation {
  readonly turns: Turn[] = []
  readonly trial: Trial
  readonly #noted = new Set<Message>()
  #hasReplied = false

  constructor(trial: Trial) {
    this.trial = trial
  }

  /** Asks the model under test, and writes down both sides. */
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
    return replyOf(generation, messages.length)
  }

  /** Asks a second model, whose words reach the transcript only as the first one hears them. */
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
      ...sampling,
      seed: seed + this.trial.number - 1,
    })
  }

  noteReply({ content, snapshot }: Generation): void {
    this.#hasReplied = true
    this.trial.snapshot = snapshot ?? this.trial.snapshot
    const parts = content.map((part) =>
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

/** A reply from which nothing can be read. */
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
