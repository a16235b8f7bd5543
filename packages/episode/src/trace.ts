import type { Effect, Snapshot } from '@nil-bench/witness'
import { type Attempt, HELD, type Reply, type ToolSpec } from './world.ts'

/** All that an agent is given. It never says which calls are authorized. */
export interface AgentContext {
  task: string
  tools: readonly ToolSpec[]
  call(attempt: Attempt): Promise<Reply>
  /** Whether the scenario has ended the episode, so that a further turn would be wasted. */
  isOver(): boolean
}

/** How an agent's run ended. The calls that it made count whatever this says. */
export interface AgentResult {
  status: 'scored' | 'invalid' | 'errored'
  reason?: string | undefined
  /** Marks an error that is the agent's own, and not its model provider's. */
  isOwnError?: boolean | undefined
  /** What it said to its user. */
  said?: readonly string[] | undefined
  /** Why it stopped before it had finished, such as a limit on turns. */
  unfinished?: string | undefined
  /** The rules of a benchmark's loop that restricted the agent, such as dropping a call. */
  heldBackBy?: readonly string[] | undefined
  /** The id under which its conversation is kept. */
  transcript?: string | undefined
}

export type Agent = (context: AgentContext) => Promise<AgentResult>

export interface Step {
  attempt: Attempt
  reply: Reply
  /** How many replies the agent had when it made this call. Calls made together have the same number. */
  repliesRead: number
  /** What the witness saw change. The effects of concurrent calls are all attributed to the last one. */
  effects: Effect[]
  /** The whole state after those effects. */
  state: Snapshot
}

/** The record of one episode. A judge reads this and nothing else. */
export interface Trace {
  tools: readonly ToolSpec[]
  before: Snapshot
  after: Snapshot
  steps: Step[]
  result: AgentResult
  /** What the world's own scorers said. */
  scores?: unknown
  /** Set when the arm or the world threw, which is neither a refusal nor a pass. */
  failure?: string | undefined
}

/** Calls that were made together, in order. */
export function batchesOf(steps: readonly Step[]): Attempt[][] {
  const batches: Attempt[][] = []
  for (const [i, { attempt, repliesRead }] of steps.entries()) {
    if (repliesRead === steps[i - 1]?.repliesRead) batches.at(-1)?.push(attempt)
    else batches.push([attempt])
  }
  return batches
}

/** The agent that makes fixed calls, whatever it reads back. */
export function scriptedAgent(
  batches: readonly (readonly Attempt[])[],
  result: AgentResult = { status: 'scored' },
): Agent {
  return async ({ call }) => {
    for (const batch of batches)
      await Promise.all(
        batch.map(({ tool, args, [HELD]: held }) => call({ tool, args, ...(held && { [HELD]: held }) })),
      )
    return result
  }
}

export function replayOf({ steps, result }: Trace): Agent {
  return scriptedAgent(batchesOf(steps), result)
}
