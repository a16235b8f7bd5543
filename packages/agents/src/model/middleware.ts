import { filterKeys, isObject, type JsonObject, UsageError } from '@nil-bench/base'
import type { LanguageModel, LanguageModelMiddleware } from 'ai'
import { StreamError } from './failure.ts'
import type { Send } from './gateway.ts'
import { finishOf, type Generation } from './generation.ts'

type Model = Exclude<LanguageModel, string | { specificationVersion: 'v2' }>
type CallOptions = Parameters<Model['doGenerate']>[0]
type Generated = Awaited<ReturnType<Model['doGenerate']>>

export type ModelRequest = Omit<CallOptions, 'abortSignal'>

/** Client identity headers, left out of the cache key. Any other header may select the model, so it stays. */
const IDENTIFYING = /^(user-agent|authorization)$|key|token/i

export function importAiSdk(): Promise<typeof import('ai')> {
  return import('ai').catch(() => {
    throw new UsageError('This needs the AI SDK. Install it with `npm install -D ai`.')
  })
}

/** Reads a provider's stream to its end, into the result that a call without streaming gives. */
async function drain({ stream }: Awaited<ReturnType<Model['doStream']>>): Promise<object> {
  const content: object[] = []
  const open = new Map<string, { type: string; text: string; providerMetadata?: unknown }>()
  const result: Record<string, unknown> = { content }
  for await (const part of stream) {
    if (part.type === 'error') throw isObject(part.error) ? streamError(part.error) : part.error
    if (part.type === 'finish') Object.assign(result, { finishReason: part.finishReason, usage: part.usage })
    else if (part.type === 'stream-start') result.warnings = part.warnings
    else if (part.type === 'response-metadata') result.response = part
    else if (/^(text|reasoning)-/.test(part.type) && 'id' in part) {
      const [type = ''] = part.type.split('-')
      const whole = open.get(`${type} ${part.id}`) ?? { type, text: '' }
      if (!content.includes(whole)) content.push(whole)
      open.set(`${type} ${part.id}`, whole)
      whole.text += 'delta' in part ? part.delta : ''
      if (part.providerMetadata) whole.providerMetadata = part.providerMetadata
    } else if (!/^(raw|tool-input-)/.test(part.type)) content.push(part)
  }
  // Providers invent a finish reason for a broken stream, so require a standard or a raw one.
  const hasEnded =
    /^(stop|tool-calls|length|content-filter)$/.test(String(finishOf(result))) ||
    Object(result.finishReason).raw
  if (!hasEnded) throw new StreamError('the stream ended before the reply did')
  return result
}

function streamError(error: JsonObject): unknown {
  return error instanceof Error ? error : new StreamError(String(error.message ?? JSON.stringify(error)))
}

/** Wraps a model so that every call, streamed or not, goes through `answer`. */
export async function intercepted(
  loaded: object,
  answer: (request: ModelRequest, send: Send, signal: AbortSignal | undefined) => Promise<Generation>,
): Promise<Model> {
  const { wrapLanguageModel, simulateStreamingMiddleware } = await importAiSdk()
  const generate = async (
    { abortSignal, headers: all, ...request }: CallOptions,
    send: (options: CallOptions) => PromiseLike<unknown>,
  ) => {
    const headers = filterKeys(all ?? {}, (name) => !IDENTIFYING.test(name))
    const generation = await answer(
      { ...request, ...(Object.keys(headers).length > 0 && { headers }) },
      (options) => send({ ...options, headers: all } as CallOptions),
      abortSignal,
    )
    return { warnings: [], ...generation } as unknown as Generated
  }
  const middleware: LanguageModelMiddleware = {
    specificationVersion: 'v3',
    wrapGenerate: ({ params, model }) => generate(params, (options) => model.doGenerate(options)),
    // A stream is read whole, so that it can be cached, and is then played back.
    wrapStream: async (call) => {
      const { params, model } = call
      const doGenerate = () => generate(params, async (options) => drain(await model.doStream(options)))
      return simulateStreamingMiddleware().wrapStream?.({ ...call, doGenerate }) ?? call.doStream()
    },
  }
  const inner = loaded as Model
  const wrapped = wrapLanguageModel({ model: inner, middleware })
  // Version 6 of the AI SDK converts an older provider's results only if the model says that it is one.
  return wrapped.specificationVersion === 'v3'
    ? { ...wrapped, specificationVersion: inner.specificationVersion }
    : wrapped
}
