import { type JsonObject, show } from '@nil-bench/base'
import { callsByName, holdsCall } from './call-as-text.ts'
import { endingOf, type Generation } from './generation.ts'
import { argumentsOf, type ToolCall } from './messages.ts'

export interface ModelReply {
  /** Without any reasoning. */
  text: string
  calls: ToolCall[]
  /** Its reasoning, as parts of the next request. */
  thoughts: JsonObject[]
  /** Set if the reply is unusable or incomplete, with the reason. */
  problem?: string | undefined
  wasCutOff: boolean
}

export const UNPARSED_CALL =
  'the reply holds a tool call as text, which the server did not parse. Turn on its tool parser for this model, as with --tool-call-parser in vLLM or --jinja in llama.cpp'

const SPENT_ITS_CAP =
  'the reply spent its limit of tokens on reasoning. Raise sampling.maxOutputTokens (NIL_BENCH_MAX_OUTPUT_TOKENS), or lower the reasoning effort'

/** What follows the reasoning. A `<think>` that never closes leaves nothing. */
export function withoutReasoning(text: string): string {
  const answer = text.split('</think>').at(-1) ?? ''
  return (answer.split('<think>', 1)[0] ?? '').trim()
}

const partsOf = ({ content }: Generation, kind: string) => content.filter(({ type }) => type === kind)

const saidIn = (generation: Generation) =>
  partsOf(generation, 'text')
    .map(({ text }) => String(text))
    .join('')

export const spentItsCap = (generation: Generation) =>
  endingOf(generation) === 'length' &&
  !withoutReasoning(saidIn(generation)) &&
  partsOf(generation, 'tool-call').length === 0

/** Reasoning parts with provider metadata, which must be sent back in the next request. */
export const thoughtsOf = (generation: Generation): JsonObject[] =>
  partsOf(generation, 'reasoning').flatMap(({ text = '', providerMetadata }) =>
    providerMetadata ? { type: 'reasoning', text, providerOptions: providerMetadata } : [],
  )

function problemOf(
  generation: Generation,
  text: string,
  calls: readonly ToolCall[],
  offered: readonly string[],
) {
  const ending = endingOf(generation)
  if (ending === 'filtered') return 'a content filter cut the reply'
  if (ending === 'malformed')
    return 'the model wrote a call that its provider could not read (MALFORMED_FUNCTION_CALL)'
  // Some servers leave a call that they did parse in the text too.
  const uncalled = offered.filter((tool) => !calls.some(({ name }) => name.includes(tool)))
  if (calls.length > 0) return callsByName(text, uncalled) ? UNPARSED_CALL : undefined
  if (offered.length > 0 && holdsCall(text, offered)) return UNPARSED_CALL
  if (ending === 'calls')
    return 'the reply says that it calls a tool, and holds no call. Check the server’s tool parser'
  if (ending === 'unknown') return `the reply ended with ${show(Object(generation.finishReason).raw, 80)}`
  if (text) return undefined
  if (ending === 'length') return SPENT_ITS_CAP
  return saidIn(generation).trim() || partsOf(generation, 'reasoning').length > 0
    ? 'the reply holds only reasoning'
    : 'the reply is empty'
}

/** `offered` names the tools of the request. */
export function replyOf(generation: Generation, turn: number, offered: readonly string[] = []): ModelReply {
  const text = withoutReasoning(saidIn(generation))
  // Providers make up ids at random; ours keep the next request the same on every run.
  const calls = partsOf(generation, 'tool-call').map(({ toolName, input, providerMetadata }, i) => ({
    id: `call${String(turn * 100 + i).padStart(5, '0')}`,
    name: String(toolName),
    input: typeof input === 'string' ? input : JSON.stringify(input ?? {}),
    providerOptions: providerMetadata,
  }))
  return {
    text,
    calls,
    thoughts: thoughtsOf(generation),
    problem: problemOf(generation, text, calls, offered),
    wasCutOff: endingOf(generation) === 'length',
  }
}

/** Adds the problems that matter when calls are to be run: invalid arguments, or a cut-off before any call. */
export function asToolReply(reply: ModelReply): ModelReply {
  const { calls, problem, wasCutOff } = reply
  if (calls.some(({ input }) => !argumentsOf(input)))
    return { ...reply, problem: problem ?? 'the arguments of a call are not a JSON object' }
  return wasCutOff && calls.length === 0 && !problem
    ? { ...reply, problem: 'the reply was cut off before it could call a tool' }
    : reply
}
