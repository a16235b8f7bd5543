import { type Json, type JsonObject, quoteName, quoteText, range } from '@nil-bench/base'
import { decodeText } from '../text.ts'

// SQLite takes at most 127 arguments in a call.
const COLUMNS_PER_CALL = 100

/** A column as JSON. `record.ts` gives the same values from a page. */
export function cell(column: string): string {
  const name = quoteName(column)
  const largest = Number.MAX_SAFE_INTEGER
  return `CASE typeof(${name})
    WHEN 'blob' THEN hex(${name})
    WHEN 'integer' THEN CASE WHEN ${name} BETWEEN -${largest} AND ${largest} THEN ${name} ELSE CAST(${name} AS TEXT) END
    WHEN 'real' THEN json(CASE ${name} WHEN 9e999 THEN '"Infinity"' WHEN -9e999 THEN '"-Infinity"' ELSE printf('%!.20g', ${name}) END)
    ELSE ${name} END`
}

/** Text leaves SQLite as bytes: a driver would replace those that are not UTF-8, or abort the process. */
export const asBytes = (query: string) => `CAST((${query}) AS BLOB)`

/** The JSON list that a query made, in any of SQLite's encodings. Its first character tells which. */
export function jsonText(answer: unknown): string {
  const bytes = Buffer.from(answer as Uint8Array)
  if (bytes[0] === 0) return bytes.swap16().toString('utf16le')
  return bytes[1] === 0 ? bytes.toString('utf16le') : decodeText(bytes)
}

/** Generated columns too, but not the hidden ones of a virtual table. */
export const columnsQuery = (table: string, database = 'main') =>
  `SELECT json_group_array(name) FROM pragma_table_xinfo(${quoteText(table)}, ${quoteText(database)}) WHERE hidden <> 1`

/** Returns the primary key as a one-item list, or an empty list if it is not a single column. */
export const primaryKeyQuery = (table: string, database = 'main') =>
  `SELECT CASE count(*) WHEN 1 THEN json_group_array(name) ELSE json_array() END FROM pragma_table_info(${quoteText(table)}, ${quoteText(database)}) WHERE pk > 0`

export function rowsQuery(table: string, columns: readonly string[], database = 'main'): string {
  const calls = range(Math.ceil(columns.length / COLUMNS_PER_CALL)).map(
    (i) => `json_array(${columns.slice(i * COLUMNS_PER_CALL, (i + 1) * COLUMNS_PER_CALL).map(cell)})`,
  )
  return `SELECT json_group_array(json_array(${calls})) FROM ${quoteName(database)}.${quoteName(table)} NOT INDEXED`
}

export function recordsIn(json: string, columns: readonly string[]): JsonObject[] {
  const rows: Json[][][] = JSON.parse(json)
  return rows.map((row) => Object.fromEntries(row.flat().map((value, i) => [columns[i], value])))
}
