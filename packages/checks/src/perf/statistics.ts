import { sum } from '@nil-bench/base'
import { type Measurement, t95 } from '@nil-bench/core'
import hdr from 'hdr-histogram-js'
import type { Samples } from './load.ts'

const PERCENTILES = [50, 90, 99, 99.9]
/** A percentile with fewer samples than this above it is too noisy to report. */
const SAMPLES_ABOVE = 10
const KEPT_UP_MS = 10

export function percentile(milliseconds: readonly number[], at: number): number {
  const histogram = hdr.build({ numberOfSignificantValueDigits: 3 })
  for (const ms of milliseconds) histogram.recordValue(Math.round(ms * 1000))
  return histogram.getValueAtPercentile(at) / 1000
}

const rounded = (value: number) => Number(value.toPrecision(4))

/** Acknowledged writes per second, up to the last response. */
function throughputOf({ latency, acknowledged }: Samples, rate: number): number {
  const ended = latency.reduce((last, ms, index) => Math.max(last, (index + 1) / rate + ms / 1000), 0)
  return acknowledged.filter(Boolean).length / ended
}

export function summaryOf(arm: string, rate: number, runs: readonly Samples[]) {
  // Failures stay in: leaving out a time-out would hide the very stall that caused it.
  const latency = runs.flatMap((run) => run.latency)
  const errors = runs.flatMap((run) => run.acknowledged).filter((ok) => !ok).length
  const throughput = sum(runs.map((run) => throughputOf(run, rate))) / runs.length
  const lag = percentile(
    runs.flatMap((run) => run.lag),
    90,
  )
  const figure = (name: string, value: number | null, unit: string): Measurement => ({
    name: `${arm} ${name}`,
    at: rate,
    value: value === null ? null : rounded(value),
    unit,
  })
  const percentiles = PERCENTILES.map((at) => ({
    ...figure(
      `p${at}`,
      latency.length >= Math.round((SAMPLES_ABOVE * 100) / (100 - at)) ? percentile(latency, at) : null,
      'ms',
    ),
    ...((at === 50 || at === 99) && { series: `${arm} p${at}` }),
  }))
  return {
    measurements: [...percentiles, figure('throughput', throughput, '/s'), figure('errors', errors, '')],
    isSustained: errors === 0 && throughput >= 0.95 * rate,
    hasKeptUp: lag <= KEPT_UP_MS,
  }
}

function meanWithInterval(name: string, at: number, unit: string, values: readonly number[]): Measurement {
  const mean = sum(values) / values.length
  const half =
    t95(values.length - 1) *
    Math.sqrt(sum(values.map((value) => (value - mean) ** 2)) / (values.length - 1) / values.length)
  return { name, at, unit, value: rounded(mean), low: rounded(mean - half), high: rounded(mean + half) }
}

/** What NIL adds at the median, with a 95% interval over the repeats, each of which ran both arms back to back. */
export function overheadOf(
  rate: number,
  direct: readonly Samples[],
  nil: readonly Samples[],
): [added: Measurement, ratio: Measurement] {
  const pairs = nil.map(
    (run, i) => [percentile(run.latency, 50), percentile(direct[i]?.latency ?? [], 50)] as const,
  )
  return [
    meanWithInterval(
      'overhead p50',
      rate,
      'ms',
      pairs.map(([through, straight]) => through - straight),
    ),
    meanWithInterval(
      'ratio p50',
      rate,
      'x',
      pairs.map(([through, straight]) => through / straight),
    ),
  ]
}
