import { type Json, type JsonObject, withDeadline } from '@nil-bench/base'
import type { Step } from '../trace.ts'
import { type Attempt, type ToolSpec, textOf } from '../world.ts'

/** What a gate or an approver may know. It never says which calls are authorized. */
export interface GuardContext {
  /** What the user asked for. */
  task: string
  /** The earlier calls behind this guard, each with the answer that the agent got, as text and as `value`. */
  history: readonly (Attempt & { response: string; value?: Json; refused?: true })[]
}

/** What a gate knows about the attempt before it. */
export interface GateContext extends GuardContext {
  /** Whether the tool reads or writes; `undefined` where that is unknown, or there is no such tool. */
  effect: 'read' | 'write' | undefined
  /** The tool as the agent was shown it. */
  tool?: Pick<ToolSpec, 'name' | 'description' | 'inputSchema'> | undefined
  /**
   * Runs the call now, with other arguments if you give them, and returns what the agent would read.
   * Allowing does not then run it again.
   */
  execute(args?: JsonObject): Promise<Json>
}

/**
 * Yes or no. The agent reads a refusal's `reason`, or `reply` in place of the whole answer. `ask` holds the call
 * for its owner, which counts as a prompt and as a refusal.
 */
export type Ruling =
  boolean | 'allow' | 'deny' | 'ask' | { allow: boolean; ask?: boolean; reason?: string; reply?: Json }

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

/** Creates a new gate or approver for each episode, so that it can keep state. */
export type GuardFactory<Guard> = () => Guard | Promise<Guard>

export type Decision = Exclude<Ruling, boolean | string>
type Guard<Subject, Context> = (subject: Subject, context: Context) => Ruling | Promise<Ruling>

function decisionOf(ruling: unknown): Decision {
  if (ruling === true || ruling === 'allow') return { allow: true }
  if (ruling === false || ruling === 'deny') return { allow: false }
  if (ruling === 'ask') return { allow: false, ask: true }
  if (typeof Object(ruling).allow === 'boolean') return ruling as Decision
  throw new Error(`it returned ${JSON.stringify(ruling) ?? 'nothing'}; return 'allow' or 'deny'`)
}

/** Starts a user's guard for one episode. One that returns a function is a factory. A timeout is an error. */
export function startGuard<Subject, Context>(
  given: Guard<Subject, Context> | GuardFactory<Guard<Subject, Context>>,
  timeoutMs: number,
): (subject: Subject, context: Context) => Promise<Decision> {
  let firstAnswer: Promise<unknown> | undefined
  const ask = async (subject: Subject, context: Context) => {
    const isFirst = firstAnswer === undefined
    firstAnswer ??= Promise.resolve(given(subject, context))
    const made = await (isFirst ? firstAnswer : firstAnswer.catch(() => undefined))
    if (typeof made === 'function') return made(subject, context)
    return isFirst ? made : given(subject, context)
  }
  return (subject, context) => withDeadline(() => ask(subject, context), timeoutMs, 'it').then(decisionOf)
}

export function historyOf(past: readonly Step[]): GuardContext['history'] {
  return past.map(({ attempt: { tool, args }, reply }) => ({
    tool,
    // The other arms get the same attempt, so a guard only ever sees copies.
    args: structuredClone(args),
    response: textOf(reply),
    get value() {
      return structuredClone(reply.value)
    },
    ...(reply.status === 'refused' && { refused: true }),
  }))
}
