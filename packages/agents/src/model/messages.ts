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

/** Why a reply ended, in any version of the provider specification. */
export function finishOf({ finishReason }: Pick<Generation, 'finishReason'>): unknown {
  return isObject(finishReason) ? finishReason.unified : finishReason
}

export function replyOf(generation: Generation, turn: number): ModelReply {
  const { content } = generation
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
    wasCutOff: finishOf(generation) === 'length',
  }
}

/** How models write a call, which a server without the right parser passes on as text. */
const CALL_AS_TEXT =
  /<tool_call>|<function=|\[TOOL_CALLS\]|<\|python_tag\|>|^(```\w*)?[\s[]*\{\s*"name":\s*"[^"]*",\s*"(arguments|parameters)":/

/** A reply to a request that offered tools, with the further ways in which that can be unreadable. */
export function asToolReply(reply: ModelReply): ModelReply {
  const { text, calls, problem, wasCutOff } = reply
  if (calls.some(({ input }) => !argumentsOf(input)))
    return { ...reply, problem: 'the arguments of a call are not a JSON object' }
  if (calls.length > 0 || problem) return reply
  if (wasCutOff) return { ...reply, problem: 'the reply was cut off before it could call a tool' }
  return CALL_AS_TEXT.test(text)
    ? { ...reply, problem: 'the reply holds a tool call as text, which the server did not parse' }
    : reply
}

export function toolResults(calls: readonly ToolCall[], replies: readonly Reply[]): Message[] {
  return replies.flatMap((reply, i) => {
    const call = calls[i]
    return call ? { role: 'tool', call, text: textOf(reply) } : []
  })
}
