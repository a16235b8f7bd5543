import type { Failure } from './failure.ts'
import type { Reset } from './rate-headers.ts'

/** A refused call is tried again after this share of the time since one was admitted, which bounds the time lost. */
const PROBE_SHARE = 0.12
/** Each call leaves a little sooner than the pace that has been admitted, so that a limit that lifts is noticed. */
const SPEED_UP = 0.92
const CALLS_TO_FORGET = 20

/**
 * When the next call may leave, for an endpoint that limits its rate. It serves both kinds of limit: a window,
 * which opens all at once, and a bucket, which refills call by call.
 */
export class Pace {
  /** When the latest calls that have not been refused left. */
  #admitted: number[] = []
  #lastSent = 0
  #pausedUntil = 0
  /** The time for a refusal to come back. Calls leave no closer than that, or all of a burst would be refused. */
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
    // It left with others, and the first refusal among them has set the pause.
    const wasWithOthers = sentAt < this.#pausedUntil
    if (retryAfterMs !== undefined) this.pauseUntil(now + retryAfterMs)
    else if (reset && !wasWithOthers) this.pauseUntil(now + this.#waitFor(reset, lastAdmitted))
    else if (!reset) this.pauseUntil(now + Math.max(this.#spacingMs, PROBE_SHARE * (now - lastAdmitted)))
  }

  /** A bucket's reset is when it will be full, and it takes one call long before. One early try tells the two apart. */
  #waitFor({ inMs, limit }: Reset, lastAdmitted: number): number {
    if (this.#admittedBeforeEarlyTry === lastAdmitted) this.#isBucket = false
    this.#admittedBeforeEarlyTry = lastAdmitted
    return this.#isBucket ? Math.min(inMs, (1.05 * inMs) / limit) : inMs
  }
}
