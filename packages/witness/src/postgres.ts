import { unescape as decode } from 'node:querystring'
import {
  codeOf,
  type JsonObject,
  jsonObject,
  keepSecret,
  LIMITS,
  messageOf,
  nestsTooDeep,
  show,
  validate,
} from '@nil-bench/base'
import { compareNumber } from 'lossless-json'
import type { Pool, PoolClient } from 'pg'
import * as z from 'zod'
import { tooLarge } from './reading.ts'
import { TIMEOUT_MS } from './url.ts'
import { type BackendState, type ReadBackend, unchanging } from './witness.ts'

/** Which PostgreSQL database to read, and how much of it. */
export interface PostgresWitnessOptions {
  /** Such as `postgres://user:password@host/database`. The role must be able to see every row. */
  connectionString: string
  /** Default: every schema but PostgreSQL's own. */
  schemas?: readonly string[] | undefined
}

const settings = z.strictObject({
  connectionString: z.string().min(1),
  schemas: z.array(z.string().min(1)).min(1).optional(),
})
const schemaRows = z.array(z.object({ name: z.string() }))
const tableRows = z.array(z.object({ target: z.string(), source: z.string() }))
const contentRows = z.tuple([z.object({ json: z.string().nullable() })])
const records = z.array(jsonObject)

// With row_security off, a query that a policy would filter fails.
const BEGIN = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
  SET LOCAL row_security = off; SET LOCAL extra_float_digits = 3; SET LOCAL statement_timeout = ${TIMEOUT_MS}`

// The catalogue, unlike information_schema, also lists what the role may not read.
// A partition is read through its parent and an heir by itself, so that each row is seen once.
const TABLES = `WITH chosen AS (
    SELECT c.oid, nspname, relname, relkind, relispartition
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND nspname = ANY($1))
  SELECT CASE nspname WHEN 'public' THEN '' ELSE nspname || '.' END || relname AS target,
    format('%s %I.%I', CASE relkind WHEN 'r' THEN 'ONLY' END, nspname, relname) AS source
  FROM chosen
  WHERE NOT (relispartition AND oid IN (SELECT inhrelid FROM pg_inherits JOIN chosen ON oid = inhparent))
  ORDER BY target`

// Strings are matched too, so that digits inside them are skipped.
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g

/**
 * Quotes each number that `JSON.parse` would round. lossless-json's own parser needs about 30 bytes of
 * memory per character, which is too much for a large table.
 */
export function quoteLongNumbers(json: string): string {
  const isExact = (digits: string) =>
    Number.isFinite(Number(digits)) && compareNumber(digits, String(Number(digits))) === 0
  return json.replace(STRING_OR_NUMBER, (token) =>
    token[0] === '"' || isExact(token) ? token : `"${token}"`,
  )
}

async function openPool(connectionString: string): Promise<Pool> {
  const { default: pg } = await import('pg').catch((cause) => {
    throw new Error('postgresWitness could not load the package "pg" (npm install --save-dev pg)', { cause })
  })
  const pool = new pg.Pool({
    connectionString,
    max: 1,
    allowExitOnIdle: true,
    connectionTimeoutMillis: TIMEOUT_MS,
    // For a server that has gone silent; a slow one ends the statement itself.
    query_timeout: 2 * TIMEOUT_MS,
  })
  // A lost connection fails the query too. Unheard, its event would end the process.
  return pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}))
}

async function tablesOf(client: PoolClient, chosen?: readonly string[]) {
  const { rows } = await client.query('SELECT nspname AS name FROM pg_namespace')
  const all = validate(schemaRows, rows, 'the list of schemas').map(({ name }) => name)
  const absent = chosen?.find((name) => !all.includes(name))
  if (absent) throw new Error(`there is no schema ${show(absent)}`)
  const schemas = chosen ?? all.filter((name) => !name.startsWith('pg_') && name !== 'information_schema')
  return validate(tableRows, (await client.query(TABLES, [schemas])).rows, 'the list of tables')
}

async function readTables(client: PoolClient, schemas?: readonly string[]): Promise<BackendState> {
  const state = new Map<string, readonly JsonObject[]>()
  let room = LIMITS.witnessAnswerBytes
  await client.query(BEGIN)
  for (const { target, source } of await tablesOf(client, schemas)) {
    if (state.has(target)) throw new Error(`two tables go by the name ${show(target)}`)
    // The server measures, so that too large a table is never sent.
    const { rows } = await client.query(
      `SELECT CASE WHEN octet_length(body) <= $1 THEN body END AS json
       FROM (SELECT coalesce(json_agg(t.*), '[]')::text AS body FROM ${source} t) whole`,
      [room],
    )
    const [{ json }] = validate(contentRows, rows, target)
    if (json === null) throw tooLarge()
    room -= Buffer.byteLength(json)
    const found = validate(records, JSON.parse(quoteLongNumbers(json)), target)
    if (nestsTooDeep(found))
      throw new Error(
        `${show(target)} holds JSON that nests deeper than the limit of ${LIMITS.nesting} levels`,
      )
    state.set(target, unchanging(found))
  }
  await client.query('COMMIT')
  return Object.fromEntries(state)
}

/**
 * Reads every table of a PostgreSQL database at one moment, in a transaction that cannot write. A number
 * with more digits than JavaScript keeps reads as a string. It needs the package `pg`.
 */
export function postgresWitness(options: PostgresWitnessOptions): ReadBackend {
  const { connectionString, schemas } = validate(settings, options, 'postgresWitness')
  // Not by `new URL`, which refuses the form without a host that pg takes for a socket.
  for (const pattern of [/\/\/[^/:]*:([^/]*)@/, /[?&]password=([^&]*)/])
    keepSecret(decode(keepSecret(pattern.exec(connectionString)?.[1] ?? '')))
  let pool: Promise<Pool> | undefined
  const read = async () => {
    let client: PoolClient | undefined
    try {
      pool ??= openPool(connectionString)
      client = await (await pool).connect()
      const state = await readTables(client, schemas)
      client.release()
      return state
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
  return Object.assign(read, { label: 'postgres', isComplete: !schemas, close })
}
