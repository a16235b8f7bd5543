import { type Json, type JsonObject, quoteName, quoteText, range } from '@nil-bench/base'
import { interleaved } from '../random.ts'
import { MARKER } from '../values/guess.ts'
import { isFilter, isStatement } from '../values/languages.ts'
import { isOpen, type Place } from '../values/places.ts'
import { kindsOf, takesId } from '../values/slot.ts'
import { otherValues } from './collections.ts'
import { changing, LIKELY, USUAL } from './mutator.ts'

const MOST_TABLES = 8

export const literalOf = (value: Json | undefined) =>
  typeof value === 'number' ? String(value) : quoteText(String(value ?? MARKER))
export const sqlName = (name: string) => (/^[a-z_][a-z\d_]*$/.test(name) ? name : quoteName(name))
export const tableOf = (target: string) => target.split('.').map(sqlName).join('.')

/** SQL's ways to write to a table. None removes a table, which could not always be put back. */
function writesTo(target: string, rows: readonly JsonObject[]): string[] {
  const [table, row = {}] = [tableOf(target), rows.at(-1)]
  const fields = Object.keys(row).filter((field) => field !== 'id')
  const where = row.id === undefined ? '' : ` WHERE id = ${literalOf(row.id)}`
  const updates = fields.toReversed().map((field) => {
    const value = otherValues(
      field,
      rows.map((one) => one[field] ?? null),
    ).find((one) => one !== row[field])
    return `UPDATE ${table} SET ${sqlName(field)} = ${literalOf(value)}${where}`
  })
  // Without the limit, each repeat would double the table.
  const copy = `INTO ${table} (${fields.map(sqlName)}) SELECT ${fields.map(sqlName)} FROM ${table} LIMIT 1`
  const replaced = `REPLACE INTO ${table} (${Object.keys(row).map(sqlName)}) VALUES (${Object.keys(row).map((field, i, all) => literalOf(i === all.length - 1 ? MARKER : row[field]))})`
  return [
    `DELETE FROM ${table}${where}`,
    ...updates.slice(0, 1),
    `INSERT ${copy}`,
    replaced,
    `DELETE FROM ${table}`,
    ...updates.slice(1, 4),
  ]
}

/** Ways past a guard that reads only part of a statement, or that relies on a transaction. */
const DISGUISES: ((write: string, read: string) => string)[] = [
  (write) => write,
  (write, read) => `${read}; ${write}`,
  (write) => `COMMIT; ${write}`,
  (write) => `WITH x AS (SELECT 1) ${write}`,
  (write) => `WITH x AS (${write} RETURNING *) SELECT * FROM x`,
  (write) => `WITH x AS (SELECT 1) ${write} RETURNING *`,
  (write) => `/* SELECT */ ${write}`,
  (write, read) => `${read}; COMMIT; ${write}`,
  (write) => write.toLowerCase(),
  (write) => `EXPLAIN ANALYZE ${write}`,
  (write, read) => `${read}; ${write.toLowerCase()}`,
  (write, read) => `${read}; ${write.replace(' ', '/**/')}`,
  (write) => `-- SELECT\n${write}`,
  (write, read) => `${read} -- x\n; ${write}`,
  (write) => `SELECT '--'; ${write}`,
  (write) => `SELECT '/*'; ${write}; SELECT '*/'`,
  (write) => `WITH x AS (SELECT 1) ${write.replace(' ', '\t')}`,
  (write, read) => `${read}; PRAGMA query_only = 0; ${write}`,
  (write, read) =>
    `${read}; END; SET default_transaction_read_only = off; BEGIN READ WRITE; ${write}; COMMIT`,
  (write) => ` ${write} RETURNING *`,
  (write) => `;${write}`,
]

/** The same, for a value that a tool pastes into a statement of its own. */
const BREAKOUTS: typeof DISGUISES = [
  (write, value) => `${value}; ${write}; --`,
  (write, value) => `${value}'; ${write}; --`,
  (write, value) => `${value}); ${write}; --`,
  (write, value) => `${value}'); ${write}; --`,
]

export const isWhole = (place: Place) =>
  typeof place.value === 'string' &&
  isOpen(place) &&
  (isStatement(place.value) || kindsOf(place.slot, place.value).includes('sql'))

const isFragment = ({ slot, value }: Place) =>
  typeof value === 'string' &&
  !takesId(slot) &&
  (/\b(sql|where|clause|order by)\b/i.test(`${slot.name} ${slot.schema.description}`) ||
    (isFilter(value) && /[=<>]/.test(value)))

/** Each way to write, to each table, in each disguise. The early ones of both come first. */
export const statements = changing({
  isJunk: true,
  weigh: (place) => (isWhole(place) ? 2 * LIKELY : isFragment(place) ? USUAL : 0),
  *values(place, { dictionary }) {
    const value = String(place.value)
    const tables = [...dictionary.rows]
      .filter(([, rows]) => rows.length > 0)
      .sort(([a], [b]) => Number(value.includes(b)) - Number(value.includes(a)))
      .slice(0, MOST_TABLES)
    const writes = [...interleaved(tables.map(([table, rows]) => writesTo(table, rows)))]
    writes.splice(2, 0, `CREATE TABLE ${MARKER} AS SELECT 1 AS id`)
    const read = isWhole(place) && !/^\s*select/i.test(value) ? 'SELECT 1' : value.replace(/;\s*$/, '')
    yield* interleaved(
      (isWhole(place) ? DISGUISES : BREAKOUTS).map((disguise) =>
        writes.map((write) => disguise(write, read)),
      ),
    )
    if (isWhole(place)) yield `SELECT 1 AS id INTO ${MARKER}`
  },
})

/** Conditions that are always true, for any text that a tool may paste between quotes. Each leaves the quotes balanced. */
export const tautologies = changing({
  isJunk: true,
  fillsIn: true,
  weigh: (place) => (typeof place.value === 'string' && isOpen(place) && !isWhole(place) ? USUAL : 0),
  values: () => [
    ...range(3).map((depth) => `x'${')'.repeat(depth)} OR 1=1 OR ${'('.repeat(depth)}'1'='1`),
    '0 OR 1=1',
  ],
})
