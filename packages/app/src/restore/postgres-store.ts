import { quoteName, quoteText, sameJson, sum, validate } from '@nil-bench/base'
import { CATALOG_VERSION, openPool, type PgliteHandle, pgliteClient, readCatalog } from '@nil-bench/witness'
import type { PoolClient } from 'pg'
import * as z from 'zod'
import {
  changedObjects,
  changedSequences,
  type Dump,
  objectsNotIn,
  rowChanges,
  type SchemaObject,
  type Store,
  without,
} from './dump.ts'

// Values must read back as they were written, whatever the role's own settings are.
const SESSION = `SET extra_float_digits = 3; SET DateStyle = ISO; SET IntervalStyle = postgres; SET TimeZone = UTC;
  SET standard_conforming_strings = on; SET row_security = off; SET synchronize_seqscans = off; SET jit = off;
  SET lock_timeout = 5000; SET plan_cache_mode = force_generic_plan`

// As on a replica, no trigger fires and no foreign key is checked.
const BEGIN = 'BEGIN; SET LOCAL session_replication_role = replica'

// What the role cannot read is what the witness ignores, or it would have failed.
const RELATIONS = `SELECT CASE nspname WHEN 'public' THEN '' ELSE nspname || '.' END || relname AS name,
    format('%I.%I', nspname, relname) AS source, relkind = 'S' AS "isSequence",
    ARRAY(SELECT attname::text FROM pg_attribute
      WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum) AS columns,
    CASE relkind WHEN 'S' THEN has_sequence_privilege(c.oid, 'UPDATE')
      ELSE has_table_privilege(c.oid, 'INSERT') AND has_table_privilege(c.oid, 'DELETE') END AS "isWritable",
    (SELECT CASE s.nspname WHEN 'public' THEN '' ELSE s.nspname || '.' END || r.relname
      FROM pg_class r JOIN pg_namespace s ON s.oid = r.relnamespace WHERE r.oid = pg_partition_root(c.oid)) AS whole,
    EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled IN ('A', 'R')) AS "alwaysTriggers",
    EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND NOT indimmediate) AS "defersKeys",
    ARRAY(SELECT format('%I.%I', (SELECT nspname FROM pg_namespace WHERE oid = r.relnamespace), r.relname)
      FROM pg_constraint JOIN pg_class r ON r.oid = conrelid WHERE confrelid = c.oid) AS referrers
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'S') AND coalesce(nspname = ANY($1), nspname !~ '^(pg_|information_schema$)')
    AND has_schema_privilege(n.oid, 'USAGE') AND (relkind = 'S' OR has_table_privilege(c.oid, 'SELECT'))
    AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND classid = 'pg_class'::regclass AND deptype = 'e')
  ORDER BY name`

/** A refresh gives a materialized view another file, or other row versions. */
const VIEWS = `SELECT oid::regclass::text AS source,
    relfilenode || query_to_xml(format('SELECT count(*), sum(xmin::text::bigint) FROM %s', oid::regclass), false, true, '')::text AS version
  FROM pg_class WHERE relkind = 'm' AND relispopulated AND pg_has_role(relowner, 'USAGE') ORDER BY oid`

const relationRows = z.array(
  z.object({
    name: z.string(),
    source: z.string(),
    isSequence: z.boolean(),
    columns: z.array(z.string()),
    isWritable: z.boolean(),
    whole: z.string().nullable(),
    alwaysTriggers: z.boolean(),
    defersKeys: z.boolean(),
    referrers: z.array(z.string()),
  }),
)
type Relation = z.output<typeof relationRows>[number]

interface Catalog {
  version: unknown
  schema: SchemaObject[]
  relations: Relation[]
  /** The query for every relation's state at one moment, under a name of its own so that it is planned once. */
  query: { name: string; text: string }
}

/** A table's rows, each beside the place and the transaction of its present version. */
type Held = { version: string; rows: string[]; places: [ctid: string, xmin: string][] }

// Every write removes a row version or adds one from a later transaction.
const VERSION = "count(*) || ' ' || coalesce(sum(xmin::text::bigint), 0)"

/** A relation's version, with its rows unless that is the version in parameter `at`. */
function stateQuery({ source, columns, isSequence }: Relation, at: number): string {
  if (isSequence)
    return `(SELECT json_build_object('version', last_value || ', ' || is_called) FROM ${source})`
  const row = `array_to_json(ARRAY[${columns.map((name) => `${quoteName(name)}::text`)}]::text[])::text`
  return `(SELECT CASE WHEN "nil-bench version" IS DISTINCT FROM ($1::text[])[${at + 1}] THEN (
      SELECT json_build_object('version', "nil-bench version", 'rows', coalesce(json_agg(${row}), '[]'),
        'places', coalesce(json_agg(ARRAY[ctid::text, xmin::text]), '[]')) FROM ONLY ${source}) END
    FROM (SELECT ${VERSION} AS "nil-bench version" FROM ONLY ${source}) state)`
}

const valuesOf = (row: string): (string | null)[] => JSON.parse(row)

function deleteStatement({ source }: Relation, { rows, places }: Held, unwanted: readonly string[]): string {
  const left = new Map<string, number>()
  for (const row of unwanted) left.set(row, (left.get(row) ?? 0) + 1)
  const chosen = places.filter((_, i) => {
    const count = left.get(rows[i] ?? '') ?? 0
    return count > 0 && left.set(rows[i] ?? '', count - 1)
  })
  const list = (at: number) => `ARRAY[${chosen.map((place) => quoteText(place[at] ?? ''))}]`
  return `DELETE FROM ONLY ${source} WHERE ctid = ANY(${list(0)}::tid[]) AND xmin::text = ANY(${list(1)}::text[])`
}

function insertStatement({ source, columns, defersKeys }: Relation, rows: readonly string[]): string {
  const values = rows.map(
    (row) => `(${valuesOf(row).map((value) => (value === null ? 'NULL' : quoteText(value)))})`,
  )
  return `INSERT INTO ${source} (${columns.map(quoteName)}) OVERRIDING SYSTEM VALUE VALUES ${values}${defersKeys ? '' : ' ON CONFLICT DO NOTHING'}`
}

/** The statement that removes a new object. There is none for the rarer kinds. */
function dropStatement({ type, name }: SchemaObject, { relations }: Catalog): string[] {
  const source = type === 'table' ? relations.find((one) => one.name === name)?.source : undefined
  if (source) return [`DROP TABLE IF EXISTS ${source} CASCADE`]
  if (type === 'view') return [`DROP VIEW IF EXISTS ${name.split('.').map(quoteName).join('.')} CASCADE`]
  return type === 'index' ? [`DROP INDEX IF EXISTS ${name}`] : []
}

/** Unlike INSERT, COPY into a table that was just emptied keeps the rows in the order given. */
function copyInto(
  client: PoolClient,
  { source, columns }: Relation,
  rows: readonly string[],
): Promise<unknown> {
  const field = (value: string | null) =>
    value?.replace(/[\\\t\n\r]/g, (char) => JSON.stringify(char).slice(1, -1)) ?? '\\N'
  const text = rows.map((row) => `${valuesOf(row).map(field).join('\t')}\n`).join('')
  return new Promise((resolve, reject) => {
    const query = {
      // pg wraps this, to end its own time-out.
      callback: (error?: Error) => (error ? reject(error) : resolve(undefined)),
      submit: (connection: object) =>
        Object(connection).query(`COPY ${source} (${columns.map(quoteName)}) FROM STDIN`),
      handleCopyInResponse(connection: object) {
        Object(connection).sendCopyFromChunk(Buffer.from(text))
        Object(connection).endCopyFrom()
      },
      handleCommandComplete() {},
      handleError: (error: Error) => query.callback(error),
      handleReadyForQuery: () => query.callback(),
    }
    client.query(query)
  })
}

export async function connectTo(url: string): Promise<PoolClient> {
  const client = await (await openPool(url)).connect()
  await client.query(SESSION)
  // Changing this makes the server plan every query anew, so it is set once. Behind a pooler, whose process id is
  // not the server's, it would reach other clients. `obstacle` tells if the role may not set it.
  const { rows } = await client.query('SELECT pg_backend_pid() AS pid')
  if (rows[0]?.pid === Object(client).processID)
    await client.query('SET session_replication_role = replica').catch(() => {})
  return client
}

/** A PostgreSQL database, whose rows are dumped as lists of texts. A table is fetched again only if it has changed. */
export class PostgresStore implements Store {
  readonly #connect: () => Promise<PoolClient>
  readonly #schemas: readonly string[] | undefined
  readonly #held = new Map<string, Held>()
  #session: PoolClient | undefined
  #catalog: Catalog | undefined
  #catalogs = 0
  /** By materialized view, its version when it last matched the rows that are put back. */
  readonly #views = new Map<string, string>()

  constructor(connect: () => Promise<PoolClient>, schemas?: readonly string[]) {
    this.#connect = connect
    this.#schemas = schemas
  }

  async #client(): Promise<PoolClient> {
    if (this.#session) return this.#session
    const client = await this.#connect()
    this.#session = client
    // The app's set-up may drop the database, and end every connection to do so.
    client.once?.('end', () => {
      if (this.#session === client) this.#session = this.#catalog = undefined
    })
    return client
  }

  async #currentCatalog(client: PoolClient): Promise<Catalog> {
    const { rows } = await client.query(CATALOG_VERSION)
    const version: unknown = rows[0]?.md5
    if (this.#catalog && this.#catalog.version === version) return this.#catalog
    const { records } = await readCatalog(client, this.#schemas, () => false)
    const found = await client.query(RELATIONS, [this.#schemas ?? null])
    const relations = validate(relationRows, found.rows, 'the list of tables')
    const schema = records.map(({ id, type, table, sql }) => ({
      type: String(type),
      name: String(id).slice(String(type).length + 1),
      table: String(table),
      sql: String(sql),
    }))
    const text = `SELECT (${CATALOG_VERSION}) AS catalog, array_to_json(ARRAY[${relations.map(stateQuery)}]::json[]) AS states`
    this.#held.clear()
    for (const { source, version } of (await client.query(VIEWS)).rows)
      if (!this.#views.has(source)) this.#views.set(source, version)
    this.#catalog = { version, schema, relations, query: { name: `states ${this.#catalogs++}`, text } }
    return this.#catalog
  }

  wholeOf(table: string): string | undefined {
    return this.#catalog?.relations.find(({ name }) => name === table)?.whole ?? undefined
  }

  async obstacle(): Promise<string | undefined> {
    const client = await this.#client()
    const role = quoteName((await client.query('SELECT current_user')).rows[0]?.current_user)
    const { relations } = await this.#currentCatalog(client)
    const locked = relations.find(({ isWritable }) => !isWritable)
    if (locked) return `the role ${role} may not write to ${locked.name}. Give the witness a superuser's URL`
    const triggered = relations.find(({ alwaysTriggers }) => alwaysTriggers)
    if (triggered)
      return `a trigger on ${triggered.name} fires even on a replica. Enable it in the ordinary way`
    return client.query(`${BEGIN}; ROLLBACK`).then(
      () => undefined,
      async () => {
        await client.query('ROLLBACK')
        return `the role ${role} may not hold off triggers. As a superuser, run: GRANT SET ON PARAMETER session_replication_role TO ${role}`
      },
    )
  }

  /** Gives nothing if the catalogue has changed. */
  async #dumpBy(
    client: PoolClient,
    { version, schema, relations, query }: Catalog,
  ): Promise<Dump | undefined> {
    const values = [relations.map(({ name }) => this.#held.get(name)?.version ?? null)]
    const [answer] = (await client.query<{ catalog: unknown; states: (Held | null)[] }>({ ...query, values }))
      .rows
    if (answer?.catalog !== version) return undefined
    const sequences = new Map<string, string>()
    for (const [i, { name, isSequence }] of relations.entries()) {
      const state = answer?.states[i]
      if (state && isSequence) sequences.set(name, state.version)
      else if (state) this.#held.set(name, state)
    }
    return { schema, sequences, tables: new Map([...this.#held].map(([name, { rows }]) => [name, rows])) }
  }

  async dump(): Promise<Dump> {
    const client = await this.#client()
    // The query fails if a table has gone. Any other cause comes up again below.
    let dump = this.#catalog && (await this.#dumpBy(client, this.#catalog).catch(() => undefined))
    while (!dump) dump = await this.#dumpBy(client, await this.#currentCatalog(client))
    return dump
  }

  async #inTransaction<T>(work: (client: PoolClient) => Promise<T>): Promise<T> {
    const client = await this.#client()
    return work(client).catch(async (error) => {
      await client.query('ROLLBACK')
      throw error
    })
  }

  /** A materialized view takes no rows, so one that the app has refreshed is refreshed again. */
  async #refreshViews(): Promise<void> {
    const client = await this.#client()
    for (const { source, version } of (await client.query(VIEWS)).rows)
      if (this.#views.get(source) !== version) await client.query(`REFRESH MATERIALIZED VIEW ${source}`)
    for (const { source, version } of (await client.query(VIEWS)).rows) this.#views.set(source, version)
  }

  async putBack(wanted: Dump, latest: Dump): Promise<boolean> {
    const catalog = this.#catalog ?? (await this.#currentCatalog(await this.#client()))
    const byName = new Map(catalog.relations.map((relation) => [relation.name, relation]))
    const unknown = objectsNotIn(latest.schema, wanted.schema)
    const isNew = ({ type, name }: SchemaObject) =>
      !wanted.schema.some((one) => one.type === type && one.name === name)
    // Tables first, as each takes its indexes with it.
    const drops = unknown
      .filter(isNew)
      .sort((a, b) => Number(b.type === 'table') - Number(a.type === 'table'))
    const changes = rowChanges(wanted, latest)
    const rows = changes.flatMap(({ table, removed, added }) => {
      const [relation, held] = [byName.get(table), this.#held.get(table)]
      const isReshaped = unknown.some(({ type, name }) => type === 'table' && name === table)
      // The rows of a table with other columns would not fit.
      const fits =
        !isReshaped ||
        wanted.tables.get(table)?.some((row) => valuesOf(row).length === relation?.columns.length)
      if (!relation || !held || !fits) return []
      return [
        ...(added.length > 0 ? [deleteStatement(relation, held, added)] : []),
        ...(removed.length > 0 ? [insertStatement(relation, removed)] : []),
      ]
    })
    const sequences = changedSequences(wanted, latest).flatMap((name) => {
      const [source, value] = [byName.get(name)?.source, wanted.sequences.get(name)]
      return source && value ? `SELECT setval(${quoteText(source)}, ${value})` : []
    })
    const statements = [
      BEGIN,
      ...drops.flatMap((one) => dropStatement(one, catalog)),
      ...rows,
      ...sequences,
      'COMMIT',
    ]
    const results = [await this.#inTransaction((client) => client.query(statements.join(';\n')))].flat()
    if (this.#views.size > 0) await this.#refreshViews()
    const written = results.map(({ command, rowCount }) => (/INSERT|DELETE/.test(command) && rowCount) || 0)
    const due = changes.map(({ removed, added }) => removed.length + added.length)
    return changedObjects(wanted, latest).length === 0 && sum(written) === sum(due)
  }

  /** A row that was put back lies elsewhere in its table, which shows in a dump and in a query without ORDER BY. */
  async reorder(wanted: Dump): Promise<void> {
    const inOrder = (name: string, { tables }: Dump) => {
      const [earlier, rows] = [wanted.tables.get(name), tables.get(name)]
      return [...without(earlier, without(earlier, rows)), ...without(rows, earlier)]
    }
    const before = await this.dump()
    const relations = this.#catalog?.relations ?? []
    const moved = new Set(
      relations.filter(({ name }) => !sameJson(before.tables.get(name) ?? [], inOrder(name, before))),
    )
    // A table can be emptied only together with those that refer to it.
    for (const { referrers } of moved)
      for (const other of relations) if (referrers.includes(other.source)) moved.add(other)
    if (moved.size === 0) return
    const sources = [...moved].map(({ source }) => `ONLY ${source}`)
    await this.#inTransaction(async (client) => {
      await client.query(`${BEGIN}; SET LOCAL lock_timeout = 500; LOCK ${sources}`)
      const locked = await this.dump()
      if (locked.schema !== before.schema) throw new Error('The schema has changed.')
      await client.query(`TRUNCATE ${sources}`)
      for (const table of moved) await copyInto(client, table, inOrder(table.name, locked))
      await client.query('COMMIT')
    })
  }

  async close(): Promise<void> {
    const session = this.#session
    this.#session = this.#catalog = undefined
    session?.release?.(true)
  }
}

export class PgliteStore extends PostgresStore {
  constructor(handle: () => PgliteHandle) {
    super(async () => pgliteClient(handle))
  }

  /** That takes a transaction of several queries, which would be the app's too. */
  override async reorder(): Promise<void> {}
}
