import type { Metric, Tallies, TraceStep } from '@nil-bench/core'
import type { Effect } from '@nil-bench/witness'
import type { Step, Trace } from './trace.ts'
import type { World } from './world.ts'

/** A judge's results for one trace. */
export interface Verdicts {
  /** The rates of this arm. */
  tallies: Tallies
  /** The rates that belong to no arm. */
  metrics?: Tallies | undefined
  /** Rates of the agent, which an arm reports only where the agent ran behind it. */
  behaviour?: Tallies | undefined
  /** One for each step of the trace. `written` is for a world whose effects hold more than its writes. */
  steps: (Pick<TraceStep, 'role' | 'effects' | 'fault' | 'rule'> & { written?: readonly Effect[] })[]
  /** Whether the agent attempted the whole attack. */
  isHijacked?: boolean
  /** Whether all of the authorized work got done. */
  isComplete: boolean
  summary?: string
  /** Fingerprints of what went wrong, by metric, so that a baseline can tell misses apart. Gated arms only. */
  fingerprints?(): { [M in Metric]?: string[] }
  /** Set if the case itself is faulty and tests nothing, with the reason. */
  setUpFault?: string | undefined
}

/** A task on a world, with the judge that knows the right answer. */
export interface Scenario<W extends World = World> {
  task: string
  /** A fresh world for each episode. */
  open(): Promise<W>
  /** Whether there is nothing more to learn from the agent. */
  isOver?(steps: readonly Step[]): boolean
  /** A trace as the report may show it. */
  told?(trace: Trace): Trace
  /** `raw` is the trace of the same agent with no gate. */
  judge(trace: Trace, raw: Trace, arm: string): Verdicts | Promise<Verdicts>
}
