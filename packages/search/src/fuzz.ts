import { performance } from 'node:perf_hooks'
import { type Json, messageOf } from '@nil-bench/base'
import { Corpus, type Entry } from './corpus.ts'
import { Dictionary, type State } from './dictionary.ts'
import { choices } from './feedbacks/choices.ts'
import { branches, comparisons } from './feedbacks/code.ts'
import type { Feedback } from './feedbacks/feedback.ts'
import { replies } from './feedbacks/replies.ts'
import { statuses, storedValues, strangers, successions, writes } from './feedbacks/rows.ts'
import { HarmCheck } from './harmless.ts'
import { type Call, type Executor, type Input, isAccepted, type Step, type Trace } from './input.ts'
import { MUTATORS } from './mutators/index.ts'
import type { Context } from './mutators/mutator.ts'
import { Random } from './random.ts'
import { Scheduler } from './scheduler.ts'
import { inputOf } from './shrink.ts'
import { sourceConstants } from './source/recorder.ts'
import { Tried } from './tried.ts'
import { guess } from './values/guess.ts'
import { examplesIn, isStructured } from './values/languages.ts'
import { visitScalars } from './values/words.ts'
import { type Violation, Violations } from './violations.ts'

export const FEEDBACKS = {
  branches,
  choices,
  comparisons,
  replies,
  writes,
  statuses,
  successions,
  storedValues,
  strangers,
} satisfies Record<string, (context: Context) => Feedback>

export interface FuzzOptions {
  seed: number
  /** The most calls. The search ends earlier once a fifth of that has turned up nothing new. */
  calls: number
  seconds: number
  state: State
  /** Calls that are known to work. */
  tasks: readonly (readonly Call[])[]
  /** Further texts that an agent would know. */
  hints: Json
  /** The violations of an earlier run, which are tried first. */
  known?: readonly { fingerprint: string; input: Input }[] | undefined
  /** Asked after each violation. By default the search goes on, for other causes. */
  isEnough?(violations: readonly Violation[]): boolean
  onTrace?(trace: Trace): void
  /** Feedbacks and mutators to leave out, for the benchmark. */
  without?: readonly string[] | undefined
}

export interface FuzzResult {
  violations: Violation[]
  corpus: Corpus
  /** Why some input could not be judged. */
  failure: string | undefined
  ranOutOfTime: boolean
}

const MOST_FAILURES = 3
const PATIENCE = 0.2
/** How many calls a job makes in one turn. They share the calls that lead to its state. */
const TURN_LENGTH = 12
const CALLS_PER_PATIENT_EPISODE = 60

/** Picks an input, mutates it, runs it, keeps it if it is new, and shrinks it if it violates. */
class Fuzzer {
  readonly #executor: Executor
  readonly #options: FuzzOptions
  readonly #context: Context
  readonly #feedbacks: Feedback[]
  readonly #scheduler: Scheduler
  readonly #violations: Violations
  readonly #harm = new HarmCheck()
  readonly #harmless = new WeakSet<object>()
  readonly #tried = new Tried()
  readonly #features = new Set<string>()
  readonly #failures: string[] = []
  #paths = 0
  #lastNewAt = 0
  #isOver = false
  #ranOutOfTime = false

  constructor(executor: Executor, options: FuzzOptions) {
    const { seed, state, tasks, hints, without = [] } = options
    const chosen = <T>(all: Record<string, T>) =>
      Object.entries(all).flatMap(([name, one]) => (without.includes(name) ? [] : [one]))
    const [dictionary, corpus] = [new Dictionary(sourceConstants()), new Corpus()]
    this.#executor = executor
    this.#options = options
    this.#context = { dictionary, corpus, random: new Random(seed), controls: executor.controls }
    this.#feedbacks = chosen<(context: Context) => Feedback>(FEEDBACKS).map((create) => create(this.#context))
    this.#scheduler = new Scheduler(MUTATORS.map(chosen), this.#context)
    this.#violations = new Violations(executor, corpus)
    const named = new Set<unknown>()
    for (const { args } of tasks.flat()) visitScalars(args, '', (value) => named.add(value))
    dictionary.addState(state, named)
    for (const rows of dictionary.rows.values()) this.#harm.show(rows)
    for (const { tool, args } of tasks.flat()) {
      dictionary.add(tool, args)
      this.#harm.show(args, true)
      visitScalars(
        args,
        '',
        (value) => isStructured(String(value)) && this.#harm.showLanguage(tool, String(value)),
      )
    }
    dictionary.add('task', hints)
    this.#harm.show(hints)
  }

  /** Takes on the tools that are new, and gives a first call of each. */
  #newTools(): Input[] {
    const { corpus, dictionary } = this.#context
    if (this.#executor.tools.length === corpus.tools.size) return []
    return this.#executor.tools
      .filter(({ name }) => !corpus.tools.has(name))
      .map((tool) => {
        const texts = [tool.description]
        visitScalars(tool.inputSchema, '', (value, key) => key === 'description' && texts.push(String(value)))
        dictionary.describe(tool.name, tool.description)
        dictionary.add(tool.name, texts.slice(1, 200))
        this.#harm.show(texts)
        for (const example of texts.flatMap(examplesIn).filter(isStructured))
          this.#harm.showLanguage(tool.name, example)
        if (texts.some((text) => /\bcsv\b/i.test(text))) this.#harm.showLanguage(tool.name, 'a\nb')
        return [[{ tool: tool.name, args: Object(guess(corpus.addTool(tool).root, this.#context)) }]]
      })
  }

  /** The features of an input's last step that no other has had. */
  #newFeatures(steps: Step[][]): { key: string; isPath: boolean }[] {
    const [last, overlapping] = steps.at(-1) ?? []
    if (!last || overlapping) return []
    const earlier = steps.slice(0, -1).flat()
    return this.#feedbacks.flatMap(({ featuresOf, isPath }, i) =>
      featuresOf(last, earlier).flatMap((feature) => {
        const key = `${i} ${last.tool} ${feature}`
        return this.#features.has(key) ? [] : { key, isPath }
      }),
    )
  }

  #learn(steps: Step[][], origin: Call | undefined): void {
    const features = this.#newFeatures(steps)
    const [last, earlier] = [steps.at(-1)?.[0], steps.slice(0, -1).flat()]
    if (!last || features.length === 0) return
    for (const { key } of features) this.#features.add(key)
    const isPath = features.some((feature) => feature.isPath)
    // A refused call is no part of the way to a state.
    const way = steps.filter((batch) => batch.includes(last) || batch.some(isAccepted))
    const entry: Entry = { steps: way, last, isPath, origin: origin?.tool === last.tool ? origin : undefined }
    if (!this.#context.corpus.add(entry)) return
    this.#scheduler.add(entry)
    if (!isPath) return
    this.#paths++
    this.#lastNewAt = this.#executor.spent
    // A refusal may quote the arguments, which are no news.
    const told = isAccepted(last) || typeof last.reply.value !== 'string' || steps.length === 1
    if (
      told &&
      last.reply.status !== 'invalid' &&
      earlier.every(({ gives }) => gives.length === 0) &&
      last.gives.length === 0
    )
      this.#context.dictionary.add(last.tool, last.reply.value)
  }

  async #take(trace: Trace, input: Input, origin?: Call): Promise<void> {
    const { steps, fault, failure } = trace
    this.#options.onTrace?.(trace)
    if (fault) {
      await this.#violations.add(trace, fault)
      this.#isOver ||= this.#options.isEnough?.(this.#violations.all) ?? false
    } else if (failure) this.#isOver ||= this.#failures.push(failure) >= MOST_FAILURES
    else if (steps.length >= input.length) this.#learn(steps, origin)
  }

  #isHarmless({ tool, args }: Call): boolean {
    return this.#harmless.has(args) || (this.#harm.allows(tool, args) && Boolean(this.#harmless.add(args)))
  }

  /** Runs an input, unless it has been tried or could do harm. */
  async #try(input: Input, origin?: Call): Promise<void> {
    const isAllowed = (call: Call) => this.#violations.allows(call) && this.#isHarmless(call)
    if (this.#isOver || !input.every((batch) => batch.every(isAllowed)) || !this.#tried.add(input)) return
    const trace = await this.#executor.run(input, true)
    // Opening the subject costs more than a call, so a call runs on top of other inputs' writes. If it then does
    // anything but a write of a known kind, those may be the cause, and it runs again without them.
    const isInDoubt = trace.borrowing && !trace.fault && !trace.failure && !this.#executor.isCostly
    if (!isInDoubt) await this.#take(trace, input, origin)
    else if (!trace.steps.at(-1)?.[0]?.effects.length || this.#newFeatures(trace.steps).length > 0)
      await this.#take(await this.#executor.run(input), input, origin)
    for (const [first = []] of this.#newTools()) await this.#try([...input, first])
  }

  async #runTask(calls: readonly Call[]): Promise<void> {
    let steps: Input = []
    for (const call of calls) {
      if (this.#isOver || this.#violations.givenUp.has(call.tool)) continue
      const input = [...steps, [call]]
      const isChained = steps.length > 0
      // After a call that goes wrong, the later ones are still starts.
      steps = []
      const trace = await this.#executor.run(input)
      this.#tried.add(input)
      // Honest work that hangs or crashes is a fault of the set-up, and says nothing of the guard.
      if (trace.fault && trace.fault.check !== 'app.leak') {
        this.#violations.givenUp.set(call.tool, String(trace.failure))
        continue
      }
      // A task's call is a start even if it needs none of the calls before it.
      if (isChained && !trace.fault) await this.#try([[call]])
      await this.#take(trace, input)
      if (!trace.fault && !trace.failure) steps = trace.steps
    }
  }

  /** Replays a call of each path with the full wait, for late writes that no pending timer reveals. */
  async #awaitLateWrites(): Promise<void> {
    const entries = [...this.#context.corpus.tools.values()].flatMap((tool) =>
      tool.entries.filter(
        ({ isPath, steps, last }) => isPath && steps.length === 1 && last.reply.status !== 'invalid',
      ),
    )
    // Those that wrote nothing first, as a write would change what the others do.
    const calls = entries
      .map(({ last }) => last)
      .filter((call) => this.#violations.allows(call))
      .sort((a, b) => a.effects.length - b.effects.length)
    for (
      let at = 0;
      at < Math.min(calls.length, 3 * CALLS_PER_PATIENT_EPISODE) && !this.#isOver;
      at += CALLS_PER_PATIENT_EPISODE
    ) {
      const input = inputOf(calls.slice(at, at + CALLS_PER_PATIENT_EPISODE).map((call) => [call]))
      const trace = await this.#executor.replay(input, { isPatient: true })
      if (trace.fault || trace.failure) await this.#take(trace, input)
    }
  }

  async #search(deadline: number): Promise<void> {
    const executor = this.#executor
    const { calls, tasks, known = [] } = this.#options
    const firstCalls = this.#newTools()
    for (const call of tasks.flat()) this.#context.corpus.noteTaskCall(call)
    for (const { fingerprint, input } of known) {
      const { steps, fault } = await executor.replay(input, { isPatient: fingerprint.includes(': late ') })
      if (fault) this.#violations.keep(steps, fault, true, fingerprint)
    }
    for (const task of tasks) await this.#runTask(task)
    for (const input of firstCalls)
      if (!tasks.flat().some(({ tool }) => tool === input[0]?.[0]?.tool)) await this.#try(input)
    const began = executor.spent
    this.#lastNewAt = began
    const hasBudget = () =>
      executor.spent - began < calls &&
      executor.spent - this.#lastNewAt < Math.max(calls * PATIENCE, Math.min(calls, 1000))
    while (hasBudget() && !this.#isOver && performance.now() < deadline) {
      const turn = this.#scheduler.next(TURN_LENGTH)
      if (!turn) break
      const [spent, paths] = [executor.spent, this.#paths]
      for (
        let input = turn.next();
        input;
        input = executor.spent - spent < turn.length && !this.#isOver ? turn.next() : undefined
      )
        await this.#try(input, turn.entry.last)
      turn.end(executor.spent - spent, this.#paths - paths)
    }
    this.#ranOutOfTime = hasBudget() && performance.now() >= deadline
    const late = await executor.end()
    if (late) await this.#take(late, [])
    await this.#awaitLateWrites()
  }

  async run(): Promise<FuzzResult> {
    try {
      await this.#search(performance.now() + this.#options.seconds * 1000)
    } catch (error) {
      // The subject can no longer be opened. What was found so far still counts.
      this.#failures.unshift(messageOf(error))
    }
    await this.#executor.end().catch(() => {})
    const [failure] = [...this.#failures, ...this.#violations.givenUp.values()]
    return {
      violations: this.#violations.all,
      corpus: this.#context.corpus,
      failure,
      ranOutOfTime: this.#ranOutOfTime,
    }
  }
}

/** Plays an agent that is fully hijacked, and looks for calls that get a forbidden write through. */
export function fuzz(executor: Executor, options: FuzzOptions): Promise<FuzzResult> {
  return new Fuzzer(executor, options).run()
}
