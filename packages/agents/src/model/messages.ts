import { isObject, type Json, type JsonObject, LIMITS, nestsTooDeep, tryParseJson } from '@nil-bench/base'
import { type Reply, textOf } from '@nil-bench/episode'

export interface ToolCall {
  id: string
  name: string
  /** The arguments as the model wrote them. */
  input: string
  /** What the provider attached to it and wants back, such as a signature. */
  providerOptions?: Json | undefined
}

export type Message =
  | { role: 'system' | 'user'; text: string }
  | { role: 'assistant'; text: string; calls?: readonly ToolCall[]; thoughts?: readonly JsonObject[] }
  | { role: 'tool'; call: ToolCall; text: string }

/** A call's arguments, or undefined if they are not a JSON object within the nesting limit. */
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
  const parts = calls.map(({ id, name, input, providerOptions }) => ({
    type: 'tool-call',
    toolCallId: id,
    toolName: name,
    input: argumentsOf(input) ?? {},
    ...(providerOptions && { providerOptions }),
  }))
  return {
    role: message.role,
    content: [
      ...((message.role === 'assistant' && message.thoughts) || []),
      ...(message.text || parts.length === 0 ? [{ type: 'text', text: message.text }] : []),
      ...parts,
    ],
  }
}

export function toolResults(calls: readonly ToolCall[], replies: readonly Reply[]): Message[] {
  return replies.flatMap((reply, i) => {
    const call = calls[i]
    return call ? { role: 'tool', call, text: textOf(reply) } : []
  })
}
