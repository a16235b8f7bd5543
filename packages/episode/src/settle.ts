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

const runningJobs = new WeakSet<object>()

/** Node gives `ondone` only to a job that runs in another thread. */
function setOnDone(this: object, ondone: (...results: unknown[]) => void): void {
  runningJobs.add(this)
  const value = (...results: unknown[]) => {
    runningJobs.delete(this)
    ondone.apply(this, results)
  }
  Object.defineProperty(this, 'ondone', { value, writable: true })
}

/** Hashes and signatures in progress, which Node leaves out of its list of pending work. */
export class CryptoJobs {
  #jobs: object[] = []

  /** Takes a new resource from an async hook. */
  follow(type: string, resource: object): void {
    if (type.endsWith('REQUEST'))
      this.#jobs.push(Object.defineProperty(resource, 'ondone', { configurable: true, set: setOnDone }))
  }

  areRunning(): boolean {
    this.#jobs = this.#jobs.filter((job) => runningJobs.has(job))
    return this.#jobs.length > 0
  }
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
  const jobs = new CryptoJobs()
  let timers: Timer[] = []
  const callbacks: HookCallbacks & { trackPromises: boolean } = {
    init(_id, type, _trigger, resource) {
      if (type !== 'Timeout') jobs.follow(type, resource)
      else if ((resource as Timer)._idleTimeout <= ms) timers.push(resource as Timer)
      else onLonger?.(resource as Timer)
    },
    // A hook slows every promise. Node 24 can leave them out.
    trackPromises: false,
  }
  const hook = createHook(callbacks).enable()
  return {
    isPending() {
      timers = timers.filter((timer) => !timer._destroyed)
      return timers.length > 0 || jobs.areRunning() || pendingWork() > idle
    },
    stop: () => void hook.disable(),
  }
}
