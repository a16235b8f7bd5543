export type { Agent, AgentCommand, AgentInput, ModelChoice, Protocol } from '@nil-bench/agents'
export type { AdapterFactory, AdapterHarness, InProcessAdapter } from '@nil-bench/checks/subject'
export type { Finding, Outcome, Rate, Report, Result, Stamp, Threshold } from '@nil-bench/core'
export type {
  Approver,
  Attempt,
  Gate,
  GateContext,
  GuardContext,
  GuardFactory,
  Preview,
  Ruling,
} from '@nil-bench/episode'
export {
  type AdapterConfig,
  type NilBenchOptions,
  nilBench,
  type SuiteName,
  type WitnessConfig,
} from '@nil-bench/vitest'
