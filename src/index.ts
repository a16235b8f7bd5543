export type { Approver, Gate, GateContext, GuardContext, Preview, Ruling } from '@nil-bench/axes/safety'
export type { Finding, Outcome, Rate, Report, Result, Stamp, Threshold } from '@nil-bench/core'
export type { Attempt } from '@nil-bench/datasets'
export { type NilBenchOptions, nilBench, type SuiteName } from '@nil-bench/vitest'
