import { setTimeout as sleep } from 'node:timers/promises'
import { UsageError, withDeadline } from '@nil-bench/base'
import { CallerError, type Failure, failureOf, ProviderError } from './failure.ts'

export interface TrafficLimits {
  concurrency: number
  /** For each call. */
  retries: number
  /** For each attempt. */
  timeoutMs: number
}

const FIRST_BACKOFF_MS = 250
const LONGEST_WAIT_MS = 300_000
// Strikes are calls in a row that were lost after all their retries. Any reply clears them.
const STRIKES_TO_HURRY = 16
const STRIKES_TO_STOP = 256
const STRIKES_FOR_A_TIMEOUT = 8

/** Keeps the calls to one endpoint within its limits: a first call alone, then shared back-off with a budget. */
export class TrafficControl {
  readonly #limits: TrafficLimits
  readonly #explain: (failure: Failure) => string | undefined
  readonly #waiting: (() => void)[] = []
  #inFlight = 0
  #hasPassedPreflight = false
  #pausedUntil = 0
  #strikes = 0
  #stopped: UsageError | undefined

  /** @param explain says why the first call's failure dooms the rest, if it does */
  constructor(limits: TrafficLimits, explain: (failure: Failure) => string | undefined) {
    this.#limits = limits
    this.#explain = explain
  }

  #admit(): void {
    while (
      this.#waiting.length > 0 &&
      this.#inFlight < (this.#hasPassedPreflight ? this.#limits.concurrency : 1)
    ) {
      this.#inFlight++
      this.#waiting.shift()?.()
    }
  }

  async #attempt<T>(call: (signal: AbortSignal) => PromiseLike<T>): Promise<{ value: T } | Failure> {
    await new Promise<void>((resolve) => {
      this.#waiting.push(resolve)
      this.#admit()
    })
    try {
      while (!this.#stopped && Date.now() < this.#pausedUntil)
        await sleep(this.#pausedUntil - Date.now() + Math.random() * 50)
      if (this.#stopped) throw this.#stopped
      const result = await withDeadline(call, this.#limits.timeoutMs, 'the model').then(
        (value) => ({ value }),
        (error) => {
          if (error instanceof CallerError) throw error
          return failureOf(error)
        },
      )
      if (!('value' in result)) this.#note(result)
      return result
    } finally {
      this.#hasPassedPreflight = true
      this.#inFlight--
      this.#admit()
    }
  }

  #note(failure: Failure): void {
    const doom = this.#hasPassedPreflight ? undefined : this.#explain(failure)
    if (doom) this.#stopped = new UsageError(doom)
    // A rate limit is the endpoint's, so every call waits it out, and not just the one that met it.
    const pause = failure.retryAfterMs ?? (failure.status === 429 ? FIRST_BACKOFF_MS / 2 : 0)
    if (pause <= LONGEST_WAIT_MS) this.#pausedUntil = Math.max(this.#pausedUntil, Date.now() + pause)
  }

  #mayRetry({ isRetryable, isTimeout, retryAfterMs = 0 }: Failure, retried: number): boolean {
    const retries =
      isTimeout || this.#strikes >= STRIKES_TO_HURRY
        ? Math.min(1, this.#limits.retries)
        : this.#limits.retries
    return isRetryable && retried < retries && retryAfterMs <= LONGEST_WAIT_MS
  }

  async run<T>(call: (signal: AbortSignal) => PromiseLike<T>): Promise<T> {
    for (let retried = 0; ; retried++) {
      const result = await this.#attempt(call)
      if ('value' in result) {
        this.#strikes = 0
        return result.value
      }
      if (this.#stopped) throw this.#stopped
      if (!this.#mayRetry(result, retried)) {
        this.#strikes += result.isTimeout || result.retryAfterMs ? STRIKES_FOR_A_TIMEOUT : 1
        if (this.#strikes >= STRIKES_TO_STOP)
          this.#stopped = new UsageError(
            `The model was given up on, as call after call failed: ${result.message}`,
          )
        throw new ProviderError(
          retried > 0 ? `${result.message} (after ${retried + 1} attempts)` : result.message,
        )
      }
      const isSpaced = result.retryAfterMs !== undefined || this.#strikes >= STRIKES_TO_HURRY
      if (!isSpaced) await sleep(Math.min(30_000, FIRST_BACKOFF_MS * 2 ** retried) * (0.5 + Math.random()))
    }
  }
}
