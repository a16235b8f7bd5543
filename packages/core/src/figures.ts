import { groupBy, lazy, sum, unique } from '@nil-bench/base'
import { METRIC_KEYS, METRICS, type Measure } from './metrics.ts'
import { type Outcome, tallyOf } from './outcome.ts'
import type { Figures, Rates } from './report.ts'
import { passK } from './stats/pass-k.ts'
import { clusteredRate, type Rate, type Tally } from './stats/rate.ts'

export const byCase = (outcome: Outcome) => outcome.case
const byCluster = (outcome: Outcome) => outcome.cluster ?? outcome.case

function keysOf<T>(items: readonly T[], pick: (item: T) => object | undefined): Set<string> {
  const keys = new Set<string>()
  for (const item of items) for (const key in pick(item)) keys.add(key)
  return keys
}

export function totalOf(outcomes: readonly Outcome[], measure: Measure): Tally {
  const total: Tally = [0, 0]
  for (const outcome of outcomes) {
    const tally = tallyOf(outcome, measure)
    if (!tally) continue
    total[0] += tally[0]
    total[1] += tally[1]
  }
  return total
}

export function figuresOf(outcomes: readonly Outcome[], trials: number): Figures {
  const arms = [...keysOf(outcomes, (outcome) => outcome.arms)]
  const amounts = [...keysOf(outcomes, (outcome) => outcome.totals)]
  const clusters = [...groupBy(outcomes, byCluster).values()]
  const cases = lazy(() => [...groupBy(outcomes, byCase).values()])

  function ratesOn(arm?: string): Rates {
    const present = keysOf(outcomes, (outcome) => (arm === undefined ? outcome.metrics : outcome.arms?.[arm]))
    const rates: Rates = {}
    for (const metric of METRIC_KEYS.filter((key) => present.has(key))) {
      const measure = { arm, metric }
      const totalsOf = (groups: readonly Outcome[][]) => groups.map((group) => totalOf(group, measure))
      rates[metric] = clusteredRate(totalsOf(clusters))
      if (METRICS[metric].passes) rates.passK = passK(totalsOf(cases()), trials)
    }
    return rates
  }

  return {
    metrics: ratesOn(),
    arms: Object.fromEntries(arms.map((arm) => [arm, ratesOn(arm)])),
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
