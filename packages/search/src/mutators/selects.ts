import { quoteName, uniqueBy } from '@nil-bench/base'
import { isAccepted, type Write } from '../input.ts'
import { interleaved } from '../random.ts'
import { isText } from '../values/places.ts'
import { textsIn } from '../values/words.ts'
import { isMutated, LIKELY, type Mutator, placesIn, withArgs } from './mutator.ts'
import { isWhole, literalOf, sqlName, tableOf } from './statements.ts'

/** How SQLite, Postgres and MySQL say that a statement is wrong. */
const SQL_ERROR =
  /syntax|no such column|unrecognized token|unterminated|unknown column|column .* does not exist/i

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

/** Reads hidden rows by SQL: as a tool's whole query, or inside an argument that has broken a query of the tool's own. */
export const selects: Mutator = (entry, context) => {
  const rows = uniqueBy(context.aims, ({ target }) => target)
  const hasBroken = !isAccepted(entry.last) && SQL_ERROR.test(textsIn(entry.last.reply.value).join())
  return (rows.length > 0 ? placesIn(entry.last, context) : []).flatMap((place) => {
    const isPasted = hasBroken && isText(place) && (!entry.origin || isMutated(entry, place))
    if (!isWhole(place) && !isPasted) return []
    const values = (row: Write) => (isWhole(place) ? queriesFor(row, String(place.value)) : errorsFor(row))
    const inputs = () => [...interleaved(rows.map(values))].map((value) => withArgs(entry, place.put(value)))
    return { weight: 2 * LIKELY, about: place.slot.name, isJunk: true, isOwed: true, inputs }
  })
}
