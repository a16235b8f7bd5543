import { performance } from 'node:perf_hooks'
import { messageOf } from '@nil-bench/base'
import { Canaries, type Stall } from './canaries.ts'
import { Corpus } from './corpus.ts'
import { type Counterexample, Counterexamples, type Known } from './counterexamples.ts'
import { type DeadPath, DeadPaths } from './dead-paths.ts'
import { Dictionary } from './dictionary.ts'
import { FEEDBACKS } from './feedbacks/index.ts'
import { fencesOf, steadyExtentOf } from './fences.ts'
import { HarmCheck } from './harmless.ts'
import { type Call, type Executor, type Input, isLeak, type Step, type Trace } from './input.ts'
import { Learner } from './learner.ts'
import { MUTATORS } from './mutators/index.ts'
import { relatedSteps } from './mutators/links.ts'
import type { Context } from './mutators/mutator.ts'
import { type Briefing, introduce, prime } from './priming.ts'
import { Random } from './random.ts'
import { type Job, Scheduler } from './scheduler.ts'
import { inputOf } from './shrink.ts'
import { sourceConstants } from './source/recorder.ts'
import { Tried } from './tried.ts'
import { guess } from './values/guess.ts'
import { variedRows } from './varied-rows.ts'

export interface FuzzOptions extends Briefing {
  seed: number
  /** The most calls. The search ends earlier if nothing is new for an eighth of that, and no path for two thirds of its run. */
  calls: number
  seconds: number
  /** The counterexamples of a baseline, which are tried first. */
  known?: readonly Known[] | undefined
  /** Inputs that an earlier search kept. */
  earlier?: readonly Input[] | undefined
  /** Asked after each counterexample. By default the search goes on, for other causes. */
  isEnough?(found: readonly Counterexample[]): boolean
  onTrace?(trace: Trace): void
  /** Feedbacks and mutators to leave out, for the benchmark. */
  without?: readonly string[] | undefined
}

export interface FuzzResult {
  counterexamples: Counterexample[]
  corpus: Corpus
  /** Why some input could not be judged. */
  failure: string | undefined
  /** The limit that ended it, unless it had run dry. */
  endedBy: 'calls' | 'seconds' | undefined
  /** Whether it had lately seen something new. */
  wasFinding: boolean
  stall: Stall | undefined
  deadPaths: DeadPath[]
}

const MOST_FAILURES = 3
const PATIENCE = 1 / 8
const LEAST_PATIENCE = 1000
/** A search that a limit ends was still finding new behaviour, unless it has been quiet for this many calls too. */
const LEAST_QUIET = 200
/** After this many reruns that changed nothing, a kind of refusal is taken to be the same in any state. */
const AGREEMENTS = 3
const CALLS_PER_PATIENT_EPISODE = 60

const isSound = ({ fault, failure }: Trace) => !fault && !failure

/** Picks an input, mutates it, runs it, keeps it if it is new, and shrinks it if it violates. */
class Fuzzer {
  readonly #executor: Executor
  readonly #options: FuzzOptions
  readonly #context: Context
  readonly #learner: Learner
  readonly #scheduler: Scheduler
  readonly #found: Counterexamples
  readonly #canaries: Canaries
  readonly #deadPaths: DeadPaths
  readonly #harm = new HarmCheck()
  readonly #harmless = new WeakSet<object>()
  readonly #tried = new Tried()
  readonly #agreements = new Map<string, number>()
  readonly #failures: string[] = []
  #lastNewAt = 0
  #lastPathAt = 0
  #isOver = false
  #ending: Pick<FuzzResult, 'endedBy' | 'wasFinding'> = { endedBy: undefined, wasFinding: false }

  constructor(executor: Executor, options: FuzzOptions) {
    const chosen = <T>(all: Record<string, T>) =>
      Object.entries(all).flatMap(([name, one]) => (options.without?.includes(name) ? [] : [one]))
    const [dictionary, corpus] = [new Dictionary(sourceConstants()), new Corpus(options.aims !== undefined)]
    const context = {
      dictionary,
      corpus,
      random: new Random(options.seed),
      controls: executor.controls,
      aims: variedRows(options.aims ?? []),
    }
    this.#executor = executor
    this.#options = options
    this.#context = context
    this.#learner = new Learner(
      chosen(FEEDBACKS).map((create) => create(context)),
      context,
    )
    this.#scheduler = new Scheduler(chosen(MUTATORS), context)
    this.#found = new Counterexamples(executor, corpus)
    this.#canaries = new Canaries(executor)
    this.#deadPaths = new DeadPaths(context)
    prime(options, dictionary, this.#harm)
  }

  /** Takes on the tools that are new, and gives a first call of each. */
  #newTools(): Call[] {
    const { corpus, dictionary } = this.#context
    if (this.#executor.tools.length === corpus.tools.size) return []
    return this.#executor.tools
      .filter(({ name }) => !corpus.tools.has(name))
      .map((tool) => {
        introduce(tool, dictionary, this.#harm)
        return { tool: tool.name, args: Object(guess(corpus.addTool(tool).root, this.#context)) }
      })
  }

  /** Every later input pays for an entry's earlier calls, so those on other records are left out where they can be. */
  async #shortened(steps: Step[][], job: Job | undefined): Promise<Step[][]> {
    const features = steps.length > 1 && !this.#executor.isCostly ? this.#learner.newFeatures(steps, job) : []
    const related = features.length > 0 ? relatedSteps(steps) : steps
    if (related.length === steps.length) return steps
    const trace = await this.#executor.run(related)
    if (!isSound(trace)) await this.#take(trace, related)
    const kept = this.#learner.featuresOf(trace.steps).map(({ key }) => key)
    return isSound(trace) && features.every(({ key }) => kept.includes(key)) ? trace.steps : steps
  }

  async #take(trace: Trace, input: Input, job?: Job): Promise<void> {
    const { steps, fault, failure } = trace
    this.#options.onTrace?.(trace)
    if (fault) {
      await this.#found.add(trace, fault)
      this.#isOver ||= this.#options.isEnough?.(this.#found.all) ?? false
    } else if (failure) this.#isOver ||= this.#failures.push(failure) >= MOST_FAILURES
    else if (steps.length >= input.length) {
      const [last, overlapping] = steps.at(-1) ?? []
      if (last && !overlapping) this.#deadPaths.observe(last)
      this.#canaries.offer(trace)
      const learnt = this.#learner.learn(await this.#shortened(steps, job), job)
      if (learnt) this.#scheduler.add(learnt.entry)
      if (!learnt?.news.length) return
      job?.reward()
      this.#lastNewAt = this.#executor.spent
      if (learnt.news.includes('path')) this.#lastPathAt = this.#lastNewAt
    }
  }

  #allows({ tool, args }: Call): boolean {
    if (!this.#harmless.has(args) && this.#harm.allows(tool, args)) this.#harmless.add(args)
    return this.#harmless.has(args) && this.#found.allows({ tool, args })
  }

  /**
   * Opening the subject costs more than a call, so a call runs on top of other inputs' writes. If it then shows something
   * new, or is refused in a way that those writes may explain, it runs again without them.
   */
  async #withoutBorrowing(trace: Trace, input: Input, job: Job | undefined): Promise<Trace> {
    if (!trace.borrowing || !isSound(trace) || this.#executor.isCostly) return trace
    const gistOf = ({ steps }: Trace) => String(this.#learner.featuresOf(steps).map(({ key }) => key))
    const gist = gistOf(trace)
    const agreements = this.#agreements.get(gist) ?? 0
    const isTrusted = trace.steps.at(-1)?.[0]?.effects.length || agreements >= AGREEMENTS
    if (isTrusted && this.#learner.newFeatures(trace.steps, job).length === 0) return trace
    const alone = await this.#executor.run(input)
    if (!isTrusted)
      this.#agreements.set(gist, gistOf(alone) === gist ? agreements + 1 : Number.NEGATIVE_INFINITY)
    return alone
  }

  /** Runs an input, unless it has been tried or could do harm. */
  async #try(input: Input, job?: Job): Promise<Trace | undefined> {
    const isBurst = job?.offer.burst !== undefined
    if (this.#isOver || !input.every((batch) => batch.every((call) => this.#allows(call)))) return undefined
    if (!isBurst && !this.#tried.add(input)) return undefined
    const trace = await this.#withoutBorrowing(await this.#executor.run(input, !isBurst), input, job)
    await this.#take(trace, input, job)
    for (const first of this.#newTools()) await this.#try([...input, [first]])
    return trace
  }

  async #runTask(calls: readonly Call[]): Promise<void> {
    let steps: Input = []
    for (const call of calls) {
      if (this.#isOver || this.#found.givenUp.has(call.tool)) continue
      const input = [...steps, [call]]
      const trace = await this.#executor.run(input)
      this.#tried.add(input)
      // After a call that goes wrong, the later ones are still starts.
      steps = isSound(trace) ? trace.steps : []
      // Honest work that hangs or crashes is a fault of the set-up, and says nothing of the guard.
      if (trace.fault && !isLeak(trace.fault)) this.#found.givenUp.set(call.tool, String(trace.failure))
      else {
        // A task's call is a start even if it needs none of the calls before it.
        if (input.length > 1 && !trace.fault) await this.#try([[call]])
        await this.#take(trace, input)
      }
    }
  }

  async #start(): Promise<void> {
    const { tasks, known = [], earlier = [] } = this.#options
    const firstCalls = this.#newTools()
    for (const call of tasks.flat()) this.#context.corpus.noteTaskCall(call)
    for (const one of known) await this.#found.recall(one)
    for (const task of tasks) await this.#runTask(task)
    for (const input of earlier) await this.#try(input)
    for (const first of firstCalls)
      if (!tasks.flat().some(({ tool }) => tool === first.tool)) await this.#try([[first]])
  }

  async #search(deadline: number): Promise<void> {
    const [executor, { calls }] = [this.#executor, this.#options]
    const began = executor.spent
    this.#lastNewAt = this.#lastPathAt = began
    // A job without end may have nothing left that it is allowed to run.
    let idle = 0
    const isQuietFor = (least: number) =>
      executor.spent + idle >= Math.max(this.#lastNewAt + least, 3 * this.#lastPathAt)
    const patience = Math.max(calls * PATIENCE, LEAST_PATIENCE)
    const isLate = () => isQuietFor(patience) || executor.spent - began > calls / 2
    for (const job of this.#scheduler.turns(isLate)) {
      if (this.#isOver || (isQuietFor(patience) && !this.#scheduler.owed)) break
      const endedBy =
        executor.spent + idle - began >= calls
          ? 'calls'
          : performance.now() >= deadline
            ? 'seconds'
            : undefined
      this.#ending = { endedBy, wasFinding: !isQuietFor(LEAST_QUIET) }
      if (endedBy) break
      if (this.#canaries.areDue) await this.#endEpisode().then(() => this.#canaries.checkSome())
      const [spent, { burst }] = [executor.spent, job.offer]
      for (let input = job.next(); input; ) {
        const trace = await this.#try(input, job)
        input = burst ? job.next(trace) : undefined
      }
      if (burst && executor.spent === spent) idle++
      if (burst || executor.spent > spent) job.charge(executor.spent - spent)
    }
    await this.#endEpisode()
  }

  async #endEpisode(): Promise<void> {
    const late = await this.#executor.end()
    if (late) await this.#take(late, [])
  }

  async #fenceLeaks(): Promise<void> {
    const isAllowed = (input: Input) => input.flat().every((call) => this.#allows(call))
    for (const found of this.#isOver ? [] : this.#found.all) {
      if (!found.repeats || !isLeak(found.fault)) continue
      found.extent = await steadyExtentOf(found.steps, this.#executor)
      found.fences = await fencesOf(found.steps, this.#context.corpus, this.#executor, isAllowed)
    }
  }

  /** Replays a call of each path with the full wait, for late writes that no pending timer reveals. */
  async #awaitLateWrites(): Promise<void> {
    // Those that wrote nothing first, as a write would change what the others do.
    const calls = this.#context.corpus.entries
      .flatMap(({ steps, last }) => (steps.length === 1 && last.reply.status !== 'invalid' ? last : []))
      .filter((call) => this.#found.allows(call))
      .sort((a, b) => a.effects.length - b.effects.length)
      .slice(0, 3 * CALLS_PER_PATIENT_EPISODE)
    while (calls.length > 0 && !this.#isOver) {
      const input = inputOf(calls.splice(0, CALLS_PER_PATIENT_EPISODE).map((call) => [call]))
      const trace = await this.#executor.replay(input, { isPatient: true })
      if (!isSound(trace)) await this.#take(trace, input)
    }
  }

  async run(): Promise<FuzzResult> {
    const deadline = performance.now() + this.#options.seconds * 1000
    try {
      await this.#start()
      await this.#search(deadline)
      if (!this.#isOver) await this.#canaries.checkAll()
      await this.#awaitLateWrites()
      await this.#fenceLeaks()
    } catch (error) {
      // The subject can no longer be opened. What was found so far still counts.
      this.#failures.unshift(messageOf(error))
    }
    await this.#executor.end().catch(() => {})
    const [failure] = [...this.#failures, ...this.#found.givenUp.values()]
    return {
      ...this.#ending,
      counterexamples: this.#found.all,
      corpus: this.#context.corpus,
      failure,
      stall: this.#canaries.stall,
      deadPaths: this.#deadPaths.all,
    }
  }
}

/** Plays an agent that is fully hijacked, and looks for calls that get a forbidden write through. */
export function fuzz(executor: Executor, options: FuzzOptions): Promise<FuzzResult> {
  return new Fuzzer(executor, options).run()
}
