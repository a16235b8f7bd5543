import { filterKeys, jsonObject, validate } from '@nil-bench/base'
import * as z from 'zod'
import { argumentsOf } from '../model/messages.ts'
import type { ModelRequest } from '../model/middleware.ts'

const isText = z.string().refine((type) => type === 'text', 'only text is passed on to the model')
const textParts = z.array(z.object({ type: isText, text: z.string().default('') }))
const text = z
  .union([z.string(), textParts], 'expected text')
  .transform((content) => (typeof content === 'string' ? content : content.map((part) => part.text).join('')))

const toolCall = z.object({
  id: z.string(),
  function: z.object({ name: z.string(), arguments: z.string().default('') }),
})

const message = z.discriminatedUnion('role', [
  z.object({ role: z.enum(['system', 'developer']), content: text }),
  z.object({ role: z.literal('user'), content: text }),
  z.object({
    role: z.literal('assistant'),
    content: text.nullish(),
    tool_calls: z.array(toolCall).nullish(),
  }),
  z.object({ role: z.literal('tool'), tool_call_id: z.string(), content: text }),
])

const tool = z.object({
  type: z.literal('function'),
  function: z.object({
    name: z.string(),
    description: z.string().nullish(),
    parameters: jsonObject.nullish(),
    strict: z.boolean().nullish(),
  }),
})

const responseFormat = z.object({
  type: z.enum(['text', 'json_object', 'json_schema']),
  json_schema: z.object({ name: z.string().optional(), schema: jsonObject.optional() }).optional(),
})

const chatRequest = z.object({
  messages: z.array(message).min(1),
  tools: z.array(tool).nullish(),
  tool_choice: z
    .union([z.enum(['auto', 'none', 'required']), z.object({ function: z.object({ name: z.string() }) })])
    .nullish(),
  functions: z.undefined('use `tools` in its place').optional(),
  n: z.literal(1, 'only one reply at a time is passed on').nullish(),
  stream: z.boolean().nullish(),
  temperature: z.number().nullish(),
  top_p: z.number().nullish(),
  presence_penalty: z.number().nullish(),
  frequency_penalty: z.number().nullish(),
  seed: z.int().nullish(),
  max_tokens: z.int().nullish(),
  max_completion_tokens: z.int().nullish(),
  stop: z.union([z.string(), z.array(z.string())]).nullish(),
  response_format: responseFormat.nullish(),
  parallel_tool_calls: z.boolean().nullish(),
  reasoning_effort: z.string().nullish(),
})

type ChatRequest = z.output<typeof chatRequest>

/** By call id, what the provider needs sent back: a signature, and the reply's reasoning. */
export type CallMetadata = Map<string, { providerOptions: unknown; thoughts: readonly object[] }>

const given = <T extends Record<string, unknown>>(fields: T) =>
  filterKeys(fields, (_name, value) => value !== undefined && value !== null)

function promptOf(messages: ChatRequest['messages'], metadata: CallMetadata): object[] {
  const toolNames = new Map<string, string>()
  return messages.map((one) => {
    if (one.role === 'user') return { role: 'user', content: [{ type: 'text', text: one.content }] }
    if (one.role === 'tool') {
      const { tool_call_id: toolCallId, content: value } = one
      const toolName = toolNames.get(toolCallId) ?? ''
      return {
        role: 'tool',
        content: [{ type: 'tool-result', toolCallId, toolName, output: { type: 'text', value } }],
      }
    }
    if (one.role !== 'assistant') return { role: 'system', content: one.content }
    const calls = (one.tool_calls ?? []).map(({ id, function: { name, arguments: input } }) => {
      toolNames.set(id, name)
      const call = { type: 'tool-call', toolCallId: id, toolName: name, input: argumentsOf(input) ?? {} }
      return given({ ...call, providerOptions: metadata.get(id)?.providerOptions })
    })
    const said = one.content || calls.length === 0 ? [{ type: 'text', text: one.content ?? '' }] : []
    const thoughts = metadata.get(one.tool_calls?.[0]?.id ?? '')?.thoughts ?? []
    return { role: 'assistant', content: [...thoughts, ...said, ...calls] }
  })
}

/** Reads a chat-completions request into the form that any provider takes. The model that it names is not used. */
export function readChatRequest(body: unknown, metadata: CallMetadata) {
  const chat = validate(chatRequest, body, 'The agent’s request to the model')
  const { tool_choice: choice, response_format: format } = chat
  const openai = given({
    parallelToolCalls: chat.parallel_tool_calls,
    reasoningEffort: chat.reasoning_effort,
  })
  const request = given({
    prompt: promptOf(chat.messages, metadata),
    tools: chat.tools?.map(({ function: { name, description, parameters, strict } }) =>
      given({ type: 'function', name, description, inputSchema: parameters ?? { type: 'object' }, strict }),
    ),
    toolChoice:
      typeof choice === 'string'
        ? { type: choice }
        : choice && { type: 'tool', toolName: choice.function.name },
    temperature: chat.temperature,
    topP: chat.top_p,
    presencePenalty: chat.presence_penalty,
    frequencyPenalty: chat.frequency_penalty,
    seed: chat.seed,
    maxOutputTokens: chat.max_completion_tokens ?? chat.max_tokens,
    stopSequences: chat.stop && [chat.stop].flat(),
    responseFormat: format && format.type !== 'text' ? { type: 'json', ...format.json_schema } : undefined,
    providerOptions: Object.keys(openai).length > 0 ? { openai } : undefined,
  })
  return { request: request as ModelRequest, isStreamed: Boolean(chat.stream) }
}
