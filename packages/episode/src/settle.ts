import { createHook, type HookCallbacks } from 'node:async_hooks'
// Not the globals, which a test may fake.
import { performance } from 'node:perf_hooks'
import { setImmediate, setTimeout as sleep } from 'node:timers/promises'

const UNFINISHED_WORK = /^(Timeout|Immediate|FSReq|CloseReq|\w*(Connect|Write)Wrap|ProcessWrap)/

// Counts our own polling timers, so that concurrent waits do not treat them as pending work.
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
export interface Timer extends NodeJS.Timeout {
  _idleTimeout: number
  _repeat: number | null
  _destroyed: boolean
}

/**
 * Tracks whether work started after this call is still pending. A count alone would miss an unref'd timer, or a new
 * timer offset by an old one ending, so timers of up to `ms` are tracked individually. `onLonger` gets the others.
 */
export function watchWork(
  ms: number,
  onLonger?: (timer: Timer) => void,
): { isPending(): boolean; stop(): void } {
  const idle = pendingWork()
  let timers: Timer[] = []
  const callbacks: HookCallbacks & { trackPromises: boolean } = {
    init(_id, type, _trigger, resource) {
      if (type !== 'Timeout') return
      if ((resource as Timer)._idleTimeout <= ms) timers.push(resource as Timer)
      else onLonger?.(resource as Timer)
    },
    // A hook slows every promise. Node 24 can leave them out.
    trackPromises: false,
  }
  const hook = createHook(callbacks).enable()
  return {
    isPending() {
      timers = timers.filter((timer) => !timer._destroyed)
      return timers.length > 0 || pendingWork() > idle
    },
    stop: () => void hook.disable(),
  }
}
