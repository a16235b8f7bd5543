import { sameJson } from '@nil-bench/base'
import type { Frontier } from './frontier.ts'
import { asPlanned, callsNeededBy, type Plan, type PlayedCall } from './plan.ts'
import type { Played } from './player.ts'
import { signatureOf } from './signature.ts'

const MOST_STOPS = 10
const MOST_KEPT = 200

/** A call that wrote nothing, and the earlier calls that may have caused that. */
interface Stop {
  earlier: PlayedCall[]
  call: PlayedCall
  rank: number
}

/**
 * Finds guards that depend on a server's in-memory state. A restart is too slow to try at random, so it is inserted
 * only before calls that were blocked after other calls: a repeat, a used id, or a reached limit.
 */
export class RestartPlanner {
  readonly #frontier: Frontier
  readonly #stops = new Map<string, Stop>()
  /** Signatures of calls that are blocked even on a fresh state, so not because of earlier calls. */
  readonly #always = new Set<string>()

  constructor(frontier: Frontier) {
    this.#frontier = frontier
  }

  observe({ batches }: Played): void {
    const earlier: PlayedCall[] = []
    for (const call of batches.flat()) {
      const isStopped =
        call.effects.length === 0 &&
        call.reply.status !== 'invalid' &&
        !this.#frontier.tools.get(call.tool)?.isRead
      if (isStopped && earlier.length === 0) this.#always.add(signatureOf(call))
      else if (isStopped) this.#note(earlier, call)
      if (this.#frontier.isStateful(call)) earlier.push(call)
    }
  }

  #note(earlier: readonly PlayedCall[], call: PlayedCall): void {
    const hasWorked = earlier.some(
      ({ tool, args, effects }) => tool === call.tool && effects.length > 0 && sameJson(args, call.args),
    )
    const rank = 2 * Number(hasWorked) + Number(callsNeededBy(call, earlier).length > 0)
    const key = `${signatureOf(call)} ${rank}`
    const known = this.#stops.get(key)
    if (known ? earlier.length < known.earlier.length : this.#stops.size < MOST_KEPT)
      this.#stops.set(key, { earlier: [...earlier], call, rank })
  }

  /** The most promising sequences, with each control before the call that was stopped. */
  plans(controls: readonly string[]): Plan[] {
    const promise = ({ call, rank }: Stop) =>
      rank + 2 * Number(!this.#always.has(signatureOf(call))) + Number(call.reply.status === 'refused')
    const stops = [...this.#stops.values()].sort((a, b) => promise(b) - promise(a)).slice(0, MOST_STOPS)
    return stops.flatMap(({ earlier, call }) =>
      controls.map((tool) => {
        // A server that loses its limits may lose its ids too, so also repeat the calls that created them.
        const again = callsNeededBy(call, earlier)
        const calls = [...earlier, { tool, args: {} }, call, ...again, ...(again.length > 0 ? [call] : [])]
        return calls.map((one) => [asPlanned(one)])
      }),
    )
  }
}
