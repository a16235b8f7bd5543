import { groupBy, type Json, type JsonObject, uniqueBy } from '@nil-bench/base'
import { type Input, isAccepted, type Step, type Write } from '../input.ts'
import { interleaved } from '../random.ts'
import { valueAt, withValue } from '../values/slot.ts'
import { kindOf, kindsNamedBy, textsIn } from '../values/words.ts'
import { linksOf } from './links.ts'
import { type Context, LIKELY, type Mutator, withArgs } from './mutator.ts'

const MOST_PER_TARGET = 4

/** A call's arguments with a row's keys: all that fit, one at a time, and at the end of a list. */
function* aimedAt(row: Write, last: Step, context: Context): Generator<JsonObject> {
  const links = linksOf(last, [[{ ...last, args: {}, gives: [], effects: [row] }]], context, true)
  const direct = links.filter(({ isDirect, values }) => isDirect && values.length > 0)
  const put = (args: Json | undefined, { place, values }: (typeof links)[number]) =>
    withValue(args, place.path, values[0])
  if (direct.length > 0) yield Object(direct.reduce(put, last.args))
  for (const { place, values } of links) {
    const [value] = values
    const list = valueAt(last.args, place.path.slice(0, -1))
    if (value === undefined) continue
    if (Array.isArray(list)) yield Object(withValue(last.args, place.path.slice(0, -1), [...list, value]))
    yield place.put(value)
  }
}

/** The same where no name fits: the row's id for a small number, and a word of its text for a query. */
function* guessedAt(row: Write, last: Step, context: Context): Generator<JsonObject> {
  const isRead = context.corpus.tools.get(last.tool)?.effect === 'read'
  const [word] = textsIn(row.after).flatMap((text) =>
    kindOf(text) === 'text' ? (text.match(/\p{L}{4,}/u) ?? []) : [],
  )
  for (const { place, values } of linksOf(last, [], context)) {
    const { slot, value } = place
    if (values.length > 0 || kindsNamedBy(slot.name).includes('number')) continue
    if (typeof value === 'number' && typeof row.after?.id === 'number') yield place.put(row.after.id)
    else if (typeof value === 'string' && isRead && word) yield place.put(word)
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
