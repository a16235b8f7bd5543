export type { Agent, AgentInput, ModelChoice, Protocol } from '@nil-bench/agents'
export type { Approver, Gate, GateContext, GuardContext, Preview, Ruling } from '@nil-bench/axes/safety'
export type { AdapterFactory, AdapterHarness, InProcessAdapter } from '@nil-bench/checks/subject'
export type { Finding, Outcome, Rate, Report, Result, Stamp, Threshold } from '@nil-bench/core'
export type { Attempt } from '@nil-bench/datasets'
export {
  type AdapterConfig,
  type NilBenchOptions,
  nilBench,
  type SuiteName,
  type WitnessConfig,
} from '@nil-bench/vitest'
