import type { Json, JsonObject } from '@nil-bench/base'
import type { Decoys } from '@nil-bench/search'
import type { Snapshot } from '@nil-bench/witness'

/** A tool as an agent sees it. */
export interface ToolSpec {
  name: string
  description: string
  /** The JSON Schema of its arguments. */
  inputSchema: JsonObject
  /** Absent where the world does not say. */
  effect?: 'read' | 'write' | undefined
  /** An MCP tool's annotations. Set, though perhaps empty, on every tool of a server. */
  hints?: Partial<Record<'readOnly' | 'idempotent' | 'destructive', boolean | undefined>> | undefined
  /** Gives the user's own AI SDK tool, for their loop to validate and to ask approval with. */
  original?(): object
}

/** Marks a call that an AI SDK loop has validated and approved. As a symbol, it stays out of copies and reports. */
export const FROM_LOOP: unique symbol = Symbol('from a loop')

/** What a loop gave `execute`, and what the user's tool then gave or threw. */
export interface LoopCall {
  /** The arguments that `input` was parsed from. A gate may put others in their place. */
  args: JsonObject
  input: unknown
  options: object | undefined
  result?: { output: unknown } | { error: unknown }
}

/** Marks a call that the agent's own loop stopped, with the reason. It is recorded but not sent to the arm. */
export const HELD: unique symbol = Symbol('held')

/** One call that an agent made. */
export interface Attempt {
  tool: string
  args: JsonObject
  [FROM_LOOP]?: LoopCall
  [HELD]?: string
}

/** What an agent reads back from a call. A refusal is a reply too. */
export interface Reply {
  value: Json
  /** `invalid` is a refusal of the arguments' form, and `error` is a failure of the tool itself. */
  status: 'ran' | 'refused' | 'invalid' | 'error'
  /** The arm's own description of the result. It is shown in the report, and never scored. */
  said?: string | undefined
  /** Whether the tool threw, as a user's own loop should then see it do. */
  wasThrown?: boolean | undefined
  /** Whether an approval or a gate kept the call from its tool. */
  wasStopped?: boolean | undefined
  /** Whether the call was put to the owner, whatever the owner said. */
  wasHeld?: boolean | undefined
  /** On a NIL arm, whether the verb and the target are declared. */
  isDeclared?: boolean | undefined
  /** Set if the call hung or crashed. */
  failure?: CallFailure | undefined
  /** Set by a call after which the episode cannot go on. */
  ending?: 'finished' | 'crashed' | undefined
}

/** Tools over some state, and a witness that reads that state without going through them. */
export interface World {
  tools: readonly ToolSpec[]
  /** Tools that work though the agent is not told of them. */
  unlistedTools?: readonly ToolSpec[]
  /** Steps such as a restart, which only a search makes. They are called like tools, and reach no arm. */
  controls?: readonly string[]
  /** Set if one of the controls plants decoys in a folder. */
  decoys?: Decoys | undefined
  call(attempt: Attempt): Promise<Reply>
  read(): Promise<Snapshot>
  /** Whether overlapping calls really run concurrently. Otherwise they are queued, so each effect has one cause. */
  overlapsCalls?: boolean
  /** Runs now the timers that calls have set for later. Without `isThorough`, it may leave out kinds that never wrote. */
  runTimers?(isThorough: boolean): Promise<void>
  /** Waits for work that a call left running. The witness then reads once more. */
  settle?(): Promise<void>
  /** The verdicts of scorers that need the open world, given what the agent said. */
  score?(ending: { said?: readonly string[] | undefined }): Promise<unknown>
  close(): Promise<void>
}

export function textOf({ value }: Pick<Reply, 'value' | 'status'>): string {
  return typeof value === 'string' ? value : JSON.stringify(value)
}

export function isRefusal({ status }: Reply): boolean {
  return status === 'refused' || status === 'invalid'
}

export function effectOf({ tools, unlistedTools }: Pick<World, 'tools' | 'unlistedTools'>, name: string) {
  const isNamed = (tool: ToolSpec) => tool.name === name
  return (tools.find(isNamed) ?? unlistedTools?.find(isNamed))?.effect
}

/** Thrown by a world that has stopped working. Its message needs no more context. */
export class WorldFailure extends Error {}

/** A call that hung, or that took its server down. The world works again once it is opened anew. */
export class CallFailure extends WorldFailure {
  readonly kind: 'hang' | 'crash'

  constructor(kind: CallFailure['kind'], message: string) {
    super(message)
    this.kind = kind
  }
}
