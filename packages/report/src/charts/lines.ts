import { unique } from '@nil-bench/base'
import { openCanvas, PALETTE, WIDTH } from './canvas.ts'

export interface Series {
  name: string
  points: [x: number, y: number][]
}

export interface Axes {
  x: string
  y: string
  /** Latencies span orders of magnitude; chances run from 0 to 1. */
  isLogarithmic?: boolean
}

const [LEFT, RIGHT, PLOT] = [46, WIDTH - 22, 190]
const DASHES = ['', '6 3', '2 3']

export function lineChart(title: string, axes: Axes, series: readonly Series[], stamp: string): string {
  const canvas = openCanvas(title, stamp)
  const { d3, add, text } = canvas
  canvas.write(axes.y, 'soft')
  const [top, bottom] = [canvas.y + 10, canvas.y + 10 + PLOT]
  canvas.y = bottom + 40
  const xs = unique(series.flatMap(({ points }) => points.map(([x]) => x))).sort((a, b) => a - b)
  const ys = series.flatMap(({ points }) => points.map(([, y]) => y))
  const scale = axes.isLogarithmic ? d3.scaleLog : d3.scaleLinear
  const x = scale([xs[0] ?? 1, xs.at(-1) ?? 1], [LEFT, RIGHT])
  const y = scale(axes.isLogarithmic ? [Math.min(...ys), Math.max(...ys)] : [0, 1], [bottom, top]).nice()
  const yTicks = y.ticks(5).filter((tick) => !axes.isLogarithmic || Number.isInteger(Math.log10(tick)))
  for (const tick of yTicks) {
    add('line', { class: 'grid', x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick) })
    text(LEFT - 8, y(tick) + 4, String(tick), 'soft', 'end')
  }
  for (const tick of xs.filter((_, i) => i % Math.ceil(xs.length / 8) === 0))
    text(x(tick), bottom + 16, String(tick), 'soft', 'middle')
  text((LEFT + RIGHT) / 2, bottom + 34, axes.x, '', 'middle')
  for (const [i, { name, points }] of series.entries()) {
    const look = {
      stroke: PALETTE[i % PALETTE.length] ?? '',
      'stroke-width': 2,
      'stroke-dasharray': DASHES[i % DASHES.length] || 'none',
      fill: 'none',
    }
    const placed = points.map(([at, value]): [number, number] => [x(at), y(value)])
    add('path', { d: d3.line()(placed) ?? '', ...look })
    for (const [cx, cy] of placed) add('circle', { cx, cy, r: 3, fill: look.stroke })
    add('path', { d: `M8,${canvas.y + 10}h24`, ...look })
    canvas.write(name, '', 38)
  }
  return canvas.finish()
}
