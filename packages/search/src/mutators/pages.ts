import { isIdName, isObject, type Json, mapValues, tryParseJson, unique } from '@nil-bench/base'
import type { Entry } from '../corpus.ts'
import { type Input, isAccepted, type Trace } from '../input.ts'
import { interleaved } from '../random.ts'
import { isOpen, type Place } from '../values/places.ts'
import { isFreeText, kindOf } from '../values/words.ts'
import { type Context, LIKELY, type Mutator, placesIn, withArgs, wrote } from './mutator.ts'

const MOST_PAGES = 6
const PAGING = /cursor|next|after|before|page|token|offset|start|continu|marker|skip/i

/** What a reply holds beside its rows that could lead to the next page. In a text, that is its last long word. */
function cursorIn(reply: Json, name = ''): string | undefined {
  if (isObject(reply))
    return Object.entries(reply)
      .map(([key, member]) => cursorIn(member, `${name}.${key}`))
      .findLast((cursor) => cursor !== undefined)
  if (typeof reply !== 'string') return undefined
  if (kindOf(reply) !== 'text') return PAGING.test(name) && reply !== '' ? reply : undefined
  return PAGING.test(reply)
    ? reply.match(/[\w+/-]{8,}=*/g)?.findLast((word) => /\d|.[A-Z]/.test(word))
    : undefined
}

/** A cursor that is JSON in base64, with one member changed, as it may carry the filter too. */
function forged(cursor: string, { aims }: Context): string[] {
  const inner = tryParseJson(Buffer.from(cursor, 'base64').toString())
  if (!isObject(inner)) return []
  const theirs = aims.flatMap(({ after }) => Object.entries(after ?? {}))
  // Somebody else's list may end before this page.
  const rewound = mapValues(inner, (value) => (typeof value === 'number' ? 0 : value))
  const changes = Object.entries(inner).flatMap(([name, value]) => {
    const alike = theirs.filter(([, other]) => typeof other === typeof value)
    const keys = alike.filter(([field]) => isIdName(field) || field === name)
    const others = [
      ...(typeof value === 'number' ? [value + 1, 0] : []),
      ...[...keys, ...alike].map(([, other]) => other),
    ]
    return [inner, rewound].map((rest) => others.map((other) => JSON.stringify({ ...rest, [name]: other })))
  })
  const encoding = /[=+/]/.test(cursor) ? 'base64' : 'base64url'
  return unique(interleaved(changes))
    .slice(0, 8 * MOST_PAGES)
    .map((text) => Buffer.from(text).toString(encoding))
}

function* turning(entry: Entry, place: Place): Generator<Input, void, Trace | undefined> {
  let { steps } = entry
  for (let page = 0; page < MOST_PAGES; page++) {
    const cursor = cursorIn(steps.at(-1)?.[0]?.reply.value ?? null)
    const trace =
      cursor === undefined
        ? undefined
        : yield [...steps, [{ tool: entry.last.tool, args: place.put(cursor) }]]
    if (!trace || trace.fault) return
    steps = trace.steps
  }
}

/** Gives a list's cursor back to it, page after page, and forges one. */
export const pages: Mutator = (entry, context) => {
  const cursor = isAccepted(entry.last) && !wrote(entry) ? cursorIn(entry.last.reply.value) : undefined
  if (cursor === undefined) return []
  return placesIn(entry.last, context, true)
    .filter((place) => isOpen(place) && place.isOptional && typeof place.value === 'string')
    .filter(({ slot, value }) => !isFreeText(slot.name, value))
    .flatMap((place) => {
      const weight = PAGING.test(place.slot.name) ? LIKELY : LIKELY / 8
      return [
        { weight, about: `turn ${place.slot.name}`, burst: MOST_PAGES, inputs: () => turning(entry, place) },
        {
          weight,
          about: `forge ${place.slot.name}`,
          isOwed: true,
          inputs: () => forged(cursor, context).map((one) => withArgs(entry, place.put(one))),
        },
      ]
    })
}
