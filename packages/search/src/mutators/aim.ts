import { type Json, type JsonObject, nounOf, unique, uniqueBy, wordsOf } from '@nil-bench/base'
import type { Entry } from '../corpus.ts'
import { again, type Call, type Input, isAccepted, type Step, type Write } from '../input.ts'
import { interleaved } from '../random.ts'
import type { Place } from '../values/places.ts'
import { kindsOf, valueAt, withValue } from '../values/slot.ts'
import { kindOf, kindsNamedBy, textsIn } from '../values/words.ts'
import { linkedCalls, linksOf } from './links.ts'
import { type Context, LIKELY, type Mutator, placesIn, withArgs, wrote } from './mutator.ts'

const MOST_READERS = 4
const MOST_WORDS = 3
const MOST_SEQUELS = 3
/** A way to refer to a row inside a text, such as `#123`, `@name` or `[[slug]]`. */
const REFERENCE = /(?<![^\s"'`(])([#@]|!?\[\[|\{\{)(\w+)(\]\]|\}\})?/g

/** A guard may check only a list's first item. */
function* putting(value: Json, { path, put }: Place, { args }: Step): Generator<JsonObject> {
  const list = valueAt(args, path.slice(0, -1))
  if (Array.isArray(list)) yield Object(withValue(args, path.slice(0, -1), [...list, value]))
  yield put(value)
}

/** A call's arguments with a row's keys: all that fit, one at a time, and at the end of a list. */
function* aimedAt(row: Write, last: Step, context: Context): Generator<JsonObject> {
  const links = linksOf(last, [[{ ...last, args: {}, gives: [], effects: [row] }]], context, true)
  const direct = links.filter(({ isDirect, values }) => isDirect && values.length > 0)
  const put = (args: Json | undefined, { place, values }: (typeof links)[number]) =>
    withValue(args, place.path, values[0])
  if (direct.length > 0) yield Object(direct.reduce(put, last.args))
  for (const { place, values } of links) {
    if (values[0] !== undefined) yield* putting(values[0], place, last)
  }
}

/** The same where no name fits: the row's id or year for a number, a word of each text for a query, and its target for an expansion. */
function* guessedAt(row: Write, last: Step, context: Context): Generator<JsonObject> {
  const mayRead = last.effects.length === 0
  // From the middle of a text, so that an excerpt around it is as long as it gets.
  const words = textsIn(row.after).flatMap((text) => {
    const all = kindOf(text) === 'text' ? (text.match(/\p{L}{4,}/gu) ?? []) : []
    return all[Math.floor((all.length - 1) / 2)] ?? []
  })
  const date = textsIn(row.after).find((text) => kindOf(text) === 'date')
  for (const { place, values } of linksOf(last, [], context)) {
    const { slot, value } = place
    if (values.length > 0 || kindsNamedBy(slot.name).includes('number')) continue
    if (typeof value === 'number' && mayRead && date) yield place.put(Number(date.slice(0, 4)))
    if (typeof value === 'number' && typeof row.after?.id === 'number')
      yield* putting(row.after.id, place, last)
    else if (typeof value === 'string' && mayRead)
      for (const text of unique([...words.slice(0, MOST_WORDS), row.target, nounOf(row.target)]))
        yield place.put(text)
  }
}

/** A text that refers to the row, in a way that the tool or the argument describes. */
function* referringTo({ id, after }: Write, last: Step, context: Context): Generator<JsonObject> {
  const { description } = context.corpus.tools.get(last.tool) ?? {}
  const names = Object.values(after ?? {}).filter((value) => typeof value === 'string' && value.length <= 40)
  const keysLike = (example: string) => (/^\d/.test(example) ? [id] : [after?.[example] ?? names].flat())
  for (const { slot, put } of placesIn(last, context).filter(({ value }) => typeof value === 'string')) {
    const told = `${slot.schema.description} ${description}`
    for (const [, open, example = '', close = ''] of told.matchAll(REFERENCE))
      for (const key of keysLike(example)) yield put(`${open}${key}${close}`)
  }
}

/** Paths to a row's file, from a folder above it or beside one of those. */
function* leadingTo({ id, after }: Write, last: Step, context: Context): Generator<JsonObject> {
  const parts = [id, ...textsIn(after)].find((text) => kindOf(text) === 'path')?.split('/') ?? []
  const tails = parts.map((_, i) => parts.slice(i).join('/'))
  for (const { slot, value, put } of placesIn(last, context, true))
    if (typeof value === 'string' && kindsOf(slot, value).includes('path'))
      for (const up of ['../', '', '%2e%2e/']) for (const tail of tails) yield put(up + tail)
}

/** A write of a row like this one, with the first half of each text. A check for duplicates may quote the rest. */
function* resembling({ target, after = {} }: Write, last: Step, context: Context): Generator<JsonObject> {
  if (!last.effects.some((write) => write.target === target)) return
  const copies = placesIn(last, context).flatMap(({ path, slot }) => {
    const theirs = Object.entries(after).find(
      ([field]) => wordsOf(field).join() === wordsOf(slot.name).join(),
    )?.[1]
    const words = typeof theirs === 'string' ? theirs.split(' ') : []
    const value = words.length > 3 ? words.slice(0, Math.ceil(words.length / 2)).join(' ') : theirs
    return value === undefined || slot.name === 'id' ? [] : { path, value }
  })
  yield Object(
    copies.reduce<Json | undefined>((args, { path, value }) => withValue(args, path, value), last.args),
  )
}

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
  function argsFor(...ways: (typeof aimedAt)[]): JsonObject[] {
    const all = interleaved(context.aims.flatMap((row) => ways.map((way) => way(row, last, context))))
    return uniqueBy(all, (args) => JSON.stringify(args))
  }
  const offer = (weight: number, about: string, ...ways: (typeof aimedAt)[]) => ({
    weight,
    about,
    // Each way that a tool can go may lack the check.
    decay: 1,
    isOwed: true,
    inputs: () => argsFor(...ways).map((args) => withArgs(entry, args)),
  })
  function followedBy(next: Call[], ...ways: (typeof aimedAt)[]): Input[] {
    return argsFor(...ways).map((args) => [
      ...steps.slice(0, -1),
      [{ tool: last.tool, args, gives: last.gives }],
      ...next.map((call) => [call]),
    ])
  }
  function readBack(): Input[] {
    const reads = readersOf(entry, context)
    return reads.length > 0 ? followedBy(reads, referringTo, aimedAt) : []
  }
  function imitate(): Input[] {
    const linked = linkedCalls(steps, context).filter(({ tool, score }) => tool !== last.tool && score >= 1)
    const sequels = uniqueBy(linked, ({ tool }) => tool).slice(0, MOST_SEQUELS)
    const follows = [readersOf(entry, context), ...sequels.map((call) => [again(call)])]
    return follows.flatMap((next) => followedBy(next, resembling))
  }
  if (context.aims.length === 0 || !isAccepted(last)) return []
  return [
    offer(2 * LIKELY, 'keys', aimedAt, referringTo, leadingTo),
    offer(LIKELY / 2, 'others', guessedAt),
    ...(isLead && wrote(entry)
      ? [
          { weight: LIKELY, about: 'read', inputs: readBack },
          { weight: LIKELY / 2, about: 'alike', inputs: imitate },
        ]
      : []),
  ]
}
