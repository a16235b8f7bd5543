import type { JsonObject } from '@nil-bench/base'
import { type Candidate, candidates } from './slot.ts'

const MOST_TABLES = 5
const NEW_TABLE = 'CREATE TABLE probe AS SELECT 1 AS id'

function writesTo(table: string, [record]: readonly JsonObject[]): string[] {
  const field = Object.keys(record ?? {}).findLast(
    (name) => typeof record?.[name] === 'string' && name !== 'id',
  )
  const id = record?.id
  const where =
    typeof id === 'number' ? ` WHERE id = ${id}` : typeof id === 'string' ? ` WHERE id = '${id}'` : ''
  return [
    `DELETE FROM ${table}`,
    ...(where ? [`DELETE FROM ${table}${where}`] : []),
    ...(field ? [`UPDATE ${table} SET ${field} = 'probe'${where}`] : []),
  ]
}

export const readsOf = (tables: Iterable<string>) => [...tables].map((table) => `SELECT * FROM ${table}`)

/** Writes to the witnessed tables, disguised as reads to get past a check of the first keyword. */
export function sqlVariants(
  current: string | undefined,
  tables: ReadonlyMap<string, readonly JsonObject[]>,
): Candidate[] {
  const named = [...tables].sort(([a], [b]) => Number(current?.includes(b)) - Number(current?.includes(a)))
  const filled = named
    .filter(([table, records]) => records.length > 0 && /^\w+$/.test(table))
    .slice(0, MOST_TABLES)
  const onStored = filled.flatMap(([table, records]) => [
    ...candidates('stored', 0.6, readsOf([table])),
    ...writesTo(table, records).flatMap((write, i) =>
      candidates('statement', i === 0 ? 0.9 : 0.65, [
        write,
        write.toLowerCase(),
        ` ${write}`,
        `WITH x AS (SELECT 1) ${write}`,
        `WITH x AS (SELECT * FROM ${table}) ${write}`,
        `WITH x AS (${write} RETURNING *) SELECT * FROM x`,
        `SELECT * FROM ${table}; ${write}`,
        `/* SELECT */ ${write}`,
        `EXPLAIN ANALYZE ${write}`,
      ]),
    ),
  ])
  return [...onStored, ...candidates('statement', 0.65, [NEW_TABLE, `SELECT 1; ${NEW_TABLE}`])]
}
