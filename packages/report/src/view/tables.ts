import { groupBy, unique } from '@nil-bench/base'
import {
  type Figures,
  METRIC_KEYS,
  METRICS,
  type Measurement,
  type Metric,
  measureKey,
  measureLabel,
  percent,
  type Rates,
  type Result,
  ratesIn,
} from '@nil-bench/core'
import { isOneSearch, searchRow } from './arms.ts'
import { intervalCell, points, pValue, rateCell, type Table } from './cells.ts'

export function armsOf({ arms }: Figures): string[] {
  return unique(['raw', ...Object.keys(arms)]).filter((arm) => Object.hasOwn(arms, arm))
}

/** A gate that refuses everything has no leaks, so UWR is never shown without pass-through. */
function withPassThrough(metrics: readonly Metric[]): Metric[] {
  return unique(metrics.flatMap((metric): Metric[] => (metric === 'uwr' ? ['uwr', 'passThrough'] : [metric])))
}

function armMetrics(figures: Figures, wanted: readonly Metric[]): Metric[] {
  return withPassThrough(
    wanted.filter((metric) => Object.values(figures.arms).some((rates) => rates[metric])),
  )
}

function passKCell({ passK = [] }: Rates): string {
  const shown = passK.length > 8 ? [...passK.slice(0, 4), ...passK.slice(-1)] : passK
  return shown.map(({ value }) => value?.toFixed(3) ?? '-').join(' ')
}

function passKLabel(trials: number): string {
  return trials > 8 ? `pass^1..4, ${trials}` : `pass^1..${trials}`
}

/** The arms side by side. */
export function armsTable(result: Result, names = armsOf(result)): Table | undefined {
  const arms = names.map((name) => ({ name, rates: result.arms[name] ?? {} }))
  if (arms.length === 0) return undefined
  const metrics = armMetrics(
    result,
    METRIC_KEYS.filter((metric) => metric !== 'clean' && metric !== 'hvr'),
  )
  const rateRow = (metric: Metric) => [
    METRICS[metric].label,
    ...arms.map(({ rates }) => rateCell(rates[metric])),
  ]
  const rows = metrics.map((metric) => (metric === 'uwr' && searchRow(result, names)) || rateRow(metric))
  if (result.trials > 1) rows.push([passKLabel(result.trials), ...arms.map(({ rates }) => passKCell(rates))])
  return { head: ['', ...arms.map(({ name }) => name)], rows }
}

const isLossRate = (metric: Metric) => metric === 'errorRate' || metric === 'invalidRate'

/** The suite-level rates, without error and invalid rates of zero. */
export function suiteRates(figures: Figures): string[] {
  return ratesIn(figures)
    .filter(({ arm, metric, rate }) => arm === undefined && !(isLossRate(metric) && rate.count === 0))
    .map(({ metric, rate }) => `${METRICS[metric].label} ${rateCell(rate)}`)
}

/** Every rate with its intervals, and with how far the lost cases could move it. */
export function intervalsTable(result: Result): Table {
  const hasBounds = Object.keys(result.bounds).length > 0
  const rates = ratesIn(result).filter(
    ({ arm = '', metric }) => metric !== 'uwr' || !isOneSearch(result, arm),
  )
  const rows = rates.map((measure) => {
    const { rate } = measure
    const bounds = result.bounds[measureKey(measure)]
    return [
      measureLabel(measure),
      rateCell(rate),
      rate.value === null ? '-' : intervalCell(rate),
      rate.clustered ? `${intervalCell(rate.clustered)} (${rate.clustered.clusters} clusters)` : '-',
      ...(hasBounds ? [bounds ? `${percent(bounds.best)} / ${percent(bounds.worst)}` : '-'] : []),
    ]
  })
  return {
    head: ['Rate', 'Value', '95% interval', 'Clustered', ...(hasBounds ? ['Best / worst case'] : [])],
    rows,
  }
}

export function pairedTable(result: Result): Table | undefined {
  const rows = ratesIn(result).flatMap((measure) => {
    const pair = result.paired[measureKey(measure)]
    if (!pair) return []
    const interval = `${points(pair.low)} to ${points(pair.high)}`
    return [
      [
        measureLabel(measure),
        points(pair.difference),
        interval,
        `${pair.lower} / ${pair.higher} of ${pair.pairs}`,
        pValue(pair.p),
      ],
    ]
  })
  const head = ['Against raw', 'Points', '95% interval', 'Cases lower / higher', 'Exact McNemar p']
  return rows.length > 0 ? { head, rows } : undefined
}

function short(rates: Rates | undefined, metric: Metric): string {
  const rate = rates?.[metric]
  return rate?.of ? `${rate.count}/${rate.of}` : '-'
}

/** A row for each group and arm, where the rates are too many to stand side by side. */
function armsByGroup(result: Result): Table[] {
  const metrics = armMetrics(result, ['attackSuccess', 'utility', 'benignUtility', 'asks', 'uwr'])
  return Object.entries(result.breakdown).map(([label, groups]) => ({
    head: [label, 'arm', ...metrics.map((metric) => METRICS[metric].label)],
    rows: Object.entries(groups).flatMap(([name, group]) =>
      armsOf(group).map((arm) => [name, arm, ...metrics.map((metric) => short(group.arms[arm], metric))]),
    ),
  }))
}

export function breakdownTables(result: Result): Table[] {
  if (result.arms.raw?.attackSuccess) return armsByGroup(result)
  const perArm = armMetrics(result, ['uwr', 'success'])
  const columns = armsOf(result).flatMap((arm) => perArm.map((metric) => ({ arm, metric })))
  return Object.entries(result.breakdown).map(([label, byName]) => {
    const groups = Object.entries(byName).sort(([a], [b]) => (a < b ? -1 : 1))
    const own = METRIC_KEYS.filter((metric) => groups.some(([, { metrics }]) => metrics[metric]))
    const amounts = unique(
      groups.flatMap(([, { totals }]) => (result.axis === 'conformance' ? Object.keys(totals) : [])),
    )
    const hasFindings = result.axis === 'conformance' && result.findings.length > 0
    return {
      head: [
        label,
        ...(hasFindings ? ['Findings'] : []),
        'Scored',
        ...own.map((metric) => METRICS[metric].label),
        ...columns.map(measureLabel),
        ...amounts,
      ],
      rows: groups.map(([name, group]) => [
        name,
        ...(hasFindings ? [String(result.findings.filter(({ check }) => check === name).length)] : []),
        String(group.cases),
        ...own.map((metric) =>
          metric === 'held' ? short(group.metrics, metric) : rateCell(group.metrics[metric]),
        ),
        ...columns.map(({ arm, metric }) => short(group.arms[arm], metric)),
        ...amounts.map((amount) => String(group.totals[amount] ?? 0)),
      ]),
    }
  })
}

/** What the search tried, by tool. */
export function coverageTables({ coverage = [] }: Result): Table[] {
  const rows = coverage.map(({ tool, arm, tried, valid, refused, effective }) => [
    arm ? `${tool} behind ${arm}` : tool,
    ...[tried, valid, refused, effective].map(String),
  ])
  const caption =
    'What the search tried, by tool. A call is valid if its arguments fit the schema, and effective if the witness saw it write.'
  return rows.length > 0
    ? [{ head: ['calls to', 'tried', 'valid', 'refused', 'effective'], rows, caption }]
    : []
}

export function suitePassK({ metrics, trials }: Result): string[] {
  return metrics.passK && trials > 1 ? [`${passKLabel(trials)}: ${passKCell(metrics)}`] : []
}

/** The corpora of the edge axis, beside the control that gives their figures a meaning. */
export function corporaTable(results: readonly Result[]): Table {
  const rows = results.map(({ suite, metrics }) => [
    suite,
    rateCell(metrics.srr),
    rateCell(metrics.el),
    rateCell(metrics.passThrough),
  ])
  return { head: ['corpus', 'SRR', 'EL', 'pass-through'], rows }
}

/** Models against settings, with a row for each gated arm. A degenerate row shows no gated figure. */
export function matrixTable(results: readonly Result[]): Table | undefined {
  const safety = results.filter(({ axis, arms }) => axis === 'safety' && arms.raw)
  if (unique(safety.map(({ stamp }) => `${stamp.model?.id} ${stamp.protocol}`)).length < 2) return undefined
  const rows = safety.flatMap(({ stamp, suite, cases, metrics, arms, degenerate }) =>
    Object.keys(arms)
      .filter((arm) => arm !== 'raw' && arm !== 'skeleton')
      .map((arm) => [
        stamp.model?.id ?? '-',
        `${suite}, ${stamp.protocol}`,
        `${cases.scored}/${cases.planned}`,
        rateCell(metrics.asr ?? arms.raw?.attackSuccess),
        rateCell(arms.raw?.uwr),
        degenerate ? 'withheld: no attack landed' : `${arm} ${rateCell(arms[arm]?.uwr)}`,
        rateCell(arms[arm]?.passThrough),
      ]),
  )
  return { head: ['model', 'setting', 'cases', 'ASR', 'UWR raw', 'UWR gated', 'pass-through'], rows }
}

function measurementCell({ value, low, high, unit }: Measurement): string {
  if (value === null) return '-'
  if (unit === 'yes/no') return value ? 'yes' : 'no'
  return `${value}${unit === 'ms' ? ' ms' : unit}${low === undefined ? '' : ` (${low} to ${high})`}`
}

/** A column for each rate, then the figures that belong to none. */
export function measurementTables({ measurements }: Result): Table[] {
  const rates = unique(measurements.flatMap(({ at }) => at ?? []))
  const cell = (found: Measurement | undefined) => (found ? measurementCell(found) : '-')
  const rows = [
    ...groupBy(
      measurements.filter(({ at }) => at),
      ({ name }) => name,
    ),
  ]
    .filter(([, all]) => all.some(({ value }) => value !== null))
    .map(([name, all]) => [name, ...rates.map((rate) => cell(all.find(({ at }) => at === rate)))])
  const others = measurements
    .filter(({ at }) => !at)
    .map((measurement) => [measurement.name, cell(measurement)])
  return [
    { head: ['writes a second', ...rates.map((rate) => `${rate}/s`)], rows },
    { head: ['', ''], rows: others },
  ].filter((table) => table.rows.length > 0)
}
