export { nilBench } from './plugin.ts'
export type { NilBenchOptions, SuiteName } from './settings/options.ts'
export type { AdapterConfig, WitnessConfig } from './settings/subject.ts'
