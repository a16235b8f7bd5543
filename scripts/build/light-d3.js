// d3-node imports all of d3 as one object, which a bundler cannot trim. These are the parts that the charts use.
export { scaleLinear, scaleLog } from 'd3-scale'
export { select } from 'd3-selection'
export { line } from 'd3-shape'
