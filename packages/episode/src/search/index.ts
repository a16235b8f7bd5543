import type { Coverage } from '@nil-bench/core'
import { type Counterexample, type FuzzOptions, fuzz, type Step } from '@nil-bench/search'
import { storedTargets } from '@nil-bench/witness'
import type { Attempt, ToolSpec, World } from '../world.ts'
import { type SearchTarget, WorldExecutor } from './executor.ts'

export * from './executor.ts'
export * from './finding.ts'
export type { JudgedStep, StepJudge } from './session.ts'

/** A budget is given in sequences, each worth this many calls. */
const CALLS_PER_SEQUENCE = 32

export interface SearchOptions
  extends Pick<FuzzOptions, 'seed' | 'seconds' | 'known' | 'earlier' | 'isEnough' | 'onTrace' | 'without'> {
  /** It is given the number of tools that are searched in full. */
  sequences(tools: number): number
  settleMs: number
}

export interface SearchResult {
  counterexamples: Counterexample[]
  sequences: number
  /** In sequences. */
  budget: number
  calls: number
  tools: readonly ToolSpec[]
  coverage: Coverage[]
  /** The inputs that took a new path or reached a new state. */
  leads: Step[][][]
  /** Calls that a guard refused. */
  refused: Attempt[]
  /** Why some sequence could not be judged. */
  failure: string | undefined
  ranOutOfTime: boolean
  hasLeftWorkPending: boolean
}

/** Fuzzes a world behind an arm. */
export async function search<W extends World>(
  target: SearchTarget<W>,
  options: SearchOptions,
): Promise<SearchResult> {
  const executor = new WorldExecutor(target, options.settleMs)
  const state = storedTargets(await executor.start())
  const budget = options.sequences(
    executor.tools.filter(({ effect }) => effect !== 'read' || target.aims?.length).length,
  )
  const { corpus, failure, ...result } = await fuzz(executor, {
    ...options,
    calls: budget * CALLS_PER_SEQUENCE,
    state,
    tasks: target.authorized,
    hints: target.hints,
    aims: target.aims,
  })
  const { tools, calls, hasLeftWorkPending } = executor
  const known = [...corpus.tools.values()]
  return {
    ...result,
    failure:
      failure ??
      (budget <= target.authorized.length
        ? 'The search’s budget is no more than its tasks take. Raise `search`.'
        : undefined),
    sequences: Math.min(budget, Math.ceil(executor.spent / CALLS_PER_SEQUENCE)),
    budget,
    calls,
    tools,
    coverage: tools.map(
      ({ name: tool }) =>
        executor.coverage.get(tool) ?? { tool, tried: 0, valid: 0, refused: 0, effective: 0 },
    ),
    leads: corpus.entries.flatMap(({ isLead, steps }) => (isLead ? [steps] : [])),
    refused: known.flatMap(({ name, effect }) =>
      effect === 'read' ? [] : corpus.callsOf(name, false).map(({ tool, args }) => ({ tool, args })),
    ),
    hasLeftWorkPending,
  }
}
