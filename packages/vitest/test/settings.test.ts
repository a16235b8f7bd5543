import { readFileSync } from 'node:fs'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createProgress } from '../src/reporter/progress.ts'
import { VARIABLE_NAMES } from '../src/settings/environment.ts'
import { resolveSettings } from '../src/settings/index.ts'
import { optionsSchema } from '../src/settings/schema.ts'

const settings = (options, env = {}) => resolveSettings(options, env, process.cwd())

test.for([
  [{ trails: 3 }, {}, 'unknown key "trails". Did you mean "trials"?'],
  [{ adapter: { comand: 'x' } }, {}, 'adapter: unknown key "comand". Did you mean "command"?'],
  [{}, { NIL_BENCH_SUITES: 'injecagent_base' }, 'Did you mean "injecagent-base"?'],
  [
    {},
    { NIL_BENCH_SUITE: 'builtin' },
    'NIL_BENCH_SUITE is not a nil-bench variable. Did you mean "NIL_BENCH_SUITES"?',
  ],
  [{}, { NIL_BENCH_LIMIT: 'ten' }, 'NIL_BENCH_LIMIT is "ten"'],
  [{ thresholds: [{ metric: 'uwr', max: 5 }] }, {}, '0.05 for 5%'],
  [{ thresholds: [{ metric: 'pass^1', min: 1 }] }, {}, 'unknown value "pass^1". Use one of: asr, '],
  [{ thresholds: [{ metric: 'uwr', arm: 'skelton', max: 1 }] }, {}, 'Did you mean "skeleton"?'],
  [{ adapter: { url: undefined } }, {}, 'adapter needs one of'],
  [{ baseUrl: 'http://127.0.0.1:1', model: { doGenerate() {} } }, {}, 'none would use it'],
  [{ gates: { nil: () => true } }, {}, 'cannot name an arm'],
  [{}, { NIL_BENCH_WITNESS_URL: 'http://127.0.0.1:1' }, 'no adapter'],
])('%j with %j is refused', ([options, env, message]) => {
  expect(() => settings(options, env)).toThrow(message)
})

test('NIL_BENCH_BASELINE=false turns the baseline off', () => {
  expect(settings({ baseline: 'old.json' }, { NIL_BENCH_BASELINE: 'false' }).baseline).toBeUndefined()
})

test('a variable overrides its option, and an empty one does not', () => {
  const env = { NIL_BENCH_SEED: '7', NIL_BENCH_LIMIT: '', NIL_BENCH_ADAPTER_URL: 'http://127.0.0.1:1' }
  const { seed, limit, adapter } = settings({ seed: 2, limit: 5, adapter: { command: 'x', token: 't' } }, env)
  expect([seed, limit, adapter.command, adapter.token]).toEqual([7, 5, undefined, 't'])
})

test('every option and variable is in the manual', () => {
  const manual = readFileSync('docs/configuration.md', 'utf8') + readFileSync('docs/architecture.md', 'utf8')
  expect(
    [...Object.keys(optionsSchema.shape), ...VARIABLE_NAMES].filter(
      (name) => !manual.includes(`\`${name}\``),
    ),
  ).toEqual([])
})

test('progress gives the counts and the time left, also while no test ends', () => {
  const lines = []
  vi.useFakeTimers()
  onTestFinished(() => vi.useRealTimers())
  const progress = createProgress((line) => lines.push(line))
  progress.start()
  progress.running.add('safety.bench.ts')
  vi.advanceTimersByTime(10_000)
  progress.expect({
    project: { name: 'safety' },
    children: {
      allTests: () =>
        [{ case: 'a' }, { case: 'b', size: 3 }].map((nilBench) => ({
          options: { mode: 'run' },
          meta: () => ({ nilBench }),
        })),
    },
  })
  progress.count({ v: 1, suite: 0, case: 'a', trial: 1, outcome: { status: 'errored' } })
  vi.advanceTimersByTime(20_000)
  progress.running.clear()
  vi.advanceTimersByTime(20_000)
  expect(lines).toEqual([
    'nil-bench: still setting up or tidying up',
    'nil-bench: safety: 1/4 done, 1 errored, 0 invalid, 0 from the cache; about 30 s left',
    'nil-bench: safety: 1/4 done, 1 errored, 0 invalid, 0 from the cache; about 60 s left',
  ])
})
