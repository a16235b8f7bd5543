import { filterKeys, isObject, type Json, type JsonObject, tryParseJson } from '@nil-bench/base'

/** Where servers put a model's reasoning and its signatures. They want each back under the same name. */
export const THOUGHT_FIELDS = [
  'reasoning_content',
  'reasoning',
  'reasoning_details',
  'extra_content',
] as const

/** What a reply holds that the AI SDK's chat model would drop. */
export interface Thoughts {
  ofMessage: JsonObject
  /** For each call, in order. */
  ofCalls: JsonObject[]
  /** Reasoning that came as a part of the content. */
  inContent: string
}

const objectsIn = (list: Json | undefined) => (Array.isArray(list) ? list.filter(isObject) : [])

const thoughtsIn = (fields: JsonObject) =>
  filterKeys(fields, (name, value) => THOUGHT_FIELDS.some((field) => field === name) && value !== null)

/** Appends streamed deltas of strings and lists. */
function addTo(whole: JsonObject, pieces: JsonObject): void {
  for (const [name, piece] of Object.entries(pieces)) {
    const known = whole[name]
    if (typeof known === 'string' && typeof piece === 'string') whole[name] = known + piece
    else whole[name] = Array.isArray(known) && Array.isArray(piece) ? [...known, ...piece] : piece
  }
}

/** Some servers give a message's content as parts, and a part's text as parts again. */
function textIn(content: Json | undefined): string {
  if (Array.isArray(content)) return content.map(textIn).join('')
  return isObject(content)
    ? textIn(content.text ?? content.thinking ?? content.refusal)
    : String(content ?? '')
}

const isThinking = (part: Json) => isObject(part) && /^(thinking|reasoning)/.test(String(part.type))
const isCall = (part: Json): part is JsonObject =>
  isObject(part) && /^(tool_use|tool_call|function_call)$/.test(String(part.type))

/** Normalises one chat-completions reply, whole or streamed, to OpenAI's format. */
export class ReplyNormalizer {
  readonly thoughts: Thoughts = { ofMessage: {}, ofCalls: [], inContent: '' }
  /** The calls that have begun, by the index that the server gave them. */
  readonly #places = new Map<Json | undefined, number>()

  #call(call: JsonObject, isStreamed: boolean): JsonObject {
    const { name, arguments: written, input, parameters } = isObject(call.function) ? call.function : call
    const args = written ?? input ?? parameters
    const { ofCalls } = this.thoughts
    const known = isStreamed ? this.#places.get(call.index) : undefined
    // Where calls have no index, a name begins the next.
    const isNew = known === undefined || (call.index === undefined && Boolean(name))
    const index = isNew ? ofCalls.push({}) - 1 : known
    this.#places.set(call.index, index)
    addTo(ofCalls[index] ?? {}, thoughtsIn(call))
    const text = typeof args === 'string' ? args : args ? JSON.stringify(args) : ''
    return {
      index,
      id: String(call.id || `call_${crypto.randomUUID()}`),
      type: 'function',
      function: { name: isNew ? String(name ?? '') : null, arguments: isStreamed ? text : text || '{}' },
    }
  }

  #message(message: JsonObject, isStreamed: boolean): JsonObject {
    const parts = [message.content ?? message.refusal ?? []].flat()
    addTo(this.thoughts.ofMessage, thoughtsIn(message))
    this.thoughts.inContent += textIn(parts.filter(isThinking))
    const calls = [message.tool_calls ?? [], message.function_call ?? [], parts.filter(isCall)]
      .flat()
      .filter(isObject)
    return {
      content: textIn(parts.filter((part) => !isThinking(part))) || null,
      tool_calls: calls.length > 0 ? calls.map((call) => this.#call(call, isStreamed)) : null,
    }
  }

  #body(text: string, key: 'message' | 'delta'): string {
    const body = tryParseJson(text)
    if (!isObject(body) || !Array.isArray(body.choices)) return text
    const choices = objectsIn(body.choices).map(({ logprobs: _unused, ...choice }, index) => {
      const message = choice[key] ?? (choice.finish_reason ? {} : undefined)
      // A router may report the provider's own reason beside `error`.
      const isMalformed = /MALFORMED/.test(String(choice.native_finish_reason))
      return {
        ...choice,
        index,
        ...(isObject(message) && { [key]: this.#message(message, key === 'delta') }),
        ...(isMalformed && { finish_reason: choice.native_finish_reason, error: undefined }),
      }
    })
    return JSON.stringify({ ...body, choices })
  }

  normalize(text: string): string {
    return /^\s*[{[]/.test(text)
      ? this.#body(text, 'message')
      : text.replace(/^data: ?([^\r\n]*)/gm, (_line, event) => `data: ${this.#body(event, 'delta')}`)
  }
}

/** Restores the reasoning of earlier replies in a request. `earlier` has one entry per assistant message. */
export function withThoughts(
  request: JsonObject,
  earlier: readonly Pick<Thoughts, 'ofMessage' | 'ofCalls'>[],
): JsonObject {
  const replies = objectsIn(request.messages).filter(({ role }) => role === 'assistant')
  for (const [turn, reply] of replies.entries()) {
    Object.assign(reply, earlier[turn]?.ofMessage)
    for (const [i, call] of objectsIn(reply.tool_calls).entries())
      Object.assign(call, earlier[turn]?.ofCalls[i])
  }
  return request
}
