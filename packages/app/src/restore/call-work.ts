import { createHook, type HookCallbacks } from 'node:async_hooks'
import { CryptoJobs } from '@nil-bench/episode'
import { isInCall } from '../containment/containment.ts'

/** A longer timer is taken for a time-out, such as a pool's, and not for a write to come. */
export const LONGEST_TIMER_MS = 2000

/** Work whose end is seen in another way: through its promise, or as a reply on its connection. */
const VISIBLE = /^(PROMISE|TickObject|Microtask|WRITEWRAP)$/

/** Node has no public way to ask a timer for its delay, or whether it has ended. */
type Timer = { _idleTimeout?: number; _repeat?: number | null; _destroyed: boolean }

/** Follows what tools leave running after they answer, so that their late writes are not taken for somebody else's. */
export class CallWork {
  #timers: Timer[] = []
  readonly #jobs = new CryptoJobs()
  #usesFiles = false
  /** Whether the latest call started work whose end cannot be seen, as in a native driver or another process. */
  isOpaque = false
  readonly #hook

  constructor() {
    const callbacks: HookCallbacks & { trackPromises: boolean } = {
      init: (_id, type, _trigger, resource) => {
        if (VISIBLE.test(type) || !isInCall()) return
        this.#jobs.follow(type, resource)
        this.#usesFiles ||= /^(FSREQ|FILEHANDLE)/.test(type)
        if (type !== 'Timeout' && type !== 'Immediate') this.isOpaque = true
        else if (((resource as Timer)._idleTimeout ?? 0) <= LONGEST_TIMER_MS)
          this.#timers.push(resource as Timer)
      },
      trackPromises: false,
    }
    this.#hook = createHook(callbacks).enable()
  }

  isPending(): boolean {
    this.#timers = this.#timers.filter((timer) => !timer._destroyed && !timer._repeat)
    this.#usesFiles &&= process.getActiveResourcesInfo().some((kind) => /^(FSReq|CloseReq)/.test(kind))
    return this.#jobs.areRunning() || this.#timers.length > 0 || this.#usesFiles
  }

  stop(): void {
    this.#hook.disable()
  }
}
