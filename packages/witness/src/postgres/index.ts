import { codeOf, messageOf, validate } from '@nil-bench/base'
import type { Pool, PoolClient } from 'pg'
import * as z from 'zod'
import { type ReadBackend, watchable } from '../backend.ts'
import { keepPasswordOf } from '../dump.ts'
import { TIMEOUT_MS } from '../url.ts'
import type { Skips, Watcher } from '../watch.ts'
import { type DatabaseCopy, readDatabase } from './database.ts'

export { CATALOG_VERSION, readCatalog } from './catalog.ts'

/** Which PostgreSQL database to read, and how much of it. */
export interface PostgresWitnessOptions {
  /** Such as `postgres://user:password@host/database`. The role must be able to see every row. */
  connectionString: string
  /** Default: every schema but PostgreSQL's own. */
  schemas?: readonly string[] | undefined
}

export const BLIND_SPOTS = [
  'rows of foreign and temporary tables',
  'passwords of roles',
  'a sequence that moves on a little',
  'bytes of large objects unless the witness is a superuser',
  'notifications',
  'other databases',
  'the server’s files and settings',
]

const settings = z.strictObject({
  connectionString: z.string().min(1),
  schemas: z.array(z.string().min(1)).min(1).optional(),
})

export async function openPool(connectionString: string): Promise<Pool> {
  const { default: pg } = await import('pg')
  const pool = new pg.Pool({
    connectionString,
    max: 1,
    allowExitOnIdle: true,
    // A new connection reads everything again.
    idleTimeoutMillis: 0,
    connectionTimeoutMillis: TIMEOUT_MS,
    // For a server that has gone silent; a slow one ends the statement itself.
    query_timeout: 2 * TIMEOUT_MS,
  })
  // A lost connection also fails the query. An unhandled error event would end the process.
  return pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}))
}

function watchDatabase({ connectionString, schemas }: PostgresWitnessOptions, skips: Skips): Watcher {
  let pool: Promise<Pool> | undefined
  // Cached per connection, as a new one may reach a database that was dropped and recreated.
  const copies = new WeakMap<PoolClient, DatabaseCopy>()
  const read = async () => {
    let client: PoolClient | undefined
    try {
      pool ??= openPool(connectionString)
      client = await (await pool).connect()
      const copy = await readDatabase(client, schemas, skips, copies.get(client))
      copies.set(client, copy)
      client.release()
      return copy.targets
    } catch (error) {
      // Dropping the connection ends its transaction, whatever state that is in.
      client?.release(true)
      throw new Error(messageOf(error) || codeOf(error))
    }
  }
  const close = async () => {
    const open = pool
    pool = undefined
    await (await open?.catch(() => undefined))?.end()
  }
  return { read, close }
}

/**
 * Reads every table of a PostgreSQL database at one moment, in a transaction that cannot write. A number
 * with more digits than JavaScript keeps reads as a string.
 */
export function postgresWitness(options: PostgresWitnessOptions): ReadBackend {
  const { connectionString, schemas } = validate(settings, options, 'postgresWitness')
  keepPasswordOf(connectionString)
  const watch = (skips: Skips) => watchDatabase({ connectionString, schemas }, skips)
  return watchable(watch, {
    label: 'postgres',
    isComplete: !schemas,
    blindSpots: [...(schemas ? ['other schemas'] : []), ...BLIND_SPOTS],
    database: { kind: 'postgres', url: connectionString, schemas },
  })
}
