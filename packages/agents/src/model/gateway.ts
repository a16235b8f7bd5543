import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import {
  compiled,
  isObject,
  jsonObject,
  lazy,
  messageOf,
  readBytes,
  scrub,
  sha256,
  tryParseJson,
  UsageError,
  writeCheaply,
} from '@nil-bench/base'
import * as z from 'zod'
import { CallerError, errorIn, isCallersFault, setUpAdvice } from './failure.ts'
import type { ResolvedModel } from './language-model.ts'
import { TrafficControl, type TrafficLimits } from './traffic-control.ts'

interface GatewaySettings extends TrafficLimits {
  cache: string
  /** Ask again although a reply is cached. The new reply replaces it. */
  fresh: boolean
  /** A folder for the replies, in place of the cache. */
  recordings?: string | undefined
  /** The user's word that replies stored under the same key came from the same model. */
  cacheKey?: string | undefined
  replayOnly?: boolean | undefined
}

const CACHE_FORMAT = 1

const NOT_STORED =
  'Replies of a model object are not reused between runs, as its server and middleware cannot be seen. To reuse them, set `cacheKey`, and change it whenever the model changes.'

/** A provider's result, as far as it is kept: enough to hand back to the AI SDK. */
const generationSchema = z.object({
  format: z.literal(CACHE_FORMAT),
  content: z.array(jsonObject),
  finishReason: z.unknown().optional(),
  usage: z.unknown().optional(),
  snapshot: z.string().optional(),
  ms: z.number(),
})

const readGeneration = compiled(generationSchema)

export type Generation = z.infer<typeof generationSchema>
/** Makes a call in place of the model's own `doGenerate`. */
export type Send = (abortSignal: AbortSignal) => PromiseLike<unknown>
type Generated = { generation: Generation; wasReused: boolean }

function generationOf(result: unknown, ms: number): Generation {
  const { content, finishReason, usage, response } = Object(result)
  const raw: unknown = response?.body
  // Some providers report an error beside a half-made reply.
  if (errorIn(raw) || [finishReason, finishReason?.raw, finishReason?.unified].includes('error')) {
    throw Object.assign(new Error('the reply ended in an error'), {
      statusCode: errorIn(raw) && 200,
      responseBody: errorIn(raw) && JSON.stringify(raw),
    })
  }
  const snapshot = [response?.modelId, isObject(raw) && raw.system_fingerprint]
    .filter((part) => typeof part === 'string' && part)
    .join(' ')
  // A local server names its model by the file's path, which is no part of the model.
  const named = snapshot.replace(/^(?:[A-Za-z]:)?[\\/].*[\\/]/, '')
  return readGeneration().parse(
    JSON.parse(
      scrub(
        JSON.stringify({
          format: CACHE_FORMAT,
          content,
          finishReason,
          usage,
          snapshot: named || undefined,
          ms,
        }),
      ),
    ),
  )
}

/** One model, with a cache in front of it and traffic control behind the cache. */
export class Gateway {
  readonly model: ResolvedModel
  readonly #settings: GatewaySettings
  readonly #traffic: TrafficControl
  /** Two cases that ask the same get one reply, as they would on a resumed run. */
  readonly #asked = new Map<string, Promise<Generated>>()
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

  /** `request` is what the provider's `doGenerate` takes. */
  generate(request: object, trial: number, send?: Send): Promise<Generated> {
    const { cache, cacheKey, recordings } = this.#settings
    const { id, endpoint, query } = this.model
    // Absent parts are left out, so that the keys of stored replies stay as they are.
    const key = sha256(JSON.stringify([request, id, endpoint, trial, ...[query, cacheKey].filter(Boolean)]))
    let generated = this.#asked.get(key)
    if (!generated) {
      const folder = recordings ?? join(cache, 'replies', key.slice(0, 1))
      generated = this.#fetch(request, join(folder, `${key}.json`), send)
      this.#asked.set(key, generated)
      generated.catch(() => this.#asked.delete(key))
    }
    return generated
  }

  async #fetch(request: object, path: string, send?: Send): Promise<Generated> {
    const cached = this.#settings.fresh || !this.#storesReplies ? undefined : readCached(path)
    if (cached) return { generation: cached, wasReused: true }
    if (this.#settings.replayOnly) {
      throw new UsageError(
        'This recording is stale: it has no reply to this request, as a prompt, a tool, a tool’s reply or the model has changed. Run once without replayOnly to record it again.',
      )
    }
    const model = await this.loaded()
    const generation = await this.#traffic.run(async (abortSignal) => {
      const began = performance.now()
      try {
        const result = await (send?.(abortSignal) ?? model.doGenerate({ abortSignal, ...request } as never))
        return generationOf(result, Math.round(performance.now() - began))
      } catch (error) {
        throw isCallersFault(error, this.model.isOpaque) ? new CallerError(messageOf(error)) : error
      }
    })
    // The call that waits for this slot leaves first, so that the model is not idle while this case is scored.
    await setImmediate()
    try {
      if (this.#storesReplies) writeCheaply(path, JSON.stringify(generation))
    } catch (error) {
      if (this.#settings.recordings)
        throw new UsageError(`The recording could not be written: ${messageOf(error)}`)
      // A reply that cannot be kept is still a reply; the next run pays for it again.
    }
    return { generation, wasReused: false }
  }
}

/** An entry that is absent, torn or of another format is a miss. */
function readCached(path: string): Generation | undefined {
  return existsSync(path)
    ? readGeneration().safeParse(tryParseJson(readBytes(path).toString())).data
    : undefined
}
