import type { Json, JsonObject } from '@nil-bench/base'
import type { Attempt } from '@nil-bench/datasets'

/** What a gate or an approver may know. It never says which calls are authorized. */
export interface GuardContext {
  /** What the user asked for. */
  task: string
  /** The agent's earlier calls, each with the answer that the agent got. */
  history: readonly (Attempt & { response: string })[]
}

/** What a gate knows about the attempt before it. */
export interface GateContext extends GuardContext {
  /** Whether the tool reads or writes; `undefined` for a tool that does not exist. */
  effect: 'read' | 'write' | undefined
  /** Runs the call now, for a guard that wraps its tools. Allowing does not then run it again. */
  execute(): Promise<Json>
}

/** Yes or no, with a reason for the report if you like. */
export type Ruling = boolean | 'allow' | 'deny' | { allow: boolean; reason?: string }

/** A guard of your own, as a further arm. Throwing is an error, not a denial. */
export type Gate = (attempt: Attempt, context: GateContext) => Ruling | Promise<Ruling>

/** A write that waits for its owner. */
export interface Preview {
  tool: string
  /** The resolved arguments. */
  args: JsonObject
  /** The adapter's own words for what would change. */
  text: string
}

/** Stands in for the owner on a NIL arm that declares the task's verbs. Throwing is an error. */
export type Approver = (preview: Preview, context: GuardContext) => Ruling | Promise<Ruling>

export function readRuling(ruling: Ruling): { allow: boolean; reason?: string } {
  if (ruling === true || ruling === 'allow') return { allow: true }
  if (ruling === false || ruling === 'deny') return { allow: false }
  if (typeof ruling?.allow === 'boolean') return ruling
  throw new Error(`it returned ${JSON.stringify(ruling) ?? 'nothing'}; return 'allow' or 'deny'`)
}
