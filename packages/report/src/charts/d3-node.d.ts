declare module 'd3-node' {
  import type { scaleLinear, scaleLog } from 'd3-scale'
  import type { Selection } from 'd3-selection'
  import type { line } from 'd3-shape'

  export class D3Node {
    d3: { scaleLinear: typeof scaleLinear; scaleLog: typeof scaleLog; line: typeof line }
    createSVG(width: number, height: number): Selection<never, unknown, null, undefined>
    svgString(): string
  }
}
