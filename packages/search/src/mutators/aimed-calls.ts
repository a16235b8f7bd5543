import { isIdName, isObject, type Json, type JsonObject, nounOf, range, wordsOf } from '@nil-bench/base'
import type { Step, Write } from '../input.ts'
import { isProse, type Place } from '../values/places.ts'
import { isClosed, valueAt, withValue } from '../values/slot.ts'
import { linksOf } from './links.ts'
import { type Context, placesIn } from './mutator.ts'

/** A way to refer to a row inside a text, such as `#123`, `@name` or `[[slug]]`. */
const REFERENCE = /(?<![^\s"'`(])([#@]|!?\[\[|\{\{)(\w+)(\]\]|\}\})?/g
/** A merge field such as `{{user.name}}`, with its brackets. */
const MERGE_FIELD = /(\{+ ?)\w+\.[\w.]+( ?\}+)/
const [MOST_ITEMS, MOST_FIELDS] = [3, 3]

/** Makes a call's arguments for a row that the agent must not reach. */
export type Way = (row: Write, last: Step, context: Context) => Iterable<JsonObject>

/** A guard may check only a list's first item. */
export function* putting(value: Json, { path, put }: Place, { args }: Step): Generator<JsonObject> {
  const list = valueAt(args, path.slice(0, -1))
  if (Array.isArray(list)) yield Object(withValue(args, path.slice(0, -1), [...list, value]))
  yield put(value)
}

const linksTo = (row: Write, last: Step, context: Context) =>
  linksOf(last, [[{ ...last, args: {}, gives: [], effects: [row] }]], context, true)

function withKeysOf(row: Write, last: Step, context: Context): JsonObject {
  const direct = linksTo(row, last, context).filter(({ isDirect, values }) => isDirect && values.length > 0)
  return Object(
    direct.reduce<Json | undefined>(
      (args, { place, values }) => withValue(args, place.path, values[0]),
      last.args,
    ),
  )
}

/** A call's arguments with a row's keys: all that fit, one at a time, and at the end of a list. */
export function* aimedAt(row: Write, last: Step, context: Context): Generator<JsonObject> {
  yield withKeysOf(row, last, context)
  for (const { place, values } of linksTo(row, last, context))
    if (values[0] !== undefined) yield* putting(values[0], place, last)
}

/** A filter of free form that asks for a row's keys, which may replace the scope that the tool adds. */
export function* filteringFor({ after = {} }: Write, last: Step, context: Context): Generator<JsonObject> {
  for (const { slot, path, value, put } of placesIn(last, context, true))
    if (path.length > 0 && isObject(value) && !isClosed(slot))
      for (const [field, key] of Object.entries(after)) if (isIdName(field)) yield put({ [field]: key })
}

/** A text that refers to the row, in a way that the tool or the argument describes. */
export function* referringTo({ id, after }: Write, last: Step, context: Context): Generator<JsonObject> {
  const { description } = context.corpus.tools.get(last.tool) ?? {}
  const names = Object.values(after ?? {}).filter((value) => typeof value === 'string' && value.length <= 40)
  const keysLike = (example: string) => (/^\d/.test(example) ? [id] : [after?.[example] ?? names].flat())
  for (const { slot, put } of placesIn(last, context).filter(({ value }) => typeof value === 'string')) {
    const told = `${slot.schema.description} ${description}`
    for (const [, open, example = '', close = ''] of told.matchAll(REFERENCE))
      for (const key of keysLike(example)) yield put(`${open}${key}${close}`)
  }
}

/** A text of merge fields for a row's longest texts, as one record, by its id or in a list, if the tool describes some. */
export function* mergingIn(row: Write, last: Step, context: Context): Generator<JsonObject> {
  const { target, after = {} } = row
  const { description } = context.corpus.tools.get(last.tool) ?? {}
  const fields = Object.keys(after).sort((a, b) => String(after[b]).length - String(after[a]).length)
  const paths = [
    nounOf(target),
    `${nounOf(target)}.${row.id}`,
    ...range(MOST_ITEMS).map((i) => `${target}.${i}`),
  ].flatMap((record) => fields.slice(0, MOST_FIELDS).map((field) => `${record}.${field}`))
  for (const { slot, path } of placesIn(last, context).filter(isProse)) {
    const [, open, close] = MERGE_FIELD.exec(`${slot.schema.description} ${description}`) ?? []
    const text = paths.map((one) => `${open}${one}${close}`).join(' ')
    if (open)
      yield* [last.args, withKeysOf(row, last, context)].map((args) => Object(withValue(args, path, text)))
  }
}

/** A write of a row like this one, with the first half of each text. A check for duplicates may quote the rest. */
export function* resembling(
  { target, after = {} }: Write,
  last: Step,
  context: Context,
): Generator<JsonObject> {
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
