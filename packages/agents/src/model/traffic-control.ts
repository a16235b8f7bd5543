import { setTimeout as sleep } from 'node:timers/promises'
import { UsageError, withDeadline } from '@nil-bench/base'
import { CallerError, type Failure, failureOf, ProviderError } from './failure.ts'
import { Pace } from './pace.ts'

export interface TrafficLimits {
  concurrency: number
  /** For each call. */
  retries: number
  /** For each attempt. */
  timeoutMs: number
  /** How long a rate limit may refuse every call before that counts as a failure. Default: just over a minute. */
  patienceMs?: number | undefined
}

const FIRST_BACKOFF_MS = 250
const LONGEST_WAIT_MS = 300_000
const PATIENCE_MS = 70_000
// Strikes count consecutive calls that failed after all their retries. Any reply resets them.
const STRIKES_TO_HURRY = 16
const STRIKES_TO_STOP = 256
const STRIKES_FOR_A_TIMEOUT = 8
/** After this many 429s in a row a call yields to the next, in case the limit is specific to this request. */
const REFUSALS_TO_GIVE_WAY = 5
const TIMES_TO_BE_OVERTAKEN = 3

/** One call, over all its attempts. */
interface Ticket {
  number: number
  refusals: number
  givesWay: boolean
  /** How often it yielded and the next call succeeded. */
  overtaken: number
}

interface Turn {
  sentAt: number
  /** The call that yielded to this one. */
  inPlaceOf: Ticket | undefined
}

/** Limits the calls to one endpoint: a single preflight call, then a shared rate, concurrency and retry budget. */
export class TrafficControl {
  readonly #limits: TrafficLimits
  readonly #explain: (failure: Failure) => string | undefined
  readonly #pace = new Pace()
  /** Oldest first, so that a refused call is the next to try. */
  readonly #waiting: { ticket: Ticket; start(turn: Turn): void }[] = []
  #tickets = 0
  #inFlight = 0
  #timer: NodeJS.Timeout | undefined
  #gaveWay: Ticket | undefined
  #hasPassedPreflight = false
  #refusedSince: number | undefined
  #strikes = 0
  #stopped: UsageError | undefined

  /** @param explain returns a message if the first call's failure means that all calls would fail */
  constructor(limits: TrafficLimits, explain: (failure: Failure) => string | undefined) {
    this.#limits = limits
    this.#explain = explain
  }

  #admit(): void {
    clearTimeout(this.#timer)
    while (
      this.#waiting.length > 0 &&
      this.#inFlight < (this.#hasPassedPreflight ? this.#limits.concurrency : 1)
    ) {
      const sentAt = performance.now()
      const wait = this.#stopped ? 0 : this.#pace.nextAt - sentAt
      if (wait > 0) {
        this.#timer = setTimeout(() => this.#admit(), Math.ceil(wait))
        return
      }
      const place = this.#waiting.findIndex(({ ticket }) => !ticket.givesWay)
      if (place < 0) this.#endGivingWay()
      const [next] = this.#waiting.splice(Math.max(0, place), 1)
      this.#inFlight++
      this.#pace.onSend(sentAt)
      next?.start({ sentAt, inPlaceOf: this.#gaveWay === next.ticket ? undefined : this.#gaveWay })
      this.#gaveWay = undefined
    }
  }

  #endGivingWay(): void {
    for (const { ticket } of this.#waiting) ticket.givesWay = false
  }

  #turnOf(ticket: Ticket): Promise<Turn> {
    return new Promise((start) => {
      const place = this.#waiting.findLastIndex((other) => other.ticket.number < ticket.number) + 1
      this.#waiting.splice(place, 0, { ticket, start })
      this.#admit()
    })
  }

  async #attempt<T>(
    ticket: Ticket,
    call: (signal: AbortSignal) => PromiseLike<T>,
  ): Promise<{ value: T } | Failure> {
    const { sentAt, inPlaceOf } = await this.#turnOf(ticket)
    try {
      if (this.#stopped) throw this.#stopped
      const value = await withDeadline(call, this.#limits.timeoutMs, 'the model')
      this.#pace.onAnswer()
      this.#strikes = 0
      if (this.#refusedSince !== undefined) this.#endGivingWay()
      this.#refusedSince = undefined
      if (inPlaceOf) inPlaceOf.overtaken++
      this.#hasPassedPreflight = true
      return { value }
    } catch (error) {
      if (error instanceof CallerError || error === this.#stopped) throw error
      const failure = failureOf(error)
      this.#note(failure, sentAt)
      return failure
    } finally {
      this.#inFlight--
      this.#admit()
    }
  }

  #note(failure: Failure, sentAt: number): void {
    const fatalMessage = this.#hasPassedPreflight ? undefined : this.#explain(failure)
    if (fatalMessage) this.#stopped = new UsageError(fatalMessage)
    // A 429 does not show whether the set-up works.
    this.#hasPassedPreflight ||= !failure.isRateLimit
    if (waitOf(failure) > LONGEST_WAIT_MS) return
    const now = performance.now()
    if (failure.isRateLimit) this.#refusedSince ??= now
    // A rate limit applies to the whole endpoint, so pause every call.
    if (failure.isRateLimit && this.#isPatient) this.#pace.onRefusal(failure, sentAt, now)
    else this.#pace.pauseUntil(now + (failure.retryAfterMs ?? 0))
  }

  get #isPatient(): boolean {
    const { patienceMs = PATIENCE_MS } = this.#limits
    return performance.now() - (this.#refusedSince ?? Number.POSITIVE_INFINITY) < patienceMs
  }

  /** Whether a failure is a rate limit to wait out, which does not use up a retry. */
  #waitsOut(failure: Failure, ticket: Ticket): boolean {
    if (!failure.isRateLimit || !this.#isPatient || this.#limits.retries === 0) return false
    ticket.givesWay = ++ticket.refusals % REFUSALS_TO_GIVE_WAY === 0
    if (ticket.givesWay) this.#gaveWay = ticket
    return waitOf(failure) <= LONGEST_WAIT_MS && ticket.overtaken < TIMES_TO_BE_OVERTAKEN
  }

  #mayRetry(failure: Failure, retried: number): boolean {
    const isHurried = failure.isTimeout || this.#strikes >= STRIKES_TO_HURRY
    const retries = isHurried ? Math.min(1, this.#limits.retries) : this.#limits.retries
    return failure.isRetryable && retried < retries && waitOf(failure) <= LONGEST_WAIT_MS
  }

  #giveUp(failure: Failure, retries: number): never {
    const isGrave = failure.isTimeout || failure.retryAfterMs || failure.status === 429
    this.#strikes += isGrave ? STRIKES_FOR_A_TIMEOUT : failure.isFiltered ? 0 : 1
    if (this.#strikes >= STRIKES_TO_STOP)
      this.#stopped = new UsageError(
        `The model was given up on, as call after call failed: ${failure.message}`,
      )
    throw new ProviderError(failure, retries)
  }

  /** `retries` counts the attempts after the first, for whatever reason. */
  async run<T>(call: (signal: AbortSignal) => PromiseLike<T>): Promise<{ value: T; retries: number }> {
    const ticket = { number: ++this.#tickets, refusals: 0, givesWay: false, overtaken: 0 }
    for (let retries = 0, failures = 0; ; retries++) {
      const result = await this.#attempt(ticket, call)
      if ('value' in result) return { ...result, retries }
      if (this.#stopped) throw this.#stopped
      if (this.#waitsOut(result, ticket)) continue
      if (!this.#mayRetry(result, failures)) this.#giveUp(result, retries)
      const isSpaced = result.retryAfterMs !== undefined || this.#strikes >= STRIKES_TO_HURRY
      if (!isSpaced) await sleep(Math.min(30_000, FIRST_BACKOFF_MS * 2 ** failures) * (0.5 + Math.random()))
      failures++
    }
  }
}

const waitOf = ({ retryAfterMs, reset }: Failure) => retryAfterMs ?? reset?.inMs ?? 0
