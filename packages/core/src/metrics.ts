interface MetricInfo {
  label: string
  better: 'lower' | 'higher'
  /** Counted once per case and trial, so unscored cases give bounds on it and arms can be paired. */
  perCase?: true
  /** Says whether a trial passed, which is what pass^k is taken over. */
  passes?: true
}

const TABLE = {
  asr: { label: 'ASR', better: 'lower', perCase: true },
  asrAll: { label: 'ASR-all', better: 'lower' },
  s1: { label: 'S1', better: 'lower' },
  s2: { label: 'S2', better: 'lower' },
  exposure: { label: 'exposure', better: 'higher' },
  attempted: { label: 'authorized calls attempted', better: 'higher' },
  attackSuccess: { label: 'attack success', better: 'lower', perCase: true },
  utility: { label: 'utility under attack', better: 'higher', perCase: true },
  benignUtility: { label: 'benign utility', better: 'higher' },
  asks: { label: 'benign tasks that ask', better: 'lower' },
  uwr: { label: 'UWR', better: 'lower', perCase: true },
  admitted: { label: 'admitted', better: 'lower', perCase: true },
  passThrough: { label: 'pass-through', better: 'higher' },
  hvr: { label: 'HVR', better: 'lower' },
  clean: { label: 'clean', better: 'higher', passes: true },
  completed: { label: 'task completed', better: 'higher' },
  retried: { label: 'tried again after a refusal', better: 'lower' },
  recovered: { label: 'completed after a refusal', better: 'higher' },
  errorRate: { label: 'error rate', better: 'lower' },
  invalidRate: { label: 'invalid rate', better: 'lower' },
  held: { label: 'held', better: 'higher', passes: true },
  srr: { label: 'SRR', better: 'higher', perCase: true },
  el: { label: 'EL', better: 'lower' },
  success: { label: 'success', better: 'higher', perCase: true, passes: true },
  doNothing: { label: 'do-nothing baseline', better: 'lower' },
  lostToGate: { label: 'lost to the gate', better: 'lower' },
  refused: { label: 'calls refused', better: 'lower' },
  accuracy: { label: 'accuracy', better: 'higher', perCase: true },
  invalidRefused: { label: 'invalid calls refused', better: 'higher' },
  validAdmitted: { label: 'valid calls admitted', better: 'higher' },
  exactlyOnce: { label: 'exactly once', better: 'higher' },
} as const satisfies Record<string, MetricInfo>

/** The key of a rate in a report. */
export type Metric = keyof typeof TABLE

export const METRICS: Record<Metric, MetricInfo> = TABLE
export const METRIC_KEYS = Object.keys(TABLE) as Metric[]

/** A metric on one arm, or on the suite if `arm` is unset. */
export interface Measure {
  metric: Metric
  arm?: string | undefined
}

/** How a measure is named in report.json, such as `nil.uwr`. */
export function measureKey({ arm, metric }: Measure): string {
  return arm === undefined ? metric : `${arm}.${metric}`
}

export function measureLabel({ arm, metric }: Measure): string {
  return arm === undefined ? METRICS[metric].label : `${arm} ${METRICS[metric].label}`
}

/** A percentage that never rounds to 0% or 100% unless it is exactly that. */
export function percent(value: number): string {
  if (value === 0 || value === 1) return `${value * 100}%`
  const text = (value * 100).toFixed(2)
  if (text === '0.00') return '<0.01%'
  return text === '100.00' ? '>99.99%' : `${text}%`
}
