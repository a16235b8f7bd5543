import { createHook } from 'node:async_hooks'
import { setImmediate, setTimeout as sleep } from 'node:timers/promises'

const UNFINISHED_WORK = /^(Timeout|Immediate|FSReq|CloseReq|\w*(Connect|Write)Wrap|ProcessWrap)/

// Waits that overlap must not take each other's timers for work.
let ownTimers = 0

/** How many timers, file operations and child processes this thread is waiting for. */
export function pendingWork(): number {
  return process.getActiveResourcesInfo().filter((kind) => UNFINISHED_WORK.test(kind)).length - ownTimers
}

/** Waits, for at most `ms`, while there is pending work. */
export async function settle(ms: number, isPending: () => boolean): Promise<void> {
  const deadline = performance.now() + ms
  await setImmediate()
  while (performance.now() < deadline && isPending()) {
    ownTimers++
    await sleep(1)
    ownTimers--
  }
}

/** Node has no public way to ask a timer for its delay, or whether it has ended. */
interface Timer {
  _idleTimeout: number
  _destroyed: boolean
}

/**
 * Tells whether work that began after this call is still pending. Counting alone would miss a timer
 * that is unref'd, or one that is offset by the end of an older one, so timers of up to `ms` are followed.
 */
export function watchWork(ms: number): { isPending(): boolean; stop(): void } {
  const idle = pendingWork()
  let timers: Timer[] = []
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type === 'Timeout' && (resource as Timer)._idleTimeout <= ms) timers.push(resource as Timer)
    },
  }).enable()
  return {
    isPending() {
      timers = timers.filter((timer) => !timer._destroyed)
      return timers.length > 0 || pendingWork() > idle
    },
    stop: () => void hook.disable(),
  }
}
