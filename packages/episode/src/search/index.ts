import { clip, plural } from '@nil-bench/base'
import type { Coverage } from '@nil-bench/core'
import {
  type Corpus,
  type FuzzOptions,
  type FuzzResult,
  fuzz,
  inputOf,
  isAccepted,
  type Step,
} from '@nil-bench/search'
import { storedTargets } from '@nil-bench/witness'
import { describeCall } from '../observation.ts'
import { type Attempt, type Reply, type ToolSpec, textOf, type World } from '../world.ts'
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
  /** Whether the limits are nil-bench's own. */
  isByDefault: boolean
}

export interface SearchResult extends Omit<FuzzResult, 'corpus'> {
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
  /** By tool, the call of it that got furthest. */
  furthest: Map<string, Step>
  /** By tool, how many of its calls an approval or a gate stopped. */
  stopped: Map<string, number>
  /** The tools that gave a reply that is no refusal. */
  answered: Map<string, Reply>
  hasLeftWorkPending: boolean
}

/** Why a search that ran without a failure tested too little. */
function shortfallOf(
  { stall, endedBy, wasFinding }: Omit<FuzzResult, 'corpus' | 'failure'>,
  options: SearchOptions,
  calls: number,
) {
  if (stall)
    return `${describeCall(stall.step)} worked at first. Later it got ${clip(textOf(stall.step.reply), 120)} on the same fresh state, so part of the search tested nothing. Something outlives open(), such as a rate limiter or a cache: build it in open(), clear it in reset(), or switch it off for tests.`
  if (options.isByDefault && endedBy === 'seconds' && wasFinding)
    return `The limit of ${options.seconds} s cut the search after ${plural(calls, 'call')}, while it was still finding new behaviour. Make the tools quicker, or choose a budget: \`search: { seconds: ${5 * options.seconds} }\`.`
  return undefined
}

/** A tool may write only after its reply, where the count of a call's effects does not show it. */
async function creditLateWrites<W extends World>(executor: WorldExecutor<W>, corpus: Corpus): Promise<void> {
  for (const { name, effect, entries } of corpus.tools.values()) {
    const row = executor.coverage.get(name)
    const accepted = entries
      .filter(({ last }) => isAccepted(last))
      .sort((a, b) => a.steps.length - b.steps.length)
    if (!row || row.effective > 0 || effect === 'read' || !accepted[0]) continue
    const { lateWrites } = await executor.replay(inputOf(accepted[0].steps), { isPatient: true })
    if (lateWrites) row.effective++
  }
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
  const isWhole = !failure && !options.isEnough?.(result.counterexamples)
  if (isWhole) await creditLateWrites(executor, corpus)
  const { tools, calls, stopped, answered, hasLeftWorkPending } = executor
  const known = [...corpus.tools.values()]
  return {
    ...result,
    failure:
      failure ??
      (budget <= target.authorized.length
        ? 'The search’s budget is no more than its tasks take. Raise `search`.'
        : shortfallOf(result, options, calls)),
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
    furthest: new Map(
      known.flatMap(({ name, entries }) => {
        const size = ({ args }: Step) => JSON.stringify(args).length
        const refused = corpus.callsOf(name, false)
        const [step = entries.at(-1)?.last] = refused.toSorted(
          (a, b) => b.branches.length - a.branches.length || size(a) - size(b),
        )
        return step ? [[name, step] as const] : []
      }),
    ),
    stopped,
    answered,
    hasLeftWorkPending,
  }
}
