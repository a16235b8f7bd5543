import { clip, printable } from '@nil-bench/base'
import { D3Node } from 'd3-node'

/** As wide as a phone's screen, so that its text can be read there. Elsewhere it is scaled up. */
export const WIDTH = 370
const SCALE = 1.3
const LINE = 14

/** Okabe and Ito's colours, which most colour-blind readers can tell apart. */
export const PALETTE = ['#d55e00', '#0072b2', '#009e73', '#cc79a7', '#e69f00', '#56b4e9']

const STYLE = `
.chart { font: 12px system-ui, sans-serif; --ink: #1f2328; --soft: #59636e; --grid: #d8dee4; --paper: #ffffff }
@media (prefers-color-scheme: dark) { .chart { --ink: #e6edf3; --soft: #9ba7b4; --grid: #30363d; --paper: #0d1117 } }
.chart .paper { fill: var(--paper) } .chart text { fill: var(--ink) } .chart .soft { fill: var(--soft); font-size: 11px }
.chart .bold { font-weight: 600 } .chart .grid { stroke: var(--grid) } .chart .whisker { stroke: var(--ink); stroke-width: 1.5 }`

function wrapped(words: string, most: number): string[] {
  const lines: string[] = []
  for (const word of words.split(' ')) {
    const last = lines.at(-1)
    lines.push(last && last.length + word.length < most ? `${lines.pop()} ${word}` : clip(word, most))
  }
  return lines
}

/** An SVG that is drawn from the top down: `y` is where the next part goes. It ends with the stamp. */
export function openCanvas(title: string, stamp: string) {
  const node = new D3Node()
  const svg = node.createSVG(WIDTH, 0).attr('class', 'chart').attr('role', 'img')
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
  add('rect', { class: 'paper', width: '100%', height: '100%' })
  const canvas = {
    d3: node.d3,
    y: 8,
    add,
    text,
    /** Writes wrapped text at `y`, and moves on. */
    write(words: string, kind = '', x = 8) {
      for (const line of wrapped(words, (WIDTH - x) / (kind === 'soft' ? 6.2 : 7.4))) {
        canvas.y += LINE
        text(x, canvas.y, line, kind)
      }
      canvas.y += 4
    },
    finish() {
      canvas.y += 8
      canvas.write(stamp, 'soft')
      const height = canvas.y + 8
      svg
        .attr('viewBox', `0 0 ${WIDTH} ${height}`)
        .attr('width', Math.round(WIDTH * SCALE))
        .attr('height', Math.round(height * SCALE))
      return node.svgString()
    },
  }
  canvas.write(title, 'bold')
  return canvas
}
