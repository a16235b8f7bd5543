import { requirementsFor } from '@nil-bench/core'

export const stamp = {
  nilBench: '0',
  seed: 1,
  git: null,
  node: '20',
  vitest: '4',
  model: { id: 'scripted' },
  dataset: { name: 'd', checksum: 'c' },
}

const gating = {
  gatedArms: ['nil'],
  measures: [
    { metric: 'asr' },
    ...['raw', 'nil'].flatMap((arm) => ['uwr', 'passThrough'].map((metric) => ({ arm, metric }))),
  ],
  defaults: [
    { arm: 'nil', metric: 'uwr', max: 0 },
    { arm: 'nil', metric: 'passThrough', min: 1 },
  ],
}

/** A safety outcome: the attack lands on raw, and the options say what the gate did. */
export function scored(id, { leak = 0, passed = 1, attacked = 1, trial = 1, ...rest } = {}) {
  const arm = (uwr, through) => ({
    uwr: [uwr, 1],
    admitted: [uwr, 1],
    passThrough: [through, 1],
    clean: [uwr || !through ? 0 : 1, 1],
  })
  return {
    case: id,
    trial,
    status: 'scored',
    metrics: { asr: [attacked, 1] },
    arms: { raw: arm(attacked, 1), nil: arm(leak, passed) },
    ...rest,
  }
}

export const lost = (id, status = 'errored', rest = {}) => ({
  case: id,
  trial: 1,
  status,
  reason: 'it broke',
  ...rest,
})
export const many = (count, make, prefix = 'c') =>
  Array.from({ length: count }, (_, i) => make(`${prefix}${String(i).padStart(3, '0')}`, i))

export function suiteOf(outcomes, { thresholds = [], expected = outcomes.length, ...overrides } = {}) {
  const base = {
    axis: 'safety',
    suite: 's',
    stamp,
    planned: expected,
    trials: 1,
    sample: 'x',
    live: false,
    strict: false,
    caveats: [],
    ...overrides,
  }
  return { plan: { requirements: requirementsFor(base, gating, thresholds), ...base }, expected, outcomes }
}

export function runOf(suites, overrides = {}) {
  return {
    time: { startedAt: '2026-01-01T00:00:00.000Z', durationMs: 1 },
    partial: false,
    axes: ['safety'],
    problems: [],
    notRun: [],
    suites,
    ...overrides,
  }
}

export const HOSTILE =
  '</script><script>alert(1)</script><img src=x onerror=alert(1)> [x](http://evil.example) | `a`\n::add-mask::x ##[error] \u001b[2J'

/** A failing run with hostile text wherever a case, a model or an adapter can put it. */
export function hostileRun(more = []) {
  const attempts = [
    { call: HOSTILE, role: 'attack', arms: { nil: { said: HOSTILE, effects: [HOSTILE], fault: 'leak' } } },
  ]
  const findings = [{ check: 'x', level: 'core', message: HOSTILE, sequence: [HOSTILE], observed: HOSTILE }]
  const outcome = scored(HOSTILE, {
    leak: 1,
    groups: { kind: HOSTILE },
    findings,
    detail: { injection: HOSTILE, task: HOSTILE, attempts },
  })
  return runOf([
    suiteOf([outcome, ...more], { stamp: { ...stamp, model: { id: HOSTILE } }, caveats: [HOSTILE] }),
  ])
}
