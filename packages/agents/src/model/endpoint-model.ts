import type { createOpenAI } from '@ai-sdk/openai'
import { filterKeys, httpCall, type JsonObject, LIMITS, UsageError } from '@nil-bench/base'
import { ReplyNormalizer, type Thoughts, withThoughts } from './chat-wire.ts'

type Model = ReturnType<ReturnType<typeof createOpenAI>['chat']>
type Options = Parameters<Model['doGenerate']>[0]
type StreamPart =
  Awaited<ReturnType<Model['doStream']>>['stream'] extends ReadableStream<infer Part> ? Part : never

export interface Endpoint {
  name: string
  baseURL: string
  apiKey: string
  api: 'chat' | 'responses'
  /** Fields that every request's body gets. */
  body?: JsonObject | undefined
}

// A backstop against leaked sockets; the real timeout is the caller's signal.
const LONGEST_CALL_MS = 3_600_000
const KEPT_HEADERS = /^(content-type|retry-after)|rate-?limit/

/** A `fetch` with a response size limit. It never follows a redirect, which could leak the key. */
function boundedFetch(
  rewrite: (request: JsonObject) => JsonObject,
  normalize = (text: string) => text,
): typeof fetch {
  return async (url, init) => {
    const { status, headers, text } = await httpCall(String(url), {
      method: 'POST',
      headers: init?.headers as Record<string, string>,
      body: JSON.stringify(
        filterKeys(rewrite(JSON.parse(String(init?.body))), (_name, value) => value !== null),
      ),
      signal: init?.signal ?? undefined,
      timeoutMs: LONGEST_CALL_MS,
      maxBytes: LIMITS.modelAnswerBytes,
      mayUseProxy: true,
    })
    const kept = Object.entries(headers).flatMap(([name, value]): [string, string][] =>
      KEPT_HEADERS.test(name) ? [[name, String(value)]] : [],
    )
    return new Response((status === 200 ? normalize(text) : text) || null, { status, headers: kept })
  }
}

/** The `providerMetadata` key under which reasoning fields are carried on a reply's parts. */
export const THOUGHTS = 'nilBench'

function thoughtsOf({ prompt }: Options) {
  const carried = (part: { providerOptions?: Options['providerOptions'] }) =>
    (part.providerOptions?.[THOUGHTS] ?? {}) as JsonObject
  return prompt.flatMap(({ role, content }) =>
    role === 'assistant'
      ? {
          ofMessage: Object.assign({}, ...content.filter(({ type }) => type === 'reasoning').map(carried)),
          ofCalls: content.filter(({ type }) => type === 'tool-call').map(carried),
        }
      : [],
  )
}

const carrying = (fields: JsonObject = {}) =>
  Object.keys(fields).length > 0 && { providerMetadata: { [THOUGHTS]: fields } }

function reasoningOf({ ofMessage, inContent }: Thoughts) {
  const text = [ofMessage.reasoning_content, ofMessage.reasoning, inContent].find(
    (one) => one && typeof one === 'string',
  )
  return text || carrying(ofMessage)
    ? [{ type: 'reasoning' as const, text: String(text ?? ''), ...carrying(ofMessage) }]
    : []
}

/** Attaches the server's metadata, such as a signature, to each tool call of a reply in order. */
function signer({ ofCalls }: Thoughts) {
  const unused = [...ofCalls]
  return <Part extends { type: string }>(part: Part): Part =>
    part.type === 'tool-call' ? { ...part, ...carrying(unused.shift()) } : part
}

/** The AI SDK's OpenAI model, made to read the dialects of other servers and to send their reasoning back. */
export async function endpointModel({ name, api, body, ...login }: Endpoint): Promise<Model> {
  const sdk = await import('@ai-sdk/openai').catch(() => {
    throw new UsageError(
      'A model given by name needs @ai-sdk/openai. Install it with `npm install -D ai @ai-sdk/openai`.',
    )
  })

  /** Create a model per call, as `fetch` has no other way to know which call it serves. */
  function prepare(options: Options) {
    const fields = { ...body, ...(options.providerOptions?.body as JsonObject) }
    const normalizer = new ReplyNormalizer()
    if (api === 'responses') {
      // `store: false` lets a cached reply be continued at any time. `strict` is off as it forbids optional arguments.
      const openai = { store: false, ...options.providerOptions?.openai }
      const tools = options.tools?.map((tool) =>
        tool.type === 'function' ? { ...tool, strict: tool.strict ?? false } : tool,
      )
      const fetch = boundedFetch((request) => ({ ...request, ...fields }))
      return {
        model: sdk.createOpenAI({ ...login, fetch }).responses(name),
        sent: {
          ...options,
          ...(tools && { tools }),
          providerOptions: { ...options.providerOptions, openai },
        },
        normalizer,
      }
    }
    const fetch = boundedFetch(
      (request) => ({ ...withThoughts(request, thoughtsOf(options)), ...fields }),
      (text) => normalizer.normalize(text),
    )
    return { model: sdk.createOpenAI({ ...login, fetch }).chat(name), sent: options, normalizer }
  }

  const { specificationVersion, provider, modelId, supportedUrls } = prepare({ prompt: [] }).model
  return {
    specificationVersion,
    provider,
    modelId,
    supportedUrls,
    async doGenerate(options) {
      const { model, sent, normalizer } = prepare(options)
      const result = await model.doGenerate(sent)
      return {
        ...result,
        content: [...reasoningOf(normalizer.thoughts), ...result.content.map(signer(normalizer.thoughts))],
      }
    },
    async doStream(options) {
      const { model, sent, normalizer } = prepare(options)
      // The answer is read whole before the stream begins.
      const result = await model.doStream(sent)
      const sign = signer(normalizer.thoughts)
      const signed = new TransformStream<StreamPart, StreamPart>({
        start(stream) {
          for (const { text, type: _type, ...metadata } of reasoningOf(normalizer.thoughts))
            stream.enqueue({ type: 'reasoning-delta', id: THOUGHTS, delta: text, ...metadata })
        },
        transform: (part, stream) => stream.enqueue(sign(part)),
      })
      return { ...result, stream: result.stream.pipeThrough(signed) }
    },
  }
}
