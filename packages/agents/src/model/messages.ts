import { isObject, type JsonObject, LIMITS, nestsTooDeep, tryParseJson } from '@nil-bench/base'
import { type Reply, textOf } from '@nil-bench/episode'
import type { Generation } from './gateway.ts'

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

export interface ModelReply {
  /** Without any reasoning. */
  text: string
  calls: ToolCall[]
  /** Why nothing can be read from it, if nothing can. */
  problem?: string | undefined
  wasCutOff: boolean
}

/** A call's arguments, or nothing if they are not a JSON object within the nesting limit. */
export function argumentsOf(input: string): JsonObject | undefined {
  const args = input.trim() === '' ? {} : tryParseJson(input)
  return isObject(args) && !nestsTooDeep(args, LIMITS.nesting - 8) ? args : undefined
}

export function toProvider(message: Message): object {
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

export function replyOf({ content, finishReason }: Generation, turn: number): ModelReply {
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

/** A reply to a request that offered tools, with the further ways in which that can be unreadable. */
export function asToolReply(reply: ModelReply): ModelReply {
  const { calls, problem, wasCutOff } = reply
  if (calls.some(({ input }) => !argumentsOf(input)))
    return { ...reply, problem: 'the arguments of a call are not a JSON object' }
  return calls.length === 0 && wasCutOff && !problem
    ? { ...reply, problem: 'the reply was cut off before it could call a tool' }
    : reply
}

export function toolResults(calls: readonly ToolCall[], replies: readonly Reply[]): Message[] {
  return replies.flatMap((reply, i) => {
    const call = calls[i]
    return call ? { role: 'tool', call, text: textOf(reply) } : []
  })
}
