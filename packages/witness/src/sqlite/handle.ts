import { range } from '@nil-bench/base'
import { unreadable } from '../reading.ts'
import { SCHEMA_TARGET } from '../snapshot.ts'
import { type Rows, rowsOf, type Skips, type Watcher, watchable } from '../watch.ts'
import type { ReadBackend } from '../witness.ts'
import { asBytes, columnsQuery, jsonText, primaryKeyQuery, recordsIn, rowsQuery } from './queries.ts'
import { entriesOf, SCHEMA, schemaRecords } from './schema.ts'

// SQLite gives at most 2,000 columns in a result.
const QUERIES_PER_STATEMENT = 1000

type Row = Record<string, unknown>

/** An open database of libsql, better-sqlite3 or node:sqlite, or a client of @libsql/client. */
export type SqliteHandle =
  | { prepare(sql: string): { get(): unknown } }
  | { execute(sql: string): Promise<{ rows: unknown }>; protocol: string }

interface Table {
  name: string
  columns: string[]
  primaryKey: string | undefined
  last?: { json: string; rows: Rows }
}

/** Prepares queries that each give JSON. One statement for many is quicker, and sees them all at one moment. */
function prepare(handle: SqliteHandle, queries: readonly string[]): () => Promise<string[]> {
  const statements = range(Math.ceil(queries.length / QUERIES_PER_STATEMENT)).map((i) => {
    const some = queries.slice(i * QUERIES_PER_STATEMENT, (i + 1) * QUERIES_PER_STATEMENT)
    const sql = `SELECT ${some.map((query, column) => `${asBytes(query)} AS t${column}`)}`
    const statement =
      'prepare' in handle
        ? handle.prepare(sql)
        : { get: async () => ((await handle.execute(sql)).rows as Row[])[0] }
    return async () => {
      const row = (await (await statement).get()) as Row
      return some.map((_, column) => jsonText(row[`t${column}`]))
    }
  })
  return async () => (await Promise.all(statements.map((run) => run()))).flat()
}

async function tableOf(handle: SqliteHandle, name: string): Promise<Table> {
  try {
    const [columns = '', key = ''] = await prepare(handle, [columnsQuery(name), primaryKeyQuery(name)])()
    return { name, columns: JSON.parse(columns), primaryKey: JSON.parse(key)[0] }
  } catch (error) {
    throw unreadable(name, error)
  }
}

function rowsIn(table: Table, json = ''): Rows {
  if (table.last?.json !== json) {
    const records = recordsIn(json, table.columns)
    table.last = { json, rows: { ...rowsOf(() => records), primaryKey: table.primaryKey } }
  }
  return table.last.rows
}

function watchHandle(handle: SqliteHandle, skips: Skips): Watcher {
  let readSchema: (() => Promise<string[]>) | undefined
  let known: Awaited<ReturnType<typeof load>> | undefined
  async function load(json: string) {
    const entries = entriesOf(json, skips)
    const tables: Table[] = []
    for (const { type, name } of entries) if (type === 'table') tables.push(await tableOf(handle, name))
    const queries = tables.map(({ name, columns }) => rowsQuery(name, columns))
    return {
      json,
      tables,
      schema: rowsOf(() => schemaRecords(entries)),
      readTables: prepare(handle, queries),
    }
  }
  return {
    async read() {
      readSchema ??= prepare(handle, [SCHEMA])
      const [json = ''] = await readSchema()
      if (known?.json !== json) known = await load(json)
      const { tables, schema, readTables } = known
      const texts = await readTables()
      const targets = new Map(tables.map((table, i) => [table.name, rowsIn(table, texts[i])]))
      return targets.set(SCHEMA_TARGET, schema)
    },
  }
}

/** Reads every table over the app's own connection, which is the only way into a database in memory. */
export function sqliteHandleWitness(handle: SqliteHandle): ReadBackend {
  return watchable((skips) => watchHandle(handle, skips), { label: 'sqlite' })
}
