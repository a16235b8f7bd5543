import { groupBy, sum, unique } from '@nil-bench/base'
import { METRIC_KEYS, METRICS, type Measure } from './metrics.ts'
import { type Outcome, tallyOf } from './outcome.ts'
import type { Figures, Rates } from './report.ts'
import { passK } from './stats/pass-k.ts'
import { clusteredRate, type Rate, type Tally } from './stats/rate.ts'

/** A measure added up over the outcomes that share a key. */
export function talliesBy(
  outcomes: readonly Outcome[],
  measure: Measure,
  keyOf: (outcome: Outcome) => string,
): Map<string, Tally> {
  const tallies = new Map<string, Tally>()
  for (const outcome of outcomes) {
    const tally = tallyOf(outcome, measure)
    if (!tally) continue
    const key = keyOf(outcome)
    const [count, of] = tallies.get(key) ?? [0, 0]
    tallies.set(key, [count + tally[0], of + tally[1]])
  }
  return tallies
}

export const byCase = (outcome: Outcome) => outcome.case
const byCluster = (outcome: Outcome) => outcome.cluster ?? outcome.case

function keysOf(outcomes: readonly Outcome[], pick: (outcome: Outcome) => object | undefined): Set<string> {
  const keys = new Set<string>()
  for (const outcome of outcomes) for (const key in pick(outcome)) keys.add(key)
  return keys
}

function ratesOf(outcomes: readonly Outcome[], trials: number, arm?: string): Rates {
  const present = keysOf(outcomes, (outcome) => (arm === undefined ? outcome.metrics : outcome.arms?.[arm]))
  const rates: Rates = {}
  for (const metric of METRIC_KEYS.filter((key) => present.has(key))) {
    rates[metric] = clusteredRate([...talliesBy(outcomes, { metric, arm }, byCluster).values()])
    if (METRICS[metric].passes) {
      rates.passK = passK([...talliesBy(outcomes, { metric, arm }, byCase).values()], trials)
    }
  }
  return rates
}

export function figuresOf(outcomes: readonly Outcome[], trials: number): Figures {
  const arms = [...keysOf(outcomes, (outcome) => outcome.arms)]
  const amounts = [...keysOf(outcomes, (outcome) => outcome.totals)]
  return {
    metrics: ratesOf(outcomes, trials),
    arms: Object.fromEntries(arms.map((arm) => [arm, ratesOf(outcomes, trials, arm)])),
    totals: Object.fromEntries(amounts.map((key) => [key, sum(outcomes.map((o) => o.totals?.[key] ?? 0))])),
  }
}

export function breakdownOf(outcomes: readonly Outcome[], trials: number) {
  const labels = unique(outcomes.flatMap((outcome) => Object.keys(outcome.groups ?? {})))
  const groupsOf = (label: string) =>
    [...groupBy(outcomes, (outcome) => outcome.groups?.[label])].flatMap(([name, members]) => {
      const cases = members.filter(({ status }) => status === 'scored').length
      return name === undefined ? [] : [[name, { cases, ...figuresOf(members, trials) }] as const]
    })
  return Object.fromEntries(labels.map((label) => [label, Object.fromEntries(groupsOf(label))]))
}

export function rateOf(
  figures: Pick<Figures, 'metrics' | 'arms'>,
  { arm, metric }: Measure,
): Rate | undefined {
  return (arm === undefined ? figures.metrics : figures.arms[arm])?.[metric]
}

/** Every rate that the figures hold. */
export function ratesIn(figures: Figures): (Measure & { rate: Rate })[] {
  return [undefined, ...Object.keys(figures.arms)].flatMap((arm) =>
    METRIC_KEYS.flatMap((metric) => {
      const rate = rateOf(figures, { arm, metric })
      return rate ? [{ arm, metric, rate }] : []
    }),
  )
}
