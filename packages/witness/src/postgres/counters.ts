import { type JsonObject, validate } from '@nil-bench/base'
import type { PoolClient } from 'pg'
import * as z from 'zod'
import type { Catalog } from './catalog.ts'

// What changes with no row of a table or of the catalogue: a sequence's position, and a large object's bytes.

const POSITIONS = `SELECT 'sequence ' || CASE schemaname WHEN 'public' THEN '' ELSE schemaname || '.' END || sequencename AS id,
  json_build_object('position', (coalesce(last_value::numeric, start_value::numeric - increment_by) / increment_by)::float8) AS state
  FROM pg_sequences`

const CONTENTS = `SELECT 'large object ' || loid AS id, json_build_object('md5', md5(string_agg(md5(data), '' ORDER BY pageno))) AS state
  FROM pg_largeobject GROUP BY loid`

const stateRows = z.array(
  z.object({ id: z.string(), state: z.record(z.string(), z.union([z.string(), z.number()])) }),
)

/** The catalogue's records, each sequence with its position and each large object with a digest. */
export async function withCounters(
  client: PoolClient,
  { records, readsLargeObjects }: Catalog,
): Promise<JsonObject[]> {
  const has = (kind: string) => records.some(({ type }) => type === kind)
  const queries = [has('sequence') && POSITIONS, has('large object') && readsLargeObjects && CONTENTS].filter(
    Boolean,
  )
  if (queries.length === 0) return records
  const rows = validate(stateRows, (await client.query(queries.join(' UNION ALL '))).rows, 'the sequences')
  const states = new Map(rows.map(({ id, state }) => [id, state]))
  return records.map((record) => ({ ...record, ...states.get(String(record.id)) }))
}
