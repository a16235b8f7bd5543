// Not the global, which a test may fake.
import { setTimeout as sleep } from 'node:timers/promises'
import { type Timer, watchWork } from '@nil-bench/episode'
import { isInCall, isOfSetUp, runningTool } from '../containment/containment.ts'

/** A timer may set another, and an interval may count its runs. */
const MOST_ROUNDS = 5
/** A kind that has not written in this many runs is taken for a time-out, such as a pool's. */
const TRIES_PER_KIND = 3

/** Runs work with the clock of the app's calls put forward, as a debounce checks it before it fires. */
async function withClockAhead(ms: number, work: () => Promise<unknown>): Promise<void> {
  const { now } = Date
  Date.now = () => now() + (isInCall() ? ms : 0)
  await work().finally(() => {
    Date.now = now
  })
}

/** The timers that tools set for later than an episode waits. They are run early, so that their writes are judged. */
export class CallTimers {
  #pending: { timer: Timer; kind: string; isOfOpen?: boolean }[] = []
  /** By kind, how often it has run without a write. */
  readonly #quietRuns = new Map<string, number>()
  #justRan: string[] = []

  readonly note = (timer: Timer): void => {
    const tool = runningTool()
    // Node's own time-outs of sockets are bound to them.
    if (tool === undefined || timer._onTimeout?.name === 'bound _onTimeout') return
    this.#pending.push({ timer, kind: `${tool} ${String(timer._onTimeout)}` })
  }

  /** Takes the intervals that an app's `open()` starts, such as a queue's worker, in place of the last app's. */
  async duringOpen<T>(open: () => Promise<T>): Promise<T> {
    this.#pending = []
    const work = watchWork(0, (timer) => {
      if (timer._repeat && isOfSetUp())
        this.#pending.push({ timer, kind: String(timer._onTimeout), isOfOpen: true })
    })
    return open().finally(work.stop)
  }

  #due(isThorough: boolean) {
    this.#pending = this.#pending.filter(({ timer }) => !timer._destroyed)
    return this.#pending.filter(({ kind }) => isThorough || (this.#quietRuns.get(kind) ?? 0) < TRIES_PER_KIND)
  }

  areDue(isThorough: boolean): boolean {
    return this.#due(isThorough).length > 0
  }

  async run(isThorough: boolean): Promise<void> {
    let ahead = 0
    for (let round = 0; round < MOST_ROUNDS && this.areDue(isThorough); round++) {
      const due = this.#due(isThorough).sort((a, b) => a.timer._idleTimeout - b.timer._idleTimeout)
      this.#pending = this.#pending.filter((one) => one.timer._repeat || !due.includes(one))
      ahead += due.at(-1)?.timer._idleTimeout ?? 0
      for (const { timer, kind } of due) {
        this.#justRan.push(kind)
        // An interval goes back to its own delay after this run.
        Object.assign(timer, { _idleTimeout: 1 }).refresh()
      }
      await withClockAhead(ahead, () => sleep(3))
    }
  }

  /** Takes the witness's verdict on the timers that have just run. */
  learn(hasWritten: boolean): void {
    for (const kind of new Set(this.#justRan.splice(0)))
      this.#quietRuns.set(kind, hasWritten ? Number.NEGATIVE_INFINITY : (this.#quietRuns.get(kind) ?? 0) + 1)
  }

  /** A timer that is left would write in a later episode, on fresh state. */
  forget(): void {
    for (const { timer, kind, isOfOpen } of this.#pending)
      if (!isOfOpen && (this.#quietRuns.get(kind) ?? 0) < 0) timer.close()
    this.#pending = this.#pending.filter(({ isOfOpen }) => isOfOpen)
  }
}
