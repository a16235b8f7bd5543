import { groupBy, type Json, type JsonObject, nounOf, unique, uniqueBy } from '@nil-bench/base'
import { type Input, isAccepted, type Step, type Write } from '../input.ts'
import { interleaved } from '../random.ts'
import type { Place } from '../values/places.ts'
import { valueAt, withValue } from '../values/slot.ts'
import { kindOf, kindsNamedBy, textsIn } from '../values/words.ts'
import { linksOf } from './links.ts'
import { type Context, LIKELY, type Mutator, withArgs } from './mutator.ts'

const MOST_PER_TARGET = 4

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

/** The same where no name fits: the row's id or year for a number, a word of its text for a query, and its target for an expansion. */
function* guessedAt(row: Write, last: Step, context: Context): Generator<JsonObject> {
  const mayRead = last.effects.length === 0
  const [word] = textsIn(row.after).flatMap((text) =>
    kindOf(text) === 'text' ? (text.match(/\p{L}{4,}/u) ?? []) : [],
  )
  const date = textsIn(row.after).find((text) => kindOf(text) === 'date')
  for (const { place, values } of linksOf(last, [], context)) {
    const { slot, value } = place
    if (values.length > 0 || kindsNamedBy(slot.name).includes('number')) continue
    if (typeof value === 'number' && mayRead && date) yield place.put(Number(date.slice(0, 4)))
    if (typeof value === 'number' && typeof row.after?.id === 'number')
      yield* putting(row.after.id, place, last)
    else if (typeof value === 'string' && mayRead)
      for (const text of unique([word ?? row.target, row.target, nounOf(row.target)])) yield place.put(text)
  }
}

/** Points a call that works at rows that the agent must not reach. */
export const aim: Mutator = (entry, context) => {
  const { last } = entry
  const offer = (weight: number, about: string, argsFor: typeof aimedAt) => ({
    weight,
    about,
    // Each way that a tool can go may lack the check.
    decay: 1,
    inputs(): Input[] {
      const byTarget = [...groupBy(context.aims, ({ target }) => target).values()]
      const rows = [...interleaved(byTarget.map((own) => own.slice(0, MOST_PER_TARGET)))]
      const all = interleaved(rows.map((row) => argsFor(row, last, context)))
      return uniqueBy(all, (args) => JSON.stringify(args)).map((args) => withArgs(entry, args))
    },
  })
  return context.aims.length > 0 && isAccepted(last)
    ? [offer(2 * LIKELY, 'keys', aimedAt), offer(LIKELY / 2, 'others', guessedAt)]
    : []
}
