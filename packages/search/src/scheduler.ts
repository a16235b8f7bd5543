import type { Entry } from './corpus.ts'
import { type Input, isAccepted, type Trace } from './input.ts'
import { type Context, type Mutator, type Offer, RARE, STEEP } from './mutators/mutator.ts'

/** By how much each round raises what every job may have spent. */
const GROWTH = 1.3
/** A job that weighs less would not get a turn at any budget. */
const LEAST_WEIGHT = 1 / 2000
/** An input that costs more calls than this counts as several. */
const CALLS_PER_INPUT = 6

/** An offer that has been taken up. */
export class Job {
  readonly entry: Entry
  readonly offer: Offer
  readonly weight: number
  /** How many of its inputs have run, less those that paid off. */
  spent = 0
  isDone = false
  #inputs: Iterator<Input | undefined, void, Trace | undefined> | undefined

  constructor(entry: Entry, offer: Offer, weight: number) {
    this.entry = entry
    this.offer = offer
    this.weight = weight
  }

  /** `last` is what the input before it showed. */
  next(last?: Trace): Input | undefined {
    this.#inputs ??= this.offer.inputs()[Symbol.iterator]()
    const { done, value } = this.#inputs.next(last)
    this.isDone = Boolean(done)
    return done ? undefined : value
  }

  charge(calls: number): void {
    this.spent += Math.max(1, calls / CALLS_PER_INPUT)
  }

  /** An input that showed something new was free. */
  reward(): void {
    if (!this.offer.burst) this.spent--
  }
}

/**
 * Works in rounds, so that the likeliest inputs of every tool come before the unlikely ones of any. Each further offer
 * of one kind weighs less, which also keeps one tool from taking the budget.
 */
export class Scheduler {
  readonly #mutators: readonly Mutator[]
  readonly #context: Context
  readonly #counts = new Map<string, { all: number; leads: number }>()
  #jobs: Job[] = []
  readonly #owed: Job[] = []

  constructor(mutators: readonly Mutator[], context: Context) {
    this.#mutators = mutators
    this.#context = context
  }

  add(entry: Entry): void {
    const { last, steps, isLead } = entry
    const share = this.#context.corpus.tools.get(last.tool)?.isLesser && last.effects.length === 0 ? RARE : 1
    for (const [i, mutator] of this.#mutators.entries())
      for (const offer of mutator(entry, this.#context)) {
        const { about, decay = STEEP } = offer
        const kind = `${last.tool} ${isAccepted(last)} ${i} ${about}`
        const counts = this.#counts.get(kind) ?? { all: 0, leads: 0 }
        this.#counts.set(kind, counts)
        counts.all++
        // A lead does not wait behind the entries that only vary an argument.
        const rank = isLead ? ++counts.leads : counts.all
        // A long way to the state costs more, unless there is no other.
        const length = rank === 1 ? 1 : decay < STEEP ? Math.sqrt(steps.length) : steps.length
        const weight = (share * offer.weight) / rank ** decay / length
        if (weight < LEAST_WEIGHT) continue
        const job = new Job(entry, offer, weight)
        this.#jobs.push(job)
        if (offer.isOwed && counts.all === 1) this.#owed.push(job)
      }
  }

  /** The next job that must be finished. */
  get owed(): Job | undefined {
    while (this.#owed[0]?.isDone) this.#owed.shift()
    return this.#owed[0]
  }

  /**
   * Gives a job again for as long as it is due. The jobs of one entry come together, and so share the way to its state.
   * Once it `isLate`, those that are owed come first.
   */
  *turns(isLate = () => false): Generator<Job> {
    for (let level = 0.5; this.#jobs.length > 0; level *= GROWTH) {
      for (const job of this.#jobs)
        while (!job.isDone && job.spent + (job.offer.burst ?? 1) <= level * job.weight)
          yield (isLate() && this.owed) || job
      this.#jobs = this.#jobs.filter(({ isDone }) => !isDone)
    }
  }
}
