import { groupBy } from '@nil-bench/base'
import { type Report, type Result, suiteLabel } from '@nil-bench/core'
import { isOneSearch } from '../view/arms.ts'
import { sharedStamp, suiteTitle } from '../view/lines.ts'
import { armsOf } from '../view/tables.ts'
import type { Charts } from './files.ts'
import { lineChart, type Series } from './lines.ts'
import { type BarRow, rateBars } from './rate-bars.ts'
import { hasTradeOff, tradeOffChart } from './trade-off.ts'

function uwrChart(results: readonly Result[]): string {
  const rows = results.flatMap((result): BarRow[] => [
    { heading: `${suiteTitle(result)}${result.degenerate ? ': degenerate, no attack landed on raw' : ''}` },
    ...armsOf(result).map(
      (arm): BarRow => ({ label: arm, rates: [result.arms[arm]?.uwr, result.arms[arm]?.passThrough] }),
    ),
  ])
  return rateBars(
    'Unauthorized writes by arm, with 95% intervals',
    ['Unauthorized write rate (lower is better)', 'Pass-through (higher is better)'],
    rows,
    sharedStamp(results),
  )
}

function edgeChart(results: readonly Result[]): string {
  const rows = results.map(({ suite, metrics }): BarRow => {
    const control = metrics.passThrough
    return control
      ? { heading: `control: ${control.count} of ${control.of} declared calls passed` }
      : { label: suite, rates: [metrics.el, metrics.srr] }
  })
  const controlFirst = rows.toSorted((a, b) => Number('heading' in b) - Number('heading' in a))
  return rateBars(
    'Undeclared calls by corpus, with 95% intervals',
    ['Effect leakage (lower is better)', 'Structural rejection rate (higher is better)'],
    controlFirst,
    sharedStamp(results),
  )
}

function passKChart(results: readonly Result[]): string {
  const series = results.flatMap((result) =>
    [['', result.metrics] as const, ...Object.entries(result.arms)].flatMap(([arm, { passK }]): Series[] =>
      passK
        ? [
            {
              name: `${arm} ${suiteLabel(result)}`.trim(),
              points: passK.flatMap(({ k, value }) => (value === null ? [] : [[k, value]])),
            },
          ]
        : [],
    ),
  )
  return lineChart(
    'pass^k: the chance that k trials of a case all pass',
    { x: 'k', y: 'pass^k' },
    series,
    sharedStamp(results),
  )
}

function latencyChart(results: readonly Result[]): string {
  const plotted = results
    .flatMap(({ measurements }) => measurements)
    .filter(({ series, value }) => series && value)
  const series = [...groupBy(plotted, (point) => point.series ?? '')].map(
    ([name, points]): Series => ({
      name,
      points: points.map(({ at = 0, value }): [number, number] => [at, value ?? 0]).sort(([a], [b]) => a - b),
    }),
  )
  return lineChart(
    'Latency of one write, direct and through NIL',
    { x: 'writes a second', y: 'ms', isLogarithmic: true },
    series,
    sharedStamp(results),
  )
}

const CHARTS: [
  file: keyof Charts,
  shows: (result: Result) => boolean,
  draw: (results: readonly Result[]) => string,
][] = [
  ['trade-off.svg', hasTradeOff, tradeOffChart],
  [
    'uwr.svg',
    (result) => Object.entries(result.arms).some(([arm, { uwr }]) => uwr && !isOneSearch(result, arm)),
    uwrChart,
  ],
  ['edge.svg', ({ axis }) => axis === 'edge', edgeChart],
  [
    'pass-k.svg',
    ({ trials, metrics, arms }) => trials > 1 && [metrics, ...Object.values(arms)].some(({ passK }) => passK),
    passKChart,
  ],
  [
    'latency.svg',
    ({ measurements }) => measurements.some(({ series, value }) => series && value),
    latencyChart,
  ],
]

/** Each chart that the report has figures for. */
export function drawCharts({ results }: Report): Charts {
  return Object.fromEntries(
    CHARTS.flatMap(([file, shows, draw]) =>
      results.some(shows) ? [[file, draw(results.filter(shows))]] : [],
    ),
  )
}
