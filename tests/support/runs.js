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
