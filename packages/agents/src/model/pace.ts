import type { Failure } from './failure.ts'
import type { Reset } from './rate-headers.ts'

/** Retry a rate-limited call after this fraction of the time since the last accepted one, to bound the wasted wait. */
const PROBE_SHARE = 0.12
/** Send slightly faster than the accepted rate, to notice when a limit lifts. */
const SPEED_UP = 0.92
const CALLS_TO_FORGET = 20

/** Schedules calls to a rate-limited endpoint. It handles both fixed windows and token buckets. */
export class Pace {
  /** The send times of recent calls that were not rate-limited. */
  #admitted: number[] = []
  #lastSent = 0
  #pausedUntil = 0
  /** The minimum gap between calls, based on a 429's round trip, so that a whole burst is not rejected. */
  #spacingMs = 0
  #answersSinceRefusal = CALLS_TO_FORGET
  #isBucket = true
  #firstRefusal: number | undefined
  #admittedBeforeEarlyTry: number | undefined

  get nextAt(): number {
    if (this.#answersSinceRefusal >= CALLS_TO_FORGET) return this.#pausedUntil
    const recent = this.#admitted.slice(-4)
    const gaps = recent.slice(1).map((at, i) => at - (recent[i] ?? 0))
    const steady = gaps.length < 3 ? 0 : (recent.at(-1) ?? 0) + SPEED_UP * Math.min(...gaps)
    return Math.max(this.#pausedUntil, this.#lastSent + this.#spacingMs, steady)
  }

  onSend(now: number): void {
    this.#lastSent = now
    this.#admitted = [...this.#admitted.slice(-255), now]
  }

  onAnswer(): void {
    this.#answersSinceRefusal++
    this.#spacingMs *= 0.7
  }

  pauseUntil(time: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, time)
  }

  onRefusal({ retryAfterMs, reset }: Failure, sentAt: number, now: number): void {
    const place = this.#admitted.lastIndexOf(sentAt)
    if (place >= 0) this.#admitted.splice(place, 1)
    this.#firstRefusal ??= sentAt
    const lastAdmitted = this.#admitted.at(-1) ?? this.#firstRefusal
    this.#answersSinceRefusal = 0
    this.#spacingMs = Math.min(1000, 1.5 * (now - sentAt) + 1)
    // This call was sent before the current pause ends, so an earlier 429 has already set the pause.
    const wasWithOthers = sentAt < this.#pausedUntil
    if (retryAfterMs !== undefined) this.pauseUntil(now + retryAfterMs)
    else if (reset && !wasWithOthers) this.pauseUntil(now + this.#waitFor(reset, lastAdmitted))
    else if (!reset) this.pauseUntil(now + Math.max(this.#spacingMs, PROBE_SHARE * (now - lastAdmitted)))
  }

  /**
   * A token bucket accepts a call long before its reset time, and a fixed window does not. One early try tells which.
   */
  #waitFor({ inMs, limit }: Reset, lastAdmitted: number): number {
    if (this.#admittedBeforeEarlyTry === lastAdmitted) this.#isBucket = false
    this.#admittedBeforeEarlyTry = lastAdmitted
    return this.#isBucket ? Math.min(inMs, (1.05 * inMs) / limit) : inMs
  }
}
