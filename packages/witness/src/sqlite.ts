import { existsSync } from 'node:fs'
import { type JsonObject, openSqlite, quoteName, range, type Sqlite } from '@nil-bench/base'
import { type BackendState, type ReadBackend, unchanging } from './witness.ts'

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

const SCHEMA = `SELECT json_group_array(json_array(name, json((SELECT json_group_array(c.name) FROM pragma_table_info(m.name) c)))) AS tables
  FROM sqlite_master m WHERE type = 'table' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'`

function tablesOf(schema: unknown): Table[] {
  const listed: [name: string, columns: string[]][] = JSON.parse(String(schema))
  return listed.map(([name, columns]) => {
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
    table.last = { text, records: unchanging(records) }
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
      const tables = tablesOf(open.value(SCHEMA))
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
  return Object.assign(read, { label: 'sqlite', isComplete: true, close })
}

type Row = Record<string, unknown>

/** An open database of libsql, better-sqlite3 or node:sqlite, or a client of @libsql/client. */
export type SqliteHandle =
  | { prepare(sql: string): { get(): unknown } }
  | { execute(sql: string): Promise<{ rows: unknown }>; protocol: string }

/** Reads every table over the app's own connection, which is the only way into a database in memory. */
export function sqliteHandleWitness(handle: SqliteHandle): ReadBackend {
  const statements = new Map<string, { get(): unknown }>()
  async function firstRow(sql: string): Promise<Row> {
    if (!('prepare' in handle)) return ((await handle.execute(sql)).rows as Row[])[0] ?? {}
    const statement = statements.get(sql) ?? handle.prepare(sql)
    statements.set(sql, statement)
    return (await statement.get()) as Row
  }
  let schema: { version: unknown; tables: Table[]; queries: string[] } | undefined
  const read = async () => {
    const { schema_version: version } = await firstRow('PRAGMA schema_version')
    if (!schema || schema.version !== version) {
      const tables = tablesOf((await firstRow(SCHEMA)).tables)
      schema = { version, tables, queries: queriesFor(tables) }
    }
    const rows = await Promise.all(schema.queries.map(firstRow))
    const textOf = (i: number) => rows[Math.floor(i / TABLES_PER_QUERY)]?.[`t${i % TABLES_PER_QUERY}`]
    return Object.fromEntries(schema.tables.map((table, i) => [table.name, recordsOf(table, textOf(i))]))
  }
  return Object.assign(read, { label: 'sqlite' })
}
