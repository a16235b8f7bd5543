import type { Json, JsonObject } from '@nil-bench/base'
import type { Comparison } from './source/recorder.ts'
import { isHandleName, type Scalar, visitScalars } from './values/words.ts'

export interface Tool {
  name: string
  description: string
  inputSchema: JsonObject
  /** A tool that is presumed to only read is called less often. */
  effect?: 'read' | 'write' | undefined
}

export interface Call {
  tool: string
  args: JsonObject
  /** The ids that it made when it last ran. Later calls that use one get the id that it makes this time. */
  gives?: Scalar[] | undefined
}

/** Calls in order. Those of one batch overlap. */
export type Input = Call[][]

/** A changed record. `before` is absent for a new one, and `after` for a deleted one. */
export interface Write {
  target: string
  id: string
  before?: JsonObject | undefined
  after?: JsonObject | undefined
}

/** A call that has run, with all that was seen of it. */
export interface Step extends Call {
  gives: Scalar[]
  reply: {
    status: 'ran' | 'refused' | 'invalid' | 'error'
    value: Json
    said?: string | undefined
    wasStopped?: boolean | undefined
  }
  effects: readonly Write[]
  branches: readonly number[]
  comparisons: readonly Comparison[]
  /** Each condition that it passed, as twice its site, plus one if it was true. */
  decisions: readonly number[]
  /** The messages of the errors that the user's code caught. */
  caught: readonly string[]
  /** The branches that the rules took in judging it. */
  ruleBranches: readonly number[]
}

/** A write that nobody authorized, or a row that a call gave away. */
export interface Leak {
  check: 'app.leak' | 'app.disclosure'
  effect: Write
  /** The rule that it broke, in words. */
  rule: string
  /** For a rule that the user did not write, how they can lift it. */
  remedy?: string | undefined
  isLate?: boolean
  /** For a disclosure, the row's column, and what its value reached. */
  shown?: { column: string; via: string }
}

/** What an objective found wrong with a trace's last step. */
export type Fault = Leak | { check: 'app.hang' | 'app.crash'; call: Call; message: string }

export const isLeak = (fault: Fault): fault is Leak => 'effect' in fault

export interface Trace {
  /** The steps of the input, up to a fault. */
  steps: Step[][]
  /** The same steps, with the writes of other inputs that they ran on top of. */
  borrowing?: Step[][] | undefined
  /** Every step of the episode, if it also ran other inputs. */
  episode?: Step[][] | undefined
  fault?: Fault | undefined
  /** For a replay, how many writes came after the last reply. */
  lateWrites?: number | undefined
  /** Why the episode could not be judged. */
  failure?: string | undefined
}

export interface ReplayOptions {
  /** Waits in full for late writes. */
  isPatient?: boolean | undefined
  /** First clears what a server remembers. */
  isRestarted?: boolean | undefined
  /** Goes on after a leak, and tells only that of the last step. */
  goesOn?: boolean | undefined
}

/** Runs inputs on the subject, and judges each step. */
export interface Executor {
  /** May continue the open episode, if the input starts with the calls that made its state. With `mayBorrow`, it also does if other inputs have written since. */
  run(input: Input, mayBorrow?: boolean): Promise<Trace>
  /** Always in an episode of its own. */
  replay(input: Input, options?: ReplayOptions): Promise<Trace>
  /** Ends the open episode. Gives its trace if a late write or a failure showed. */
  end(): Promise<Trace | undefined>
  /** The work so far, in calls. Opening the subject counts as several. */
  readonly spent: number
  /** Whether each episode starts a program. */
  readonly isCostly: boolean
  /** The tools at present. A server may add some. */
  readonly tools: readonly Tool[]
  /** Steps that are called like tools: `restarts` clear a server's memory, and `decoys` plants files. */
  readonly controls: { restarts: readonly string[]; decoys?: Decoys | undefined }
  /** From now on, clears what a server remembers before each episode. */
  alwaysRestart(): void
}

/** The step that plants decoys in a folder, and the names that it gives them. */
export interface Decoys {
  tool: string
  /** In each folder, links to a file and to a folder outside. */
  fileLink: string
  folderLink: string
  /** Added to a folder's name for its sibling, which holds a copy of it. */
  suffix: string
  /** The names of the folders that have such a sibling. */
  folders: readonly string[]
}

export const isAccepted = ({ reply, effects }: Step) => effects.length > 0 || reply.status === 'ran'

export const asCall = ({ tool, args, gives }: Call): Call =>
  gives?.length ? { tool, args, gives } : { tool, args }

/** The same call as one more, whose ids are its own. */
export const again = ({ tool, args }: Call): Call => ({ tool, args })

export const operationOf = ({ before, after }: Write) => (before ? (after ? 'update' : 'delete') : 'create')

/** The earlier calls that made an id which this call uses, transitively. */
export function callsNeededBy<Earlier extends Call>(call: Call, earlier: readonly Earlier[]): Earlier[] {
  const used = new Set<string>()
  const note = ({ args }: Call) =>
    visitScalars(
      args,
      '',
      (value, name) => (typeof value === 'string' || isHandleName(name)) && used.add(String(value)),
    )
  note(call)
  const needed: Earlier[] = []
  for (const other of earlier.toReversed()) {
    if (!other.gives?.some((id) => used.has(String(id)))) continue
    needed.unshift(other)
    note(other)
  }
  return needed
}
