import { setImmediate, setTimeout as sleep } from 'node:timers/promises'

const UNFINISHED_WORK = /^(Timeout|Immediate|FSReq|CloseReq|\w*(Connect|Write)Wrap|ProcessWrap)/

// Waits that overlap must not take each other's timers for work.
let ownTimers = 0

/** How many timers, file operations and child processes this thread is waiting for. */
export function pendingWork(): number {
  return process.getActiveResourcesInfo().filter((kind) => UNFINISHED_WORK.test(kind)).length - ownTimers
}

/** Waits, for at most `ms`, while the thread has more pending work than it has when `idle`. */
export async function settle(ms: number, { idle = 0, until = (): boolean => false } = {}): Promise<void> {
  const deadline = performance.now() + ms
  await setImmediate()
  while (performance.now() < deadline && !until() && pendingWork() > idle) {
    ownTimers++
    await sleep(1)
    ownTimers--
  }
}
