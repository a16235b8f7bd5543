import { type JsonObject, lazy, range } from '@nil-bench/base'
import { type ReadBackend, type SqliteHandle, watchable } from '../backend.ts'
import { unreadable } from '../reading.ts'
import { SCHEMA_TARGET } from '../snapshot.ts'
import { type Rows, rowsOf, type Skips, type Targets, type Watcher } from '../watch.ts'
import { asBytes, columnsQuery, jsonText, primaryKeyQuery, recordsIn, rowsQuery } from './queries.ts'
import { entriesOf, SCHEMA, schemaRecords } from './schema.ts'

// SQLite nests an expression at most 1,000 deep, and each query adds two levels.
const QUERIES_PER_STATEMENT = 250

/** Changes with any write: by this connection, by another, or to the schema. */
const VERSION = `SELECT json_array(total_changes(), data_version, schema_version, user_version)
  FROM pragma_data_version, pragma_schema_version, pragma_user_version`

type Row = Record<string, unknown>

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

/** An app makes the same database for each episode, and its columns and first rows need not be worked out again. */
let lastSchema = { json: '', tables: new Map<string, Table>() }

/** Makes a reader of every table of this schema. It gives nothing if the database has another schema by then. */
async function readerFor(handle: SqliteHandle, schemaJson: string, skips: Skips) {
  const entries = entriesOf(schemaJson, skips)
  const schema = rowsOf(() => schemaRecords(entries))
  const tables: Table[] = []
  if (lastSchema.json !== schemaJson) lastSchema = { json: schemaJson, tables: new Map() }
  const known = lastSchema.tables
  for (const { name } of entries.filter(({ type }) => type === 'table')) {
    const table = known.get(name) ?? (await tableOf(handle, name))
    tables.push(table)
    known.set(name, table)
  }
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
  let last: { version: string; targets: Targets } | undefined
  const version = lazy(() => prepareJson(handle, [VERSION]))
  return {
    async read() {
      // A client may change its connection, and a rollback is not counted, so only an idle handle can be trusted.
      const { inTransaction, isTransaction } = Object(handle)
      const now =
        'prepare' in handle && (inTransaction ?? isTransaction) === false ? await version()() : undefined
      if (last && last.version === now) return last.targets
      // It throws if a table was dropped. Any other cause comes up again below.
      let targets = await readTables?.().catch(() => undefined)
      while (!targets) {
        readTables = await readerFor(handle, await prepareJson(handle, [SCHEMA])(), skips)
        targets = await readTables()
      }
      last = now === undefined ? undefined : { version: now, targets }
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
