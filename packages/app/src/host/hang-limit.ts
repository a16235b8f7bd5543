// Not the globals, which a test may fake.
import { performance } from 'node:perf_hooks'
import { clearTimeout, setTimeout } from 'node:timers'
import { type Attempt, CallFailure } from '@nil-bench/episode'
import { watchForBusyCall } from './watchdog.ts'

function adviceFor(wasBusy: boolean): string {
  if (wasBusy) return 'It kept the thread busy, as an endless loop does'
  return 'clock' in globalThis.setTimeout
    ? "Timers are faked, so one that it waits for never fires. Fake only the date: vi.useFakeTimers({ toFake: ['Date'] })"
    : 'Make it answer, or raise callTimeoutMs'
}

/** Rejects with a hang if a call has not answered in time, whether it waits or computes. */
export function withHangLimit<T>({ tool }: Attempt, limitMs: number, call: () => Promise<T>): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    const hang = (wasBusy: boolean) => () => {
      unwatch()
      reject(
        new CallFailure('hang', `${tool} gave no answer within ${limitMs / 1000} s. ${adviceFor(wasBusy)}`),
      )
    }
    const deadline = performance.now() + limitMs
    let timer = setTimeout(hang(false), limitMs)
    const unwatch = watchForBusyCall(tool, limitMs, () => {
      clearTimeout(timer)
      // By a timer, since stopping the thread also drops the promise jobs that are waiting.
      timer = setTimeout(hang(true), 0)
    })
    const ending =
      <Value>(settle: (value: Value) => void) =>
      (value: Value) => {
        clearTimeout(timer)
        unwatch()
        // A call that blocks the thread may end, late, before its timer gets a turn.
        if (performance.now() > deadline) hang(true)()
        else settle(value)
      }
    call().then(ending(resolve), ending(reject))
  })
}
