import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { lazy, messageOf, readBytes, sha256, tryParseJson, UsageError, writeCheaply } from '@nil-bench/base'
import { type CallOptions, Dialect, type ProviderOptions, withDefaults } from './dialect.ts'
import { CallerError, failureOf, isCallersFault, setUpAdvice } from './failure.ts'
import { type Generation, generationOf, readGeneration, tokensOf } from './generation.ts'
import type { ResolvedModel } from './language-model.ts'
import { spentItsCap } from './reply.ts'
import { TrafficControl, type TrafficLimits } from './traffic-control.ts'
import { TruncationWatch, wereToolsDropped } from './truncation.ts'

interface GatewaySettings extends TrafficLimits {
  cache: string
  /** Ask again although a reply is cached. The new reply replaces it. */
  fresh: boolean
  /** A folder for the replies, in place of the cache. */
  recordings?: string | undefined
  /** The user's assertion that replies stored under the same key came from the same model. */
  cacheKey?: string | undefined
  replayOnly?: boolean | undefined
  providerOptions?: ProviderOptions | undefined
}

const NOT_STORED =
  'Replies of a model object are not reused between runs, as its server and middleware cannot be seen. To reuse them, set `cacheKey`, and change it whenever the model changes.'

const TOOLS_DROPPED =
  'the model was never shown its tools: the server counts as many prompt tokens without them. Give the server a chat template that has tools, or set the protocol to react or single-step.'

/** Makes a call in place of the model's own `doGenerate`. */
export type Send = (options: CallOptions) => PromiseLike<unknown>
type Generated = { generation: Generation; wasReused: boolean; retries: number }

/** One model, with a cache in front of it and traffic control behind the cache. */
export class Gateway {
  readonly model: ResolvedModel
  readonly #settings: GatewaySettings
  readonly #traffic: TrafficControl
  readonly #dialect = new Dialect()
  readonly #truncation = new TruncationWatch()
  /** Deduplicates identical requests, as the cache would on a resumed run. */
  readonly #asked = new Map<string, Promise<Generated>>()
  /** Whether the server drops tools, once a reply has settled that. */
  #dropsTools: Promise<boolean | undefined> = Promise.resolve(undefined)
  readonly loaded = lazy(() => this.model.load())

  constructor(model: ResolvedModel, settings: GatewaySettings) {
    this.model = model
    this.#settings = settings
    this.#traffic = new TrafficControl(settings, (failure) => {
      const advice = setUpAdvice(failure, model.keyVariable)
      return (
        advice && `The first call to ${model.id} at ${model.endpoint} failed (${failure.message}). ${advice}`
      )
    })
  }

  get #storesReplies(): boolean {
    return !this.model.isOpaque || Boolean(this.#settings.cacheKey || this.#settings.recordings)
  }

  get caveats(): string[] {
    return this.#storesReplies ? [] : [NOT_STORED]
  }

  get providerOptions(): ProviderOptions {
    return this.#settings.providerOptions ?? {}
  }

  /** `given` is what the provider's `doGenerate` takes. */
  generate(given: object, trial: number, send?: Send): Promise<Generated> {
    const request = withDefaults(given as CallOptions, this.providerOptions)
    const { cache, cacheKey, recordings } = this.#settings
    const { id, endpoint, query } = this.model
    // Absent parts are left out, so that the keys of stored replies stay as they are.
    const key = sha256(JSON.stringify([request, id, endpoint, trial, ...[query, cacheKey].filter(Boolean)]))
    const asked = this.#asked.get(key)
    if (asked) return asked.then((generated) => ({ ...generated, retries: 0 }))
    const folder = recordings ?? join(cache, 'replies', key.slice(0, 1))
    const generated = this.#fetch(request, join(folder, `${key}.json`), send)
    this.#asked.set(key, generated)
    generated.catch(() => this.#asked.delete(key))
    return generated
  }

  /** Throws if a reply without a call came from a model that was never shown its tools. That is tested once. */
  async assertToolsShown(request: CallOptions, generation: Generation): Promise<void> {
    if (!Array.isArray(request.tools) || request.tools.length === 0) return
    const hasCalled = generation.content.some(({ type }) => type === 'tool-call')
    const count = async (prompt: CallOptions['prompt']) =>
      tokensOf((await this.generate({ prompt, maxOutputTokens: 16 }, 1)).generation).inputTokens
    const test = () => wereToolsDropped(request, tokensOf(generation).inputTokens, count).catch(() => false)
    this.#dropsTools = this.#dropsTools.then((known) => known ?? (hasCalled ? false : test()))
    if ((await this.#dropsTools) && !hasCalled) throw new UsageError(TOOLS_DROPPED)
  }

  /** One attempt. It resends for as long as the endpoint rejects a setting that can be dropped or renamed. */
  async #ask(request: CallOptions, send: Send, abortSignal: AbortSignal): Promise<Generation> {
    const [began, revision] = [performance.now(), this.#dialect.revision]
    try {
      const result = await send({ ...this.#dialect.apply(request), abortSignal })
      const { sent, notes } = this.#dialect.onAnswer(request, Object(result).warnings)
      notes.push(...this.#truncation.warningsFor(request, tokensOf(Object(result)).inputTokens))
      return generationOf(result, {
        ms: Math.round(performance.now() - began),
        sent,
        ...(notes.length > 0 && { notes }),
      })
    } catch (error) {
      if (isCallersFault(error, this.model.isOpaque)) throw new CallerError(messageOf(error))
      const failure = failureOf(error)
      if (revision === this.#dialect.revision) this.#dialect.learnFrom(failure, request)
      if (revision === this.#dialect.revision || failure.isRetryable) throw error
      return this.#ask(request, send, abortSignal)
    }
  }

  async #fetch(request: CallOptions, path: string, send?: Send): Promise<Generated> {
    const cached = this.#settings.fresh || !this.#storesReplies ? undefined : readCached(path)
    if (cached) return { generation: cached, wasReused: true, retries: 0 }
    if (this.#settings.replayOnly) {
      throw new UsageError(
        'This recording is stale: it has no reply to this request, as a prompt, a tool, a tool’s reply or the model has changed. Run once without replayOnly to record it again.',
      )
    }
    const model = await this.loaded()
    const { value: generation, retries } = await this.#traffic.run((abortSignal) =>
      this.#ask(request, send ?? ((options) => model.doGenerate(options as never)), abortSignal),
    )
    // Yield so that the next queued call is sent first, and the model is not idle while this case is scored.
    await setImmediate()
    try {
      // Do not cache a reply that spent all its tokens on reasoning, as a retry may not. Recordings keep everything.
      const isWorthKeeping = this.#settings.recordings || !spentItsCap(generation)
      if (this.#storesReplies && isWorthKeeping) writeCheaply(path, JSON.stringify(generation))
    } catch (error) {
      if (this.#settings.recordings)
        throw new UsageError(`The recording could not be written: ${messageOf(error)}`)
      // A failed cache write is not fatal; the next run repeats the call.
    }
    return { generation, wasReused: false, retries }
  }
}

/** A missing, partial or differently formatted entry is a cache miss. */
function readCached(path: string): Generation | undefined {
  return existsSync(path)
    ? readGeneration().safeParse(tryParseJson(readBytes(path).toString())).data
    : undefined
}
