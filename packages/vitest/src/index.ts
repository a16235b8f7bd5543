export { nilBench } from './plugin.ts'
export type { NilBenchOptions, SuiteName } from './settings/options.ts'
