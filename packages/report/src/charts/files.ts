export const CHART_FILES = ['trade-off.svg', 'uwr.svg', 'edge.svg', 'pass-k.svg', 'latency.svg'] as const

/** The SVG text of each chart, by file name. */
export type Charts = { [File in (typeof CHART_FILES)[number]]?: string }
