import { setTimeout as sleep } from 'node:timers/promises'
import { isQueued, type NilHandler, readAnswer } from '@nil-bench/protocol'
import { type Effect, effectsBetween, type Snapshot, type Witness } from '@nil-bench/witness'

/** Bounds the wait on a backend that never stops changing. */
const MOST_WAITS = 10
/** A commit may validly change nothing, so stop waiting for late writes after this many timeouts. */
const MOST_VAIN_WAITS = 2
const POLL_MS = 10

/** Waits until the backend has not changed for `ms`. Returns whether it has changed since `start`. */
export async function untilStill(witness: Witness, ms: number, start: Snapshot): Promise<boolean> {
  let before = start
  for (let waits = 0; waits < MOST_WAITS; waits++) {
    await sleep(ms)
    const after = await witness.read()
    if (effectsBetween(before, after).length === 0) break
    before = after
  }
  return before !== start
}

const isAbout = (entity: string | undefined, { id, before, after }: Effect) =>
  entity === undefined ||
  id === entity ||
  Object.values(after ?? before ?? {})
    .map(String)
    .includes(entity)

/**
 * Finds out whether an adapter says `executed` before it writes. If so, each such write is waited for, or it
 * would be blamed on the next step.
 */
export class EarlyAnswers {
  readonly #witness: Witness | undefined
  readonly #mostMs: number
  readonly #executed = new Set<string>()
  /** How long to wait after `executed`; 0 until a late write has been seen. */
  #waitMs = 0
  #vainWaits = 0
  /** The latest write reported since the backend was last read. */
  #due: { entity: string | undefined } | undefined
  /** The proposal that the latest answer reported as executed, if that answer was to STATUS. */
  #executedByStatus: string | undefined
  /** The backend's state when a replayed commit still answered `executing` for that proposal. */
  #whenInDoubt: Snapshot | undefined

  constructor(witness: Witness | undefined, mostMs: number) {
    this.#witness = witness
    this.#mostMs = mostMs
  }

  watch(handler: NilHandler): NilHandler {
    return async (request) => {
      const response = await handler(request)
      const answer = readAnswer(response)
      if (answer.kind !== 'status') return response
      const { proposal, replayed, result } = answer
      // Either the idempotency record lags, which is harmless, or STATUS reported `executed` too early.
      if (isQueued(answer) && replayed && proposal !== undefined && proposal === this.#executedByStatus)
        this.#whenInDoubt ??= await this.#witness?.read()
      const isExecuted = answer.state === 'executed'
      this.#executedByStatus = isExecuted && request.method === 'GET' ? proposal : undefined
      if (!isExecuted) return response
      const isFirst = proposal === undefined ? !replayed : !this.#executed.has(proposal)
      if (proposal !== undefined) this.#executed.add(proposal)
      const hasWritten = result?.changed !== false && (result?.claim ?? 'success') === 'success'
      // STATUS may omit the result, so let the replay that follows update it.
      if (isFirst || this.#due) this.#due = hasWritten ? { entity: result?.entity?.id } : undefined
      return response
    }
  }

  /** Returns whether a write landed after it was reported. If so, the snapshot `now` may be stale. */
  async awaitWrite(now: Snapshot, hasChanged: boolean): Promise<boolean> {
    const [witness, due, whenInDoubt] = [this.#witness, this.#due, this.#whenInDoubt]
    this.#due = undefined
    this.#whenInDoubt = undefined
    if (whenInDoubt && effectsBetween(whenInDoubt, now).length > 0) return true
    if (!witness || !due) return false
    if (this.#waitMs > 0) return untilStill(witness, this.#waitMs, now)
    if (hasChanged || this.#vainWaits === MOST_VAIN_WAITS) return false
    const began = performance.now()
    while (performance.now() - began < this.#mostMs) {
      await sleep(POLL_MS)
      if (!effectsBetween(now, await witness.read()).some((effect) => isAbout(due.entity, effect))) continue
      this.#waitMs = 2 * (performance.now() - began)
      return untilStill(witness, this.#waitMs, now)
    }
    this.#vainWaits++
    return false
  }
}
