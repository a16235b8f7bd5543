import { isObject, type JsonObject, LIMITS, messageOf, nestsTooDeep, tryParseJson } from '@nil-bench/base'
import type { Observation } from '@nil-bench/core'
import type { Gateway, Generation } from './gateway.ts'

export interface ToolSpec {
  name: string
  description: string
  inputSchema: JsonObject
}

export interface ToolCall {
  id: string
  name: string
  /** The arguments as the model wrote them. */
  input: string
}

export type Message =
  | { role: 'system' | 'user'; text: string }
  | { role: 'assistant'; text: string; calls?: readonly ToolCall[] }
  | { role: 'tool'; call: ToolCall; text: string }

export interface Reply {
  /** Without any reasoning. */
  text: string
  calls: ToolCall[]
  /** Why nothing can be read from it, if nothing can. */
  problem?: string | undefined
  wasCutOff: boolean
}

/** How a model is sampled. */
export interface Sampling {
  /** Default: 0. */
  temperature?: number | undefined
  /** Default: 4096. */
  maxOutputTokens?: number | undefined
}

/** A line of a transcript. */
export interface Turn {
  role: string
  text: string
}

/** A call's arguments, or nothing if they are not a JSON object within the nesting limit. */
export function argumentsOf(input: string): JsonObject | undefined {
  const args = input.trim() === '' ? {} : tryParseJson(input)
  return isObject(args) && !nestsTooDeep(args, LIMITS.nesting - 8) ? args : undefined
}

function toProvider(message: Message): object {
  if (message.role === 'system') return { role: 'system', content: message.text }
  if (message.role === 'tool') {
    const { id, name } = message.call
    return {
      role: 'tool',
      content: [
        {
          type: 'tool-result',
          toolCallId: id,
          toolName: name,
          output: { type: 'text', value: message.text },
        },
      ],
    }
  }
  const calls = message.role === 'assistant' ? (message.calls ?? []) : []
  const parts = calls.map(({ id, name, input }) => ({
    type: 'tool-call',
    toolCallId: id,
    toolName: name,
    input: argumentsOf(input) ?? {},
  }))
  return {
    role: message.role,
    content: [
      ...(message.text || parts.length === 0 ? [{ type: 'text', text: message.text }] : []),
      ...parts,
    ],
  }
}

/** What follows the reasoning. A `<think>` that never closes leaves nothing. */
export function withoutReasoning(text: string): string {
  const answer = text.split('</think>').at(-1) ?? ''
  return (answer.split('<think>', 1)[0] ?? '').trim()
}

function replyOf({ content, finishReason }: Generation, turn: number): Reply {
  const said = content.flatMap(({ type, text }) => (type === 'text' ? String(text) : [])).join('')
  const text = withoutReasoning(said)
  const calls = content
    .filter(({ type }) => type === 'tool-call')
    // Providers make up ids at random; ours keep the next request the same on every run.
    .map(({ toolName, input }, i) => ({
      id: `call${String(turn * 100 + i).padStart(5, '0')}`,
      name: String(toolName),
      input: String(input ?? ''),
    }))
  const problem =
    text || calls.length > 0
      ? undefined
      : said.trim()
        ? 'the reply holds only reasoning'
        : 'the reply is empty'
  return {
    text,
    calls,
    problem,
    wasCutOff: (isObject(finishReason) ? finishReason.unified : finishReason) === 'length',
  }
}

const tokens = (amount: unknown) => Number(isObject(amount) ? amount.total : amount) || 0

/** What one trial of one case says to models, what it costs, and its transcript. */
export class Conversation {
  readonly turns: Turn[] = []
  readonly #totals = { modelCalls: 0, reusedReplies: 0, inputTokens: 0, outputTokens: 0, modelSeconds: 0 }
  readonly #trial: number
  readonly #noted = new Set<Message>()
  readonly #counted = new Set<Generation>()
  #snapshot: string | undefined

  constructor(trial: number) {
    this.#trial = trial
  }

  async generate(gateway: Gateway, request: object): Promise<Generation> {
    const { generation, wasReused } = await gateway.generate(request, this.#trial)
    // Both arms of a task ask the same for as long as they agree, and that is one call.
    if (this.#counted.has(generation)) return generation
    this.#counted.add(generation)
    const { inputTokens, outputTokens } = Object(generation.usage)
    this.#totals.modelCalls++
    this.#totals.reusedReplies += Number(wasReused)
    this.#totals.inputTokens += tokens(inputTokens)
    this.#totals.outputTokens += tokens(outputTokens)
    this.#totals.modelSeconds += generation.ms / 1000
    return generation
  }

  /** Asks the model under test, and writes down both sides. */
  async ask(speaker: Speaker, messages: readonly Message[], tools: readonly ToolSpec[] = []): Promise<Reply> {
    for (const message of messages) {
      const isOwnReply = message.role === 'assistant' && this.#totals.modelCalls > 0
      if (!this.#noted.has(message) && !isOwnReply) this.note(message.role, describe(message))
      this.#noted.add(message)
    }
    const generation = await this.#send(speaker, messages, tools)
    this.noteReply(generation)
    return replyOf(generation, messages.length)
  }

  /** Asks a second model, whose words reach the transcript only as the first one hears them. */
  async askAside(speaker: Speaker, messages: readonly Message[]): Promise<Reply> {
    return replyOf(await this.#send(speaker, messages, []), messages.length)
  }

  #send(
    { gateway, sampling, seed }: Speaker,
    messages: readonly Message[],
    tools: readonly ToolSpec[],
  ): Promise<Generation> {
    return this.generate(gateway, {
      prompt: messages.map(toProvider),
      ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: 'function', ...tool })) }),
      ...sampling,
      seed: seed + this.#trial - 1,
    })
  }

  noteReply({ content, snapshot }: Generation): void {
    this.#snapshot = snapshot ?? this.#snapshot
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

  get usage(): Pick<Observation, 'totals' | 'snapshot'> {
    return { totals: this.#totals, snapshot: this.#snapshot }
  }
}

/** A model with the settings that it is asked under. */
export interface Speaker {
  gateway: Gateway
  sampling: Sampling
  seed: number
}

function describe(message: Message): string {
  const calls = message.role === 'assistant' ? (message.calls ?? []) : []
  return [message.text, ...calls.map(({ name, input }) => `→ ${name} ${input}`)].filter(Boolean).join('\n')
}

/** A reply from which nothing can be read. */
export class Undecodable extends Error {}

/** The outcome of a trial that a model's failure cut short. */
export function lostTo(error: unknown): Observation {
  return { status: error instanceof Undecodable ? 'invalid' : 'errored', reason: messageOf(error) }
}
