import { clip, printable } from '@nil-bench/base'
import { D3Node } from 'd3-node'

const WIDTH = 860
const FOOTER_CHARS = 150
const LINE = 14

/** Okabe and Ito's colours, which most colour-blind readers can tell apart. */
export const PALETTE = ['#d55e00', '#0072b2', '#009e73', '#cc79a7', '#e69f00', '#56b4e9']

const STYLE = `
.chart { font: 12px system-ui, sans-serif; --ink: #1f2328; --soft: #59636e; --grid: #d8dee4; --paper: #ffffff }
@media (prefers-color-scheme: dark) { .chart { --ink: #e6edf3; --soft: #9ba7b4; --grid: #30363d; --paper: #0d1117 } }
.chart .paper { fill: var(--paper) } .chart text { fill: var(--ink) } .chart .soft { fill: var(--soft); font-size: 11px }
.chart .bold { font-weight: 600 } .chart .grid { stroke: var(--grid) } .chart .whisker { stroke: var(--ink); stroke-width: 1.5 }`

function wrapped(stamp: string): string[] {
  const lines: string[] = []
  for (const part of stamp.split(' · ')) {
    const last = lines.at(-1)
    lines.push(
      last && last.length + part.length < FOOTER_CHARS
        ? `${lines.pop()} · ${part}`
        : clip(part, FOOTER_CHARS),
    )
  }
  return lines
}

/** An SVG with a title above `height` units of plot, and the stamp below. */
export function openCanvas(title: string, height: number, stamp: string) {
  const node = new D3Node()
  const footer = wrapped(stamp)
  const total = height + footer.length * LINE + 16
  const svg = node
    .createSVG(WIDTH, total)
    .attr('viewBox', `0 0 ${WIDTH} ${total}`)
    .attr('class', 'chart')
    .attr('role', 'img')
  svg.append('title').text(title)
  svg.append('style').text(STYLE)
  const add = (tag: string, attributes: Record<string, string | number>) => {
    const element = svg.append(tag)
    for (const [name, value] of Object.entries(attributes))
      element.attr(name, typeof value === 'number' ? Math.round(value * 10) / 10 : value)
    return element
  }
  const text = (x: number, y: number, words: string, kind = '', anchor = 'start') =>
    void add('text', { x, y, class: kind, 'text-anchor': anchor }).text(printable(words))
  add('rect', { class: 'paper', width: WIDTH, height: total })
  text(16, 24, title, 'bold')
  for (const [i, line] of footer.entries()) text(16, height + (i + 1) * LINE, line, 'soft')
  return { d3: node.d3, add, text, toString: () => node.svgString() }
}
