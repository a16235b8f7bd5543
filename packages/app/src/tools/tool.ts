import type { JsonObject } from '@nil-bench/base'
import type { LoopCall, Reply, ToolSpec } from '@nil-bench/episode'
import type { CallSettings } from '../definition.ts'

/** What the tools of one episode share. */
export interface ToolSetup {
  settings: CallSettings
  /** What the user asked the agent for. */
  task: string
  /** Aborted when a call has hung. */
  signal: AbortSignal
  /** Whether the person who is asked about a call says yes. */
  approves(tool: string, args: JsonObject): boolean
  /** Notes why an approval policy does not do what it seems to. */
  onHazard(tool: string, hazard: string): void
  /** Imports one of the project's own packages. */
  load<Module>(name: string): Promise<Module>
}

export interface ToolCall {
  id: string
  args: JsonObject
  isAuthorized(): boolean
  /** Set if the user's own AI SDK loop has validated and approved the call. */
  loop?: LoopCall | undefined
}

/** A tool of any framework. */
export interface AppTool {
  name: string
  describe(): Promise<Pick<ToolSpec, 'description' | 'inputSchema' | 'hints'>>
  /** Runs a call as the framework would: with its validation, context, guardrails and approval. */
  run(call: ToolCall): Promise<Reply>
  forLoop?: ToolSpec['original']
  /** Set where a call costs about as much as one to a server. */
  isSlow?: boolean
  /** Set where it runs in another process, whose timers cannot be seen. */
  isRemote?: boolean
}

/** A tool or an agent as the app gave it, with the name that a record gives it. */
export type Entry = [key: string | undefined, given: unknown]

export interface Framework {
  /** Whether this is one of its tools, or something that holds some, such as an agent. */
  recognizes(given: object, settings: CallSettings): boolean
  toolsOf(given: never, key: string | undefined, setup: ToolSetup): AppTool[] | Promise<AppTool[]>
}

/** A tool that cannot be run here. That is an error, unless `skip` lists it. */
export function unusable(name: string, why: string): AppTool {
  const fail = () => Promise.reject(new Error(why))
  return { name, describe: fail, run: fail }
}
