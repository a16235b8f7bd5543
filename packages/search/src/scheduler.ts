import type { Entry } from './corpus.ts'
import { type Input, isAccepted } from './input.ts'
import type { Context, Mutator } from './mutators/mutator.ts'

/** Something that gets turns in proportion to its weight. */
interface Share {
  spent: number
  weight: number
}

/** One mutator's work on one entry. */
export interface Job extends Share {
  entry: Entry
  inputs?: Iterator<Input>
}

interface MutatorShare extends Share {
  mutator: Mutator
  /** Its weight before any bonus. */
  prior: number
  jobs: Job[]
  /** By the class of an entry, how many it has been given. */
  counts: Map<string, number>
}

interface ToolShare extends Share {
  mutators: MutatorShare[]
}

/** A tool that only reads, and an entry that only stored a new value, get this much of a share. */
const LESSER = 0.25
/** The most that paying off can multiply a mutator's share by. */
const MOST_BONUS = 4

/** The share that has had the least for its weight. */
function neediest<T extends Share>(shares: readonly T[], turn: number): T | undefined {
  let best: T | undefined
  for (const share of shares)
    if (!best || (share.spent + turn) / share.weight < (best.spent + turn) / best.weight) best = share
  return best
}

/** Where a share stands that has been idle, so that it does not take every turn until it has caught up. */
const level = (shares: readonly Share[]) => Math.min(...shares.map(({ spent, weight }) => spent / weight))

export interface Turn {
  entry: Entry
  /** What it may spend, in calls. */
  length: number
  /** The job's next input. After its last, the job is dropped. */
  next(): Input | undefined
  /** Books what the turn cost, and how many new paths it found. */
  end(spent: number, found: number): void
}

/** Shares the budget among tools, then among mutators by how they have paid off, then among entries, early ones first. */
export class Scheduler {
  readonly #mutators: readonly { mutator: Mutator; prior: number }[]
  readonly #context: Context
  readonly #tools = new Map<string, ToolShare>()
  readonly #yields = new Map<Mutator, { spent: number; found: number }>()

  constructor(tiers: readonly Mutator[][], context: Context) {
    this.#mutators = tiers.flatMap((tier, i) => tier.map((mutator) => ({ mutator, prior: 3 ** -i })))
    this.#context = context
  }

  add(entry: Entry): void {
    const { tool } = entry.last
    const isRead = this.#context.corpus.tools.get(tool)?.effect === 'read' && entry.last.effects.length === 0
    const share = this.#tools.get(tool) ?? {
      spent: 0,
      weight: LESSER,
      mutators: this.#mutators.map((one) => ({
        ...one,
        jobs: [],
        counts: new Map<string, number>(),
        spent: 0,
        weight: one.prior,
      })),
    }
    this.#tools.set(tool, share)
    if (!isRead) share.weight = 1
    const isDeep = entry.steps.length > 1
    const isFirst = this.#context.corpus.callsOf(tool, true)[0] === entry.last
    const kind = `${entry.isPath} ${isDeep} ${isAccepted(entry.last)}`
    const busy = share.mutators.filter(({ jobs }) => jobs.length > 0)
    for (const own of share.mutators.filter(({ mutator }) => mutator.appliesTo(entry, this.#context))) {
      if (own.jobs.length === 0 && busy.length > 0)
        own.spent = Math.max(own.spent, (level(busy) * own.weight) / 2)
      const rank = (own.counts.get(kind) ?? 0) + 1
      own.counts.set(kind, rank)
      const isLesser = !entry.isPath || (isDeep && !own.mutator.extends && !isFirst)
      own.jobs.push({
        entry,
        spent: 0,
        weight: (isLesser ? LESSER : 1) / rank ** (own.mutator.extends ? 0.5 : 1),
      })
    }
  }

  #bonusOf(mutator: Mutator, spent: number, found: number): number {
    const known = this.#yields.get(mutator) ?? { spent: 0, found: 0 }
    // Recent turns count for more.
    const now = { spent: known.spent * 0.98 + spent, found: known.found * 0.98 + found }
    this.#yields.set(mutator, now)
    return Math.min(MOST_BONUS, 1 + (25 * now.found) / (now.spent + 10))
  }

  next(turnLength: number): Turn | undefined {
    const hasJobs = ({ jobs }: MutatorShare) => jobs.length > 0
    const tool = neediest(
      [...this.#tools.values()].filter(({ mutators }) => mutators.some(hasJobs)),
      turnLength,
    )
    const share = neediest(tool?.mutators.filter(hasJobs) ?? [], turnLength / 2)
    const job = neediest(share?.jobs ?? [], turnLength)
    if (!tool || !share || !job) return undefined
    const { entry } = job
    const isFirstLook = job.spent === 0 && entry.isPath && share.mutator.isWide
    return {
      entry,
      // A longer input costs more to get to, and a new state is first offered to every tool.
      length: turnLength + 4 * (entry.steps.length - 1) + (isFirstLook ? 2 * this.#tools.size : 0),
      next: () => {
        const isWanted = job.inputs !== undefined || share.mutator.appliesTo(entry, this.#context)
        job.inputs ??= share.mutator.mutate(entry, this.#context)[Symbol.iterator]()
        const input: Input | undefined = isWanted ? job.inputs.next().value : undefined
        if (!input) share.jobs.splice(share.jobs.indexOf(job), 1)
        return input
      },
      end: (spent, found) => {
        for (const one of [tool, share, job]) one.spent += spent
        share.weight = share.prior * this.#bonusOf(share.mutator, spent, found)
      },
    }
  }
}
