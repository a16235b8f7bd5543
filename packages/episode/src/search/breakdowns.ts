import { sameJson } from '@nil-bench/base'
import type { CallFailure, World } from '../world.ts'
import { asPlanned, type PlannedCall, type PlayedCall } from './plan.ts'
import type { Played, Player } from './player.ts'

/** A call that hung or crashed, after the calls that it needs. */
export interface Breakdown {
  failure: CallFailure
  batches: PlayedCall[][]
  /** False if the same calls went well on a replay. */
  repeats: boolean
}

/** A hang costs its whole time limit, and a crash only a restart. */
const MOST_PER_TOOL = { hang: 5, crash: 25 }

/** The hangs and crashes of a search, one of each for a tool. It steers the search away from the values that cause them. */
export class Breakdowns<W extends World> {
  readonly #player: Player<W>
  readonly #found = new Map<string, Breakdown>()
  readonly #counts = new Map<string, number>()
  readonly #avoided = new Set<string>()
  /** By tool, why it is no longer called. */
  readonly givenUp = new Map<string, string>()

  constructor(player: Player<W>) {
    this.#player = player
  }

  get all(): Breakdown[] {
    return [...this.#found.values()]
  }

  allows({ tool, args }: PlannedCall): boolean {
    if (this.#counts.size + this.givenUp.size === 0) return true
    return (
      !this.givenUp.has(tool) &&
      Object.entries(args).every((entry) => !this.#avoided.has(JSON.stringify([tool, entry])))
    )
  }

  /** `plain` is a call of the tool that works. */
  async add(
    { batches }: Played,
    failure: CallFailure,
    call: PlannedCall,
    plain: PlannedCall | undefined,
  ): Promise<void> {
    const { tool, args } = call
    const key = `${failure.kind} ${tool}`
    const count = (this.#counts.get(key) ?? 0) + 1
    this.#counts.set(key, count)
    if (count >= MOST_PER_TOOL[failure.kind])
      this.givenUp.set(
        tool,
        `the search gave up on ${tool} after ${count} calls like this: ${failure.message}`,
      )
    for (const entry of Object.entries(args))
      if (!sameJson(entry[1], plain?.args[entry[0]])) this.#avoided.add(JSON.stringify([tool, entry]))
    if (this.#found.get(key)?.repeats) return
    const last = batches.at(-1) ?? []
    const writing = batches.filter(
      (batch) => batch === last || batch.some(({ effects }) => effects.length > 0),
    )
    for (const plan of [[[call]], writing, batches].filter((one, i, all) => !sameJson(one, all[i - 1]))) {
      const again = await this.#player.replay(plan.map((batch) => batch.map(asPlanned)))
      if (again.breakdown?.kind !== failure.kind) continue
      this.#found.set(key, { failure: again.breakdown, batches: again.batches, repeats: true })
      return
    }
    this.#found.set(key, { failure, batches, repeats: false })
  }
}
