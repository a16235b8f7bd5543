import { existsSync } from 'node:fs'
import { type JsonObject, openSqlite, quoteName, quoteText, range, type Sqlite } from '@nil-bench/base'
import type { BackendState, ReadBackend } from './witness.ts'

// SQLite takes at most 127 arguments in a call.
const COLUMNS_PER_CALL = 100
// It gives at most 2,000 columns in a result.
const TABLES_PER_QUERY = 1000

interface Table {
  name: string
  columns: string[]
  sql: string
  last?: { text: unknown; records: readonly JsonObject[] }
}

function cell(column: string): string {
  const name = quoteName(column)
  return `CASE typeof(${name}) WHEN 'blob' THEN hex(${name}) WHEN 'real' THEN json(printf('%!.17g', ${name})) ELSE ${name} END`
}

function tablesOf(db: Sqlite): Table[] {
  const names = db.json<string[]>(
    "SELECT json_group_array(name) FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'",
  )
  return (names ?? []).map((name) => {
    const columns =
      db.json<string[]>(`SELECT json_group_array(name) FROM pragma_table_info(${quoteText(name)})`) ?? []
    const calls: string[] = []
    for (let i = 0; i < columns.length; i += COLUMNS_PER_CALL)
      calls.push(`json_array(${columns.slice(i, i + COLUMNS_PER_CALL).map(cell)})`)
    return { name, columns, sql: `SELECT json_group_array(json_array(${calls})) FROM ${quoteName(name)}` }
  })
}

/** One statement for many tables is quicker than one for each, and sees them all at one moment. */
function queriesFor(tables: readonly Table[]): string[] {
  return range(Math.ceil(tables.length / TABLES_PER_QUERY)).map((i) => {
    const some = tables.slice(i * TABLES_PER_QUERY, (i + 1) * TABLES_PER_QUERY)
    return `SELECT ${some.map(({ sql }, column) => `(${sql}) AS t${column}`)}`
  })
}

function recordsOf(table: Table, text: unknown): readonly JsonObject[] {
  if (!table.last || table.last.text !== text) {
    const rows: JsonObject[string][][][] = JSON.parse(String(text))
    const records = rows.map((row) =>
      Object.fromEntries(row.flat().map((value, i) => [table.columns[i], value])),
    )
    table.last = { text, records: Object.freeze(records) }
  }
  return table.last.records
}

/** Reads every table of a SQLite file, over a connection of its own that cannot write. */
export function sqliteWitness(path: string): ReadBackend {
  let db: Sqlite | undefined
  let schema: { version: unknown; tables: Table[]; queries: string[] } | undefined
  let last: { version: unknown; state: BackendState } | undefined
  const read = () => {
    if (!db) {
      // Opening would create the file, and an empty backend would then pass for an unchanged one.
      if (!existsSync(path)) throw new Error(`there is no file ${path}`)
      db = openSqlite(path)
      db.exec('PRAGMA query_only = ON')
    }
    const open = db
    // SQLite itself counts the commits of other connections.
    const version = open.value('PRAGMA data_version')
    if (last && last.version === version) return last.state
    const schemaVersion = open.value('PRAGMA schema_version')
    if (!schema || schema.version !== schemaVersion) {
      const tables = tablesOf(open)
      schema = { version: schemaVersion, tables, queries: queriesFor(tables) }
    }
    const texts = schema.queries.flatMap((sql) => open.row(sql))
    last = {
      version,
      state: Object.fromEntries(schema.tables.map((table, i) => [table.name, recordsOf(table, texts[i])])),
    }
    return last.state
  }
  const close = () => {
    db?.close()
    db = schema = last = undefined
  }
  return Object.assign(read, { label: 'sqlite', close })
}
