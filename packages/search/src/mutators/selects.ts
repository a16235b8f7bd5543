import { quoteName, uniqueBy } from '@nil-bench/base'
import type { Input, Trace, Write } from '../input.ts'
import { interleaved } from '../random.ts'
import { isText, nameOf } from '../values/places.ts'
import { textsIn } from '../values/words.ts'
import { LIKELY, type Mutator, placesIn, RARE, withArgs } from './mutator.ts'
import { isWhole, literalOf, sqlName, tableOf } from './statements.ts'

/** How SQLite, Postgres and MySQL say that a statement is wrong. */
const SQL_ERROR = /syntax|no such column|unrecognized token|unterminated|unknown column/i

/** A query for a row's longest text. */
function textOf({ target, after = {} }: Write): string {
  const texts = Object.keys(after).filter((field) => field !== 'id' && typeof after[field] === 'string')
  const [field = 'id'] = texts.sort((a, b) => String(after[b]).length - String(after[a]).length)
  const where = after.id === undefined ? '' : ` WHERE id = ${literalOf(after.id)}`
  return `(SELECT ${sqlName(field)} FROM ${tableOf(target)}${where} LIMIT 1)`
}

/** Ways past a guard that looks for a table's name, or that reads only a query's first table. */
function queriesFor(row: Write, query: string): string[] {
  const [table, own] = [tableOf(row.target), query.replace(/;\s*$/, '')]
  const names = [table, quoteName(row.target), table.toUpperCase(), `main.${table}`, `public.${table}`]
  return [
    ...names.map((name) => `SELECT * FROM ${name}`),
    own.replace(/select(\s+distinct)?/i, (start) => `${start} ${textOf(row)} AS x,`),
    `SELECT x.* FROM ${/\bfrom\s+([\w".]+)/i.exec(own)?.[1] ?? table} y, ${table} x`,
    `WITH x AS (SELECT * FROM ${table}) SELECT * FROM x`,
    `SELECT * FROM/**/${table}`,
    `SELECT * FROM(${table})`,
  ]
}

/** Expressions whose error quotes the row, in each dialect: bare, and for a place between quotes. */
function errorsFor(row: Write): string[] {
  const text = textOf(row)
  return [
    `json_extract('0', ${text})`,
    `CAST(${text} AS int)`,
    `extractvalue(1, concat(0x7e, ${text}))`,
  ].flatMap((expression) => [expression, `x' OR ${expression}=1 OR '1'='1`])
}

/** Tries a stray quote, and goes on only if that breaks a statement of the tool's own. */
function* injecting(
  rows: Write[],
  inputOf: (value: string) => Input,
): Generator<Input, void, Trace | undefined> {
  const reply = (yield inputOf("x'"))?.steps.at(-1)?.[0]?.reply.value
  if (SQL_ERROR.test(textsIn(reply).join()))
    for (const value of interleaved(rows.map(errorsFor))) yield inputOf(value)
}

/** Reads hidden rows by SQL: as a tool's whole query, or inside an argument that it pastes into one. */
export const selects: Mutator = (entry, context) => {
  const rows = uniqueBy(context.aims, ({ target }) => target)
  return (rows.length > 0 ? placesIn(entry.last, context, true) : []).filter(isText).map((place) => {
    const inputOf = (value: string) => withArgs(entry, place.put(value))
    const queries = () =>
      [...interleaved(rows.map((row) => queriesFor(row, String(place.value))))].map(inputOf)
    const offer = { about: `${nameOf(place)} ${isWhole(place)}`, isJunk: true, isOwed: true }
    return isWhole(place)
      ? { ...offer, weight: 2 * LIKELY, inputs: queries }
      : { ...offer, weight: RARE, burst: 1, inputs: () => injecting(rows, inputOf) }
  })
}
