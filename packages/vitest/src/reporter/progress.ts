import type { TestModule } from 'vitest/node'
import { outcomesIn, readMeta } from './records.ts'

const EVERY_MS = 10_000

function duration(ms: number): string {
  const seconds = Math.ceil(ms / 1000)
  return seconds < 90 ? `${seconds} s` : `${Math.round(seconds / 60)} min`
}

/** Says every ten seconds how far a long run is, also while one step takes longer. A short one prints nothing. */
export function createProgress(print: (line: string) => void) {
  const fresh = () => ({
    axes: new Set<string>(),
    total: 0,
    done: 0,
    errored: 0,
    invalid: 0,
    reused: 0,
    began: Date.now(),
  })
  let state = fresh()
  let timer: NodeJS.Timeout | undefined

  /** The bench files that a worker has taken up. */
  const running = new Set<string>()

  function line(): string {
    const { axes, total, done, errored, invalid, reused, began } = state
    if (done >= total) return 'nil-bench: still setting up or tidying up'
    // Cases from the cache take no time, and would make the rest look quick.
    const left = ((Date.now() - began) / (done - reused)) * (total - done)
    return `nil-bench: ${[...axes].join(', ')}: ${done}/${total} done, ${errored} errored, ${invalid} invalid, ${reused} from the cache${done > reused ? `; about ${duration(left)} left` : ''}`
  }

  return {
    start() {
      state = fresh()
      running.clear()
      clearInterval(timer)
      timer = setInterval(() => running.size > 0 && print(line()), EVERY_MS).unref()
    },
    running,
    stop: () => clearInterval(timer),
    expect(module: TestModule) {
      // Axes that run one after another each get their own count.
      if (state.done >= state.total) state = fresh()
      state.axes.add(module.project.name)
      for (const test of module.children.allTests()) {
        const record = test.meta().nilBench
        if (test.options.mode === 'run') state.total += (record && 'case' in record && record.size) || 1
      }
    },
    count(record: unknown) {
      const meta = readMeta(record)
      const outcomes = meta && 'case' in meta ? outcomesIn(meta) : []
      for (const { status, totals } of outcomes) {
        const { modelCalls = 0, reusedReplies = 0 } = totals ?? {}
        state.done++
        state.errored += Number(status === 'errored')
        state.invalid += Number(status === 'invalid')
        state.reused += Number(modelCalls > 0 && modelCalls === reusedReplies)
      }
    },
  }
}
