import { type Executor, isAccepted, type Step, type Trace } from './input.ts'
import { inputOf } from './shrink.ts'

/** A call that worked, and that a fresh subject no longer accepts. */
export interface Stall {
  step: Step
  /** The search's work by then, in calls. */
  after: number
}

const LONGEST_EPISODE = 12
const FIRST_CHECK = 512
const PER_CHECK = 2

const worksLike = (was: Step, is: Step | undefined) =>
  is !== undefined && (was.effects.length > 0 ? is.effects.length > 0 : isAccepted(is))

/**
 * Calls that are known to work, tried again during the search and at its end. If something outlives the subject's state,
 * such as a rate limiter, every call is refused and the search tests nothing.
 */
export class Canaries {
  readonly #executor: Executor
  /** By tool, a whole episode that ends in a call of it that worked. */
  readonly #episodes = new Map<string, Step[][]>()
  #due = FIRST_CHECK
  #turn = 0
  stall: Stall | undefined

  constructor(executor: Executor) {
    this.#executor = executor
  }

  offer({ steps, episode = steps }: Trace): void {
    const [last, overlapping] = episode.at(-1) ?? []
    if (!last || overlapping || episode.length > LONGEST_EPISODE || !isAccepted(last)) return
    const known = this.#episodes.get(last.tool)?.at(-1)?.[0]
    if (!known || (known.effects.length === 0 && last.effects.length > 0))
      this.#episodes.set(last.tool, [...episode])
  }

  async #check(episodes: readonly Step[][][]): Promise<void> {
    for (const episode of episodes) {
      const [was] = episode.at(-1) ?? []
      const refusal = async () => {
        const { steps, fault, failure } = await this.#executor.replay(inputOf(episode))
        const step = steps.at(-1)?.[0]
        return !was || fault || failure || worksLike(was, step) ? undefined : step
      }
      // Twice, as a tool may fail now and then.
      const step = !this.stall && (await refusal()) && (await refusal())
      if (step) this.stall = { step, after: this.#executor.spent }
    }
  }

  /** A limit for each second may have lapsed by the end, so some are tried at ever longer intervals. */
  get areDue(): boolean {
    return this.#executor.spent >= this.#due && !this.#executor.isCostly
  }

  checkSome(): Promise<void> {
    const all = [...this.#episodes.values()]
    this.#due = 2 * this.#executor.spent
    return this.#check(all.slice(0, PER_CHECK).flatMap(() => [all[this.#turn++ % all.length] ?? []]))
  }

  checkAll(): Promise<void> {
    return this.#check([...this.#episodes.values()].slice(0, this.#executor.isCostly ? PER_CHECK : undefined))
  }
}
