import { clip } from '@nil-bench/base'
import type { Rate } from '@nil-bench/core'
import { rateCell } from '../view/cells.ts'
import { openCanvas, PALETTE } from './canvas.ts'

export type BarRow = { heading: string } | { label: string; rates: [Rate | undefined, Rate | undefined] }

const ROW = 22
const TOP = 62
const PANEL_STARTS = [160, 515]
const PANEL_WIDTH = 185

/** Two rates side by side for each row, as bars with their 95% intervals. */
export function rateBars(
  title: string,
  panels: [string, string],
  rows: readonly BarRow[],
  stamp: string,
): string {
  const bottom = TOP + rows.length * ROW
  const { d3, add, text, toString: finish } = openCanvas(title, bottom + 28, stamp)
  for (const [panel, start] of PANEL_STARTS.entries()) {
    const x = d3.scaleLinear().range([start, start + PANEL_WIDTH])
    text(start, TOP - 10, panels[panel] ?? '', 'bold')
    for (const tick of [0, 0.5, 1]) text(x(tick), bottom + 14, `${tick * 100}%`, 'soft', 'middle')
    for (const [i, row] of rows.entries()) {
      const middle = TOP + i * ROW + ROW / 2
      if ('heading' in row) {
        if (panel === 0) text(16, middle + 5, clip(row.heading, 120), 'bold')
        continue
      }
      if (panel === 0) text(28, middle + 4, clip(row.label, 20))
      for (const tick of [0, 0.5, 1])
        add('line', { class: 'grid', x1: x(tick), x2: x(tick), y1: middle - ROW / 2, y2: middle + ROW / 2 })
      const rate = row.rates[panel]
      text(start + PANEL_WIDTH + 8, middle + 4, rateCell(rate), 'soft')
      if (rate?.value == null) continue
      const { low, high } = rate
      add('rect', {
        x: start,
        y: middle - 7,
        width: x(rate.value) - start,
        height: 14,
        fill: PALETTE[panel] ?? '',
      })
      add('path', {
        class: 'whisker',
        d: `M${x(low).toFixed(1)},${middle - 4}v8m0,-4H${x(high).toFixed(1)}m0,-4v8`,
        fill: 'none',
      })
    }
  }
  return finish()
}
