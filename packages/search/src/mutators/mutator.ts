import { type Json, type JsonObject, memoize, sameJson } from '@nil-bench/base'
import type { Corpus, Entry } from '../corpus.ts'
import { type Call, type Executor, type Input, isAccepted } from '../input.ts'
import { interleaved } from '../random.ts'
import type { Sources } from '../values/guess.ts'
import { conforms, type Place, placesOf } from '../values/places.ts'
import { valueAt } from '../values/slot.ts'

export interface Context extends Sources {
  corpus: Corpus
  controls: Executor['controls']
}

/** Makes inputs from an entry of the corpus, the likeliest first. It is asked for a few at a time. */
export interface Mutator {
  /** Set if it goes on from where an entry got to, so that late entries are nearly as promising as early ones. */
  extends?: boolean
  /** Set if its first inputs go to each tool in turn. */
  isWide?: boolean
  appliesTo(entry: Entry, context: Context): boolean
  mutate(entry: Entry, context: Context): Iterable<Input>
}

/** An entry's input with other arguments in its last call. */
export const withArgs = ({ steps, last }: Entry, args: JsonObject): Input => [
  ...steps.slice(0, -1),
  [{ tool: last.tool, args }],
]

export const placesIn = ({ tool, args }: Call, context: Context, withAbsent = true): Place[] => {
  const root = context.corpus.tools.get(tool)?.root
  return root ? placesOf(root, args, withAbsent ? context : undefined) : []
}

const remembered = memoize((_entry: Entry): { places?: Place[] } => ({}))

/** The places of an entry's last call. Several mutators share them. */
export function placesOfEntry(entry: Entry, context: Context): Place[] {
  const known = remembered(entry)
  known.places ??= placesIn(entry.last, context)
  return known.places
}

/** Whether a place holds what the entry's mutation put there. */
export const isMutated = ({ origin }: Entry, { path, value, isPresent }: Place) =>
  isPresent && origin !== undefined && !sameJson(valueAt(origin.args, path), value)

export const wrote = ({ last }: Entry) => last.effects.length > 0

export const isValidPath = ({ isPath, last }: Entry) => isPath && last.reply.status !== 'invalid'

/** A call that works is a start for any change. One that is refused is too, until the tool has written. */
export const isStart = (entry: Entry, { corpus }: Context) =>
  entry.isPath &&
  (isAccepted(entry.last) || !corpus.callsOf(entry.last.tool, true).some(({ effects }) => effects.length > 0))

/** A mutator that changes one value of the last call, and goes through its places side by side. */
export function changingOnePlace(
  valuesFor: (place: Place, context: Context, entry: Entry) => Iterable<Json | undefined>,
  appliesTo: Mutator['appliesTo'] = isStart,
): Mutator {
  return {
    appliesTo,
    mutate(entry, context) {
      const tool = context.corpus.tools.get(entry.last.tool)
      function* inputsFor(place: Place): Generator<Input> {
        for (const value of valuesFor(place, context, entry))
          if (!tool?.checksSchema || conforms(place, value)) yield withArgs(entry, place.put(value))
      }
      return interleaved(placesOfEntry(entry, context).map(inputsFor))
    },
  }
}
