import { type JsonObject, range } from '@nil-bench/base'
import { unreadable } from '../reading.ts'
import { SCHEMA_TARGET } from '../snapshot.ts'
import { type Rows, rowsOf, type Skips, type Targets, type Watcher, watchable } from '../watch.ts'
import type { ReadBackend } from '../witness.ts'
import { asBytes, columnsQuery, jsonText, primaryKeyQuery, recordsIn, rowsQuery } from './queries.ts'
import { entriesOf, SCHEMA, schemaRecords } from './schema.ts'

// SQLite nests an expression at most 1,000 deep, and each query adds two levels.
const QUERIES_PER_STATEMENT = 250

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

/**
 * Prepares queries that each give JSON, to be answered as one text with a line for each. One statement for many
 * is quicker, and sees them all at one moment.
 */
export function prepareJson(handle: SqliteHandle, queries: readonly string[]): () => Promise<string> {
  const statements = range(Math.ceil(queries.length / QUERIES_PER_STATEMENT)).map((i) => {
    const some = queries.slice(i * QUERIES_PER_STATEMENT, (i + 1) * QUERIES_PER_STATEMENT)
    const sql = `SELECT ${asBytes(some.map((query) => `(${query})`).join(' || char(10) || '))} AS lines`
    return 'prepare' in handle
      ? handle.prepare(sql)
      : { get: async () => ((await handle.execute(sql)).rows as Row[])[0] }
  })
  return async () => {
    const texts: string[] = []
    for (const statement of statements) texts.push(jsonText(((await (await statement).get()) as Row).lines))
    return texts.join('\n')
  }
}

async function tableOf(handle: SqliteHandle, name: string): Promise<Table> {
  try {
    const text = await prepareJson(handle, [columnsQuery(name), primaryKeyQuery(name)])()
    const [columns = '', key = ''] = text.split('\n')
    return { name, columns: JSON.parse(columns), primaryKey: JSON.parse(key)[0] }
  } catch (error) {
    throw unreadable(name, error)
  }
}

function rowsIn(table: Table, json = ''): Rows {
  const rowsFrom = (records: JsonObject[]) => ({ ...rowsOf(() => records), primaryKey: table.primaryKey })
  // Replace the old line even if it is equal, as it keeps the whole text of its reading in memory.
  table.last = {
    json,
    rows: table.last?.json === json ? table.last.rows : rowsFrom(recordsIn(json, table.columns)),
  }
  return table.last.rows
}

/** Makes a reader of every table of this schema. It gives nothing if the database has another schema by then. */
async function readerFor(handle: SqliteHandle, schemaJson: string, skips: Skips) {
  const entries = entriesOf(schemaJson, skips)
  const schema = rowsOf(() => schemaRecords(entries))
  const tables: Table[] = []
  for (const { type, name } of entries) if (type === 'table') tables.push(await tableOf(handle, name))
  const readText = prepareJson(handle, [
    SCHEMA,
    ...tables.map(({ name, columns }) => rowsQuery(name, columns)),
  ])
  let last: { text: string; targets: Targets } | undefined
  return async (): Promise<Targets | undefined> => {
    const text = await readText()
    if (last?.text === text) return last.targets
    const [json, ...lines] = text.split('\n')
    if (json !== schemaJson) return undefined
    const targets = new Map(tables.map((table, i) => [table.name, rowsIn(table, lines[i])]))
    last = { text, targets: targets.set(SCHEMA_TARGET, schema) }
    return targets
  }
}

function watchHandle(handle: SqliteHandle, skips: Skips): Watcher {
  let readTables: Awaited<ReturnType<typeof readerFor>> | undefined
  return {
    async read() {
      // It throws if a table was dropped. Any other cause comes up again below.
      let targets = await readTables?.().catch(() => undefined)
      while (!targets) {
        readTables = await readerFor(handle, await prepareJson(handle, [SCHEMA])(), skips)
        targets = await readTables()
      }
      return targets
    },
  }
}

/** Reads every table over the app's own connection, which is the only way into a database in memory. */
export function sqliteHandleWitness(handle: SqliteHandle): ReadBackend {
  return watchable((skips) => watchHandle(handle, skips), {
    label: 'sqlite',
    database: { kind: 'sqlite-handle', handle },
  })
}
