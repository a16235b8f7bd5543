import { type JsonObject, lazy, range } from '@nil-bench/base'
import { type ReadBackend, type SqliteHandle, watchable } from '../backend.ts'
import { unreadable } from '../reading.ts'
import { SCHEMA_TARGET } from '../snapshot.ts'
import { type Rows, rowsOf, type Skips, type Targets, type Watcher } from '../watch.ts'
import { asBytes, columnsQuery, jsonText, primaryKeyQuery, recordsIn, rowsQuery } from './queries.ts'
import { BLIND_SPOTS, entriesOf, type SchemaEntry, schemaQuery, schemaRecords } from './schema.ts'

// SQLite nests an expression at most 1,000 deep, and each query adds two levels.
const QUERIES_PER_STATEMENT = 250

const DATABASES = "SELECT json_group_array(name) FROM pragma_database_list WHERE name <> 'temp'"

/** Changes with any write: by this connection, by another, or to the schema. An attached database has versions of its own, so then there is none. */
const VERSION = `SELECT CASE WHEN (${DATABASES}) = '["main"]' THEN json_array(total_changes(), data_version, schema_version, user_version) ELSE '[]' END
  FROM pragma_data_version, pragma_schema_version, pragma_user_version`

type Row = Record<string, unknown>

interface Table extends Pick<SchemaEntry, 'name' | 'database' | 'ownName'> {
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

async function tableOf(handle: SqliteHandle, { name, database, ownName }: SchemaEntry): Promise<Table> {
  try {
    const text = await prepareJson(handle, [
      columnsQuery(ownName, database),
      primaryKeyQuery(ownName, database),
    ])()
    const [columns = '', key = ''] = text.split('\n')
    return { name, database, ownName, columns: JSON.parse(columns), primaryKey: JSON.parse(key)[0] }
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

/** Makes a reader of every table. It gives nothing if the database has another schema by then, or other attachments. */
async function readerFor(handle: SqliteHandle, skips: Skips) {
  // A server keeps no attachment from one request to the next.
  const listing = /^(http|ws)/.test(Object(handle).protocol) ? `SELECT '["main"]'` : DATABASES
  const databases = await prepareJson(handle, [listing])()
  const query = schemaQuery(JSON.parse(databases))
  const schemaJson = await prepareJson(handle, [query])()
  const entries = entriesOf(schemaJson, skips)
  const schema = rowsOf(() => schemaRecords(entries))
  const tables: Table[] = []
  if (lastSchema.json !== schemaJson) lastSchema = { json: schemaJson, tables: new Map() }
  const known = lastSchema.tables
  for (const entry of entries.filter(({ type }) => type === 'table')) {
    const table = known.get(entry.name) ?? (await tableOf(handle, entry))
    tables.push(table)
    known.set(entry.name, table)
  }
  const readText = prepareJson(handle, [
    listing,
    query,
    ...tables.map(({ ownName, columns, database }) => rowsQuery(ownName, columns, database)),
  ])
  let last: { text: string; targets: Targets } | undefined
  return async (): Promise<Targets | undefined> => {
    const text = await readText()
    if (last?.text === text) return last.targets
    const [attached, json, ...lines] = text.split('\n')
    if (attached !== databases || json !== schemaJson) return undefined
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
        readTables = await readerFor(handle, skips)
        targets = await readTables()
      }
      last = now === undefined || now === '[]' ? undefined : { version: now, targets }
      return targets
    },
  }
}

/** Reads every table over the app's own connection, which is the only way into a database in memory. */
export function sqliteHandleWitness(handle: SqliteHandle): ReadBackend {
  return watchable((skips) => watchHandle(handle, skips), {
    label: 'sqlite',
    blindSpots: BLIND_SPOTS,
    database: { kind: 'sqlite-handle', handle },
  })
}
