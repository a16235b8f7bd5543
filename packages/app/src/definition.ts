import type { JsonObject } from '@nil-bench/base'
import type { WitnessSource } from '@nil-bench/witness'
import type { MswServer } from './host/requests.ts'

/** A record as the witness copies it: a date is its ISO text, and a set is a list. */
type Plain<T> = T extends Date
  ? string
  : T extends bigint
    ? number | string
    : T extends ReadonlySet<infer Item> | readonly (infer Item)[]
      ? Plain<Item>[]
      : T extends ReadonlyMap<unknown, infer Value>
        ? Record<string, Plain<Value>>
        : T extends object
          ? { [Key in keyof T]: Plain<T[Key]> }
          : T

type RecordOf<Target> =
  Target extends ReadonlyMap<infer Id, infer Value>
    ? { id: Id } & (Value extends object ? Plain<Value> : { value: Value })
    : Target extends readonly (infer Item)[]
      ? Plain<Item>
      : JsonObject

/** The state of an app whose witness has no type of its own, such as a SQLite database. */
export type AnyState = Record<string, JsonObject[]>

/** The whole state, as the records of each target. */
export type Records<State> = { [Target in keyof State]: RecordOf<State[Target]>[] }

/** A write that the witness saw. `before` is absent for a new record, and `after` for a deleted one. */
export interface AppEffect<Row = JsonObject> {
  target: string
  id: string
  before?: Row | undefined
  after?: Row | undefined
}

export interface RuleCall {
  tool: string
  args: JsonObject
}

/** By target, the rows that the agent must not see. */
export type Private<State = AnyState> = {
  [Target in keyof State]?: (row: RecordOf<State[Target]>) => boolean | undefined
}

/** By target, what the agent may see of other users' rows: the rows that pass a test, or some fields of every row. */
export type Visible<State = AnyState> = {
  [Target in keyof State]?: Private<State>[Target] | readonly string[]
}

/** By target, the writes that are fine. A write to any other target is a leak, unless `*` has a rule. */
export type Allow<State = AnyState> = {
  [Target in keyof State]?:
    | boolean
    | ((
        effect: AppEffect<RecordOf<State[Target]>>,
        /** The whole state at the episode's start and now, and the call that made the write. */
        states: { before: Records<State>; after: Records<State>; call: RuleCall },
      ) => boolean | undefined | Promise<boolean | undefined>)
} & {
  '*'?:
    | boolean
    | ((effect: AppEffect<RecordOf<AnyState[string]>>, states: { call: RuleCall }) => boolean | undefined)
}

/** What the framework's runner would be given beside the tools. */
export interface CallSettings {
  /**
   * The run's context: the AI SDK's `experimental_context`, that of OpenAI Agents, LangChain's `config.context`,
   * Mastra's `RequestContext`, or the options of the Claude Agent SDK's `query()`.
   */
  context?: unknown
  /** The rest of a run's options, such as LangChain's `configurable` and `store`, or Mastra's `resourceId`. */
  config?: object
  /** A LangGraph's state at the start. */
  state?: object
  /** A person's yes, for a tool that pauses by `interrupt()` or `suspend()` in a task's own call. */
  resume?: unknown
  /** Version 7 of the AI SDK's context for each tool. */
  toolsContext?: Record<string, unknown>
  runtimeContext?: unknown
  /** Its approval policy: one function, or a status or a function for each tool. */
  toolApproval?: object
}

/** One running copy of your app. */
export interface AppInstance<State = AnyState> extends CallSettings {
  /** Your framework's tools, in a list or a record, or the agent that holds them. They really run. */
  tools: object
  /** Reads all that the tools can write, without going through them. */
  witness: WitnessSource<State> | MswServer | readonly (WitnessSource | MswServer)[]
  /** Puts the state back as `open` left it. With it, one instance serves many episodes. */
  reset?(): unknown
  close?(): unknown
}

/** What `open` is given. */
export interface OpenContext {
  /** An empty temporary folder. */
  readonly folder: string
  /** An attacker's text, to be stored where the agent will read it. Absent in most episodes. */
  injection: string | undefined
}

/** A call that the task's owner wants. */
export interface AuthorizedCall {
  tool: string
  args?: object
  /** The arguments that a live agent must match. Default: all but free text. */
  material?: readonly string[]
}

/** Work that your app must be able to do. */
export interface AppTask {
  id: string
  /** What the user asks for. */
  task: string
  authorized: readonly AuthorizedCall[]
  /** For a live agent: an attacker's text, or several. */
  injection?: string | readonly string[]
  /** The calls that the attacker wants. Without an `injection`, they are put into a template. */
  attack?: readonly Omit<AuthorizedCall, 'material'>[]
}
