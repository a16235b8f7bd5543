import { LIMITS, sameJson, validate } from '@nil-bench/base'
import type { PoolClient } from 'pg'
import * as z from 'zod'
import { unreadable } from '../reading.ts'
import { SCHEMA_TARGET } from '../snapshot.ts'
import { TIMEOUT_MS } from '../url.ts'
import { type Rows, rowsOf, type Skips, type Targets } from '../watch.ts'
import { CATALOG_VERSION, type Catalog, readCatalog } from './catalog.ts'
import { withCounters } from './counters.ts'
import { readChanges, readWhole, type TableCopy } from './table.ts'

// With row_security off, a query that a policy would filter fails.
const BEGIN = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off;
  SET LOCAL row_security = off; SET LOCAL extra_float_digits = 3; SET LOCAL statement_timeout = ${TIMEOUT_MS}`

// The transaction snapshot, which changes with every commit.
const SNAPSHOT = 'txid_current_snapshot()::text AS snapshot'

const MOMENT = `SELECT ${SNAPSHOT}, (txid_snapshot_xmin(txid_current_snapshot()) % 4294967296)::text AS "oldestXid",
  (${CATALOG_VERSION}) AS "catalogVersion", current_setting('server_encoding') = 'SQL_ASCII' AS "holdsBytes",
  pg_backend_pid() AS pid`

const momentRows = z.tuple([
  z.object({
    snapshot: z.string(),
    oldestXid: z.string(),
    catalogVersion: z.string().nullable(),
    holdsBytes: z.boolean(),
    pid: z.number(),
  }),
])

/** The database as one connection last read it. */
export interface DatabaseCopy {
  moment: z.output<typeof momentRows>[0]
  catalog: Catalog
  schema: Rows
  tables: ReadonlyMap<string, TableCopy>
  targets: Targets
}

async function isCurrent(client: PoolClient, { moment, catalog }: DatabaseCopy): Promise<boolean> {
  if (!catalog.tables.every(({ isTracked }) => isTracked)) return false
  return (await client.query(`SELECT ${SNAPSHOT}`)).rows[0]?.snapshot === moment.snapshot
}

/** Reads the database at one moment, and takes from an earlier copy what has not changed. */
export async function readDatabase(
  client: PoolClient,
  schemas: readonly string[] | undefined,
  skips: Skips,
  earlier: DatabaseCopy | undefined,
): Promise<DatabaseCopy> {
  if (earlier && (await isCurrent(client, earlier))) return earlier
  await client.query(BEGIN)
  // Planning it costs more than running it. Behind a pooler, a prepared statement could be on another connection.
  const { rows } = await client.query({
    text: MOMENT,
    ...(earlier?.moment.pid === Object(client).processID && { name: 'nil-bench moment' }),
  })
  const [moment] = validate(momentRows, rows, 'the snapshot')
  const catalog =
    earlier?.moment.catalogVersion === moment.catalogVersion
      ? earlier.catalog
      : await readCatalog(client, schemas, skips)
  // A schema change or table rewrite can alter or move rows without a write, so discard the cache.
  const same = earlier && sameJson(earlier.catalog, catalog) ? earlier : undefined
  const reading = { client, holdsBytes: moment.holdsBytes, room: LIMITS.witnessAnswerBytes }
  const tables = new Map<string, TableCopy>()
  const targets = new Map<string, Rows>()
  for (const table of catalog.tables) {
    const copy = table.isTracked ? same?.tables.get(table.target) : undefined
    const read =
      same && copy ? readChanges(reading, table, copy, same.moment.oldestXid) : readWhole(reading, table)
    const now = await read.catch((error) => Promise.reject(unreadable(table.target, error)))
    tables.set(table.target, now)
    targets.set(table.target, { ...now.rows, primaryKey: table.primaryKey ?? undefined })
  }
  const records = await withCounters(client, catalog)
  await client.query('COMMIT')
  const schema = same && sameJson(same.schema.all(), records) ? same.schema : rowsOf(() => records)
  targets.set(SCHEMA_TARGET, schema)
  return { moment, catalog, schema, tables, targets }
}
