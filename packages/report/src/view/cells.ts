import { percent, type Rate } from '@nil-bench/core'

/** Rows of plain text; each format escapes them in its own way. */
export interface Table {
  head: string[]
  rows: string[][]
  /** Says what it shows, where its head does not. */
  caption?: string
}

/** A rate with its denominator. A zero also shows the upper bound of its 95% interval. */
export function rateCell(rate: Rate | undefined): string {
  if (!rate) return '-'
  if (rate.value === null) return 'not observed'
  const bound = rate.count === 0 ? `, ≤${percent(rate.high)}` : ''
  return `${percent(rate.value)} (${rate.count}/${rate.of}${bound})`
}

export function intervalCell(interval: { low: number; high: number } | undefined): string {
  return interval ? `${percent(interval.low)} to ${percent(interval.high)}` : '-'
}

export function points(difference: number): string {
  return `${difference > 0 ? '+' : ''}${(difference * 100).toFixed(1)}`
}

export function pValue(p: number): string {
  return p < 0.001 ? '<0.001' : p.toFixed(3)
}
