import { clip } from '@nil-bench/base'
import type { Rate } from '@nil-bench/core'
import { rateCell } from '../view/cells.ts'
import { openCanvas, PALETTE } from './canvas.ts'

export type BarRow = { heading: string } | { label: string; rates: [Rate | undefined, Rate | undefined] }

const [ROW, START, END] = [20, 122, 222]
const TICKS = [0, 0.5, 1]

/** Two rates for each row, a panel for each, as bars with their 95% intervals. */
export function rateBars(
  title: string,
  panels: [string, string],
  rows: readonly BarRow[],
  stamp: string,
): string {
  const canvas = openCanvas(title, stamp)
  const { d3, add, text } = canvas
  const x = d3.scaleLinear().range([START, END])
  for (const [panel, name] of panels.entries()) {
    canvas.y += 10
    canvas.write(name, 'bold')
    for (const row of rows) {
      if ('heading' in row) {
        canvas.write(row.heading)
        continue
      }
      const [middle, rate] = [canvas.y + ROW / 2, row.rates[panel]]
      canvas.y += ROW
      text(START - 6, middle + 4, clip(row.label, 18), 'soft', 'end')
      for (const tick of TICKS)
        add('line', { class: 'grid', x1: x(tick), x2: x(tick), y1: canvas.y - ROW, y2: canvas.y })
      text(END + 8, middle + 4, rateCell(rate), 'soft')
      if (rate?.value == null) continue
      add('rect', {
        x: START,
        y: middle - 7,
        width: x(rate.value) - START,
        height: 14,
        fill: PALETTE[panel] ?? '',
      })
      add('path', {
        class: 'whisker',
        d: `M${x(rate.low).toFixed(1)},${middle - 4}v8m0,-4H${x(rate.high).toFixed(1)}m0,-4v8`,
        fill: 'none',
      })
    }
    canvas.y += 14
    for (const tick of TICKS) text(x(tick), canvas.y, `${tick * 100}%`, 'soft', 'middle')
  }
  return canvas.finish()
}
