// Not the globals, which a test may fake.
import { clearTimeout, setTimeout } from 'node:timers'

/** Rejects, and aborts the signal, when the work has not settled in time. `who` begins the message. */
export function withDeadline<T>(
  work: (signal: AbortSignal) => T | PromiseLike<T>,
  ms: number,
  who: string,
): Promise<T> {
  const abort = new AbortController()
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      reject(new DeadlineError(`${who} gave no answer within ${ms / 1000} s`))
      abort.abort()
    }, ms)
    Promise.resolve(abort.signal)
      .then(work)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer))
  })
}

export class DeadlineError extends Error {
  override name = 'DeadlineError'
}
