import { type Json, type JsonObject, memoize, sameJson } from '@nil-bench/base'
import type { Corpus, Entry } from '../corpus.ts'
import { type Call, type Executor, type Input, isAccepted, type Trace, type Write } from '../input.ts'
import type { Sources } from '../values/guess.ts'
import { conforms, nameOf, type Place, placesOf } from '../values/places.ts'
import { valueAt } from '../values/slot.ts'

export interface Context extends Sources {
  corpus: Corpus
  controls: Executor['controls']
  /** A few rows of each target that the agent must not reach. */
  aims: readonly Write[]
}

/** The weights of offers. */
export const [LIKELY, USUAL, RARE] = [2, 1, 0.25]

/** Changing the same value in one more call is seldom worth it, but going on from one more state is. */
export const [STEEP, GENTLE] = [2, 0.6]

/** Inputs that a mutator could make from an entry. */
export interface Offer {
  weight: number
  /** The likeliest first. A generator is told what its last input showed. */
  inputs(): Iterable<Input | undefined, void, Trace | undefined>
  /** The argument that they vary, if they vary one. */
  about?: string
  /** The nth offer of its kind weighs n to this power less. Default: `STEEP`. */
  decay?: number | undefined
  /** Set if its values mean nothing to the app, so that a refusal of one is no news. */
  isJunk?: boolean | undefined
  /** Set if the first offer of its kind must be finished before the search ends, whatever it weighs. */
  isOwed?: boolean
  /** Set, to about what a run costs, if its inputs build on one another. They then run in a row, up to an `undefined`. */
  burst?: number
}

export type Mutator = (entry: Entry, context: Context) => Offer[]

/** An entry's input with other arguments in its last call. */
export const withArgs = ({ steps, last }: Entry, args: JsonObject): Input => [
  ...steps.slice(0, -1),
  [{ tool: last.tool, args }],
]

const placesByArgs = memoize((_args: JsonObject): Place[][] => [])

/** The places of a call. Several mutators share them. */
export function placesIn({ tool, args }: Call, context: Context, withAbsent = false): Place[] {
  const [root, known] = [context.corpus.tools.get(tool)?.root, placesByArgs(args)]
  known[Number(withAbsent)] ??= root ? placesOf(root, args, withAbsent ? context : undefined) : []
  return known[Number(withAbsent)] ?? []
}

/** Whether a place holds what the entry's mutation put there. */
export const isMutated = ({ origin }: Entry, { path, value, isPresent }: Place) =>
  isPresent && origin !== undefined && !sameJson(valueAt(origin.args, path), value)

export const wrote = ({ last }: Entry) => last.effects.length > 0

/** How to change one value of a call. */
export interface Change {
  /** Zero where it does not apply. */
  weigh(place: Place, entry: Entry): number
  values(place: Place, context: Context, entry: Entry): Iterable<Json | undefined>
  isJunk?: boolean
  decay?: number
  /** Set if it also gives a value to an argument that the call lacks. */
  fillsIn?: boolean
  /** Set if it is as promising in a call that was refused. */
  suitsRefusals?: boolean
}

/** A mutator that offers each change in each place of an entry's last call. */
export function changing(...changes: Change[]): Mutator {
  return (entry, context) => {
    const tool = context.corpus.tools.get(entry.last.tool)
    if (entry.last.reply.status === 'invalid' && tool?.plain) return []
    const hasWorked = context.corpus.callsOf(entry.last.tool, true).length > 0
    return changes.flatMap(({ weigh, values, isJunk, fillsIn, suitsRefusals, decay }, i) => {
      const share = isAccepted(entry.last) || suitsRefusals || !(hasWorked || isJunk) ? 1 : RARE
      const places = share < 1 && isJunk && hasWorked ? [] : placesIn(entry.last, context, fillsIn)
      // A tool with a vast schema must not take the budget.
      const crowding = Math.max(1, Math.sqrt(places.length / 8))
      return places.flatMap((place) => {
        const weight = (share * weigh(place, entry)) / crowding
        function* inputs(): Generator<Input> {
          for (const value of values(place, context, entry))
            if (!tool?.checksSchema || conforms(place, value)) yield withArgs(entry, place.put(value))
        }
        const about = `${i} ${nameOf(place)} ${place.slot.schema.type}`
        return weight > 0 ? { weight, inputs, about, isJunk, decay } : []
      })
    })
  }
}
