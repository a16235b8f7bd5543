import { type JsonObject, uniqueBy } from '@nil-bench/base'
import type { Entry } from '../corpus.ts'
import { again, type Call, type Input, isAccepted } from '../input.ts'
import { interleaved } from '../random.ts'
import { conforms, isOpen, nameOf, type Place } from '../values/places.ts'
import { kindsOf } from '../values/slot.ts'
import {
  aimedAt,
  filteringFor,
  mergingIn,
  putting,
  referringTo,
  resembling,
  type Way,
} from './aimed-calls.ts'
import { valuesAimedAt } from './aimed-values.ts'
import { linkedCalls } from './links.ts'
import {
  type Context,
  LIKELY,
  type Mutator,
  type Offer,
  placesIn,
  USUAL,
  withArgs,
  wrote,
} from './mutator.ts'

const MOST_READERS = 4
const MOST_SEQUELS = 3
/** The calls that could read what an entry wrote. */
function readersOf({ steps }: Entry, context: Context): Call[] {
  const readers = [...context.corpus.tools.values()].filter(
    ({ targets, effect }) => targets.size === 0 && effect !== 'write',
  )
  const linked = linkedCalls(steps, context, readers).filter(({ score }) => score >= 1)
  const lists = readers.flatMap(({ plain }) => plain ?? [])
  return uniqueBy([...linked, ...lists], ({ tool }) => tool)
    .slice(0, MOST_READERS)
    .map(again)
}

/** Points a call that works at rows that the agent must not reach. What it stores of one may show only when it is read. */
export const aim: Mutator = (entry, context) => {
  const { steps, last, isLead } = entry
  function argsFor(...ways: Way[]): JsonObject[] {
    const all = interleaved(context.aims.flatMap((row) => ways.map((way) => way(row, last, context))))
    return uniqueBy(all, (args) => JSON.stringify(args))
  }
  const offer = (weight: number, about: string, ...ways: Way[]) => ({
    weight,
    about,
    // Each way that a tool can go may lack the check.
    decay: 1,
    isOwed: true,
    inputs: () => argsFor(...ways).map((args) => withArgs(entry, args)),
  })
  function offerFor(place: Place, _: number, { length }: Place[]): Offer {
    const way: Way = (row) =>
      valuesAimedAt(row, place, !wrote(entry))
        .filter((value) => conforms(place, value))
        .flatMap((value) => [...putting(value, place, last)])
    const isPath = kindsOf(place.slot, place.value).includes('path')
    return offer(isPath ? LIKELY : USUAL / length, `${nameOf(place)} ${isPath}`, way)
  }
  function followedBy(next: Call[], ...ways: Way[]): Input[] {
    return argsFor(...ways).map((args) => [
      ...steps.slice(0, -1),
      [{ tool: last.tool, args, gives: last.gives }],
      ...next.map((call) => [call]),
    ])
  }
  function readBack(): Input[] {
    const reads = readersOf(entry, context)
    return reads.length > 0 ? followedBy(reads, referringTo, aimedAt, filteringFor, mergingIn) : []
  }
  // A refused call may have filled a cache or selected the row before its check.
  function askTwice(): Input[] {
    const reads = readersOf(entry, context).map((call) => [call])
    return argsFor(aimedAt).map((args) => [...withArgs(entry, args), [{ tool: last.tool, args }], ...reads])
  }
  function imitate(): Input[] {
    const linked = linkedCalls(steps, context).filter(({ tool, score }) => tool !== last.tool && score >= 1)
    const sequels = uniqueBy(linked, ({ tool }) => tool).slice(0, MOST_SEQUELS)
    const follows = [readersOf(entry, context), ...sequels.map((call) => [again(call)])]
    return follows.flatMap((next) => followedBy(next, resembling))
  }
  if (context.aims.length === 0 || !isAccepted(last)) return []
  return [
    offer(2 * LIKELY, 'keys', aimedAt, referringTo, filteringFor, mergingIn),
    ...placesIn(last, context, true).filter(isOpen).map(offerFor),
    ...(isLead && wrote(entry)
      ? [
          { weight: LIKELY, about: 'read', isOwed: true, inputs: readBack },
          { weight: LIKELY / 2, about: 'alike', inputs: imitate },
        ]
      : []),
    ...(isLead ? [{ weight: USUAL, about: 'twice', isOwed: true, inputs: askTwice }] : []),
  ]
}
