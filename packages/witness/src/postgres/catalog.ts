import { type JsonObject, show, validate } from '@nil-bench/base'
import type { PoolClient } from 'pg'
import * as z from 'zod'
import type { Skips } from '../watch.ts'

const schemaRows = z.array(z.object({ name: z.string() }))
const tableRows = z.array(
  z.object({
    target: z.string(),
    source: z.string(),
    files: z.string(),
    isTracked: z.boolean(),
    primaryKey: z.string().nullable(),
  }),
)
const entryRows = z.array(
  z.object({ type: z.string(), name: z.string(), table: z.string(), sql: z.string().nullable() }),
)

/** `files` changes when a table is rewritten. `isTracked` says that its rows show which transaction wrote them. */
export type TableEntry = z.output<typeof tableRows>[number]

// Objects from this number up are the user's.
const FIRST_USER_OID = 16384

const CATALOGS = {
  pg_namespace: 'oid',
  pg_class: 'oid',
  pg_attribute: 'attrelid',
  pg_attrdef: 'oid',
  pg_constraint: 'oid',
  pg_inherits: 'inhrelid',
  pg_trigger: 'oid',
  pg_policy: 'oid',
  pg_rewrite: 'oid',
  pg_proc: 'oid',
  pg_enum: 'oid',
}

/** Changes with any row of the catalogue that describes one of the user's objects. */
export const CATALOG_VERSION = `SELECT md5(string_agg(v, ' ')) FROM (${Object.entries(CATALOGS)
  .map(([name, key]) => `SELECT xmin::text || ctid::text AS v FROM ${name} WHERE ${key} >= ${FIRST_USER_OID}`)
  .join(' UNION ALL ')}) versions`

const PREFIX = "CASE nspname WHEN 'public' THEN '' ELSE nspname || '.' END"

// The catalogue, unlike information_schema, also lists what the role may not read.
const RELATIONS = `SELECT c.*, nspname, ${PREFIX} || relname AS target
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = ANY($1)`

// Partitions are read through their parent and inheriting tables separately, so that each row is seen once.
const TABLES = `WITH chosen AS (${RELATIONS} AND relkind IN ('r', 'p'))
  SELECT target, format('%s %I.%I', CASE relkind WHEN 'r' THEN 'ONLY' END, nspname, relname) AS source,
    files, is_heap AND has_table_privilege(chosen.oid, 'SELECT') AS "isTracked",
    (SELECT attname::text FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND ARRAY[attnum] = conkey
      WHERE conrelid = chosen.oid AND contype = 'p') AS "primaryKey"
  FROM chosen, LATERAL (
    SELECT string_agg(p.oid || ':' || p.relfilenode, ' ' ORDER BY p.oid) AS files,
      bool_and(p.relkind = 'p' OR p.relam = (SELECT oid FROM pg_am WHERE amname = 'heap')) AS is_heap
    FROM pg_class p
    WHERE p.oid = ANY(ARRAY(SELECT relid::oid FROM pg_partition_tree(chosen.oid)) || chosen.oid)) parts
  WHERE NOT (relispartition AND oid IN (SELECT inhrelid FROM pg_inherits JOIN chosen ON oid = inhparent))
  ORDER BY target`

const ENTRIES = `WITH chosen AS (${RELATIONS})
  SELECT CASE WHEN relkind IN ('v', 'm') THEN 'view' ELSE 'table' END AS type, target AS name, target AS "table",
    concat_ws('; ',
      (SELECT string_agg(concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
          CASE WHEN attnotnull THEN 'NOT NULL' END, 'DEFAULT ' || pg_get_expr(adbin, adrelid), 'GRANT ' || attacl::text),
          ', ' ORDER BY attnum)
        FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
        WHERE attrelid = chosen.oid AND attnum > 0 AND NOT attisdropped),
      (SELECT string_agg(pg_get_constraintdef(k.oid), ', ' ORDER BY conname) FROM pg_constraint k WHERE conrelid = chosen.oid),
      pg_get_viewdef(oid), CASE WHEN relrowsecurity THEN 'ROW LEVEL SECURITY' END,
      'OWNER ' || pg_get_userbyid(relowner), 'GRANT ' || relacl::text) AS sql
    FROM chosen WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'c')
  UNION ALL SELECT 'index', indexrelid::regclass::text, target, pg_get_indexdef(indexrelid)
    FROM pg_index JOIN chosen ON chosen.oid = indrelid
  UNION ALL SELECT 'trigger', target || '.' || tgname, target,
      pg_get_triggerdef(t.oid) || CASE tgenabled WHEN 'D' THEN '; DISABLED' ELSE '' END
    FROM pg_trigger t JOIN chosen ON chosen.oid = tgrelid WHERE NOT tgisinternal
  UNION ALL SELECT 'rule', target || '.' || rulename, target, pg_get_ruledef(r.oid)
    FROM pg_rewrite r JOIN chosen ON chosen.oid = ev_class WHERE rulename <> '_RETURN'
  UNION ALL SELECT 'policy', target || '.' || polname, target,
      concat_ws(' ', polcmd, polpermissive, polroles::regrole[], pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
    FROM pg_policy JOIN chosen ON chosen.oid = polrelid
  UNION ALL SELECT 'function', p.oid::regprocedure::text, '', pg_get_functiondef(p.oid)
    FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE nspname = ANY($1) AND prokind <> 'a'
  UNION ALL SELECT 'enum', enumtypid::regtype::text, '', string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
    FROM pg_enum GROUP BY enumtypid
  ORDER BY 1, 2`

export interface Catalog {
  tables: TableEntry[]
  /** The definition of each table, view, index, trigger, rule, policy, function and enum. */
  records: JsonObject[]
}

export async function readCatalog(
  client: PoolClient,
  chosen: readonly string[] | undefined,
  skips: Skips,
): Promise<Catalog> {
  const { rows } = await client.query('SELECT nspname AS name FROM pg_namespace')
  const all = validate(schemaRows, rows, 'the list of schemas').map(({ name }) => name)
  const absent = chosen?.find((name) => !all.includes(name))
  if (absent) throw new Error(`there is no schema ${show(absent)}`)
  const schemas = chosen ?? all.filter((name) => !name.startsWith('pg_') && name !== 'information_schema')
  const tables = validate(
    tableRows,
    (await client.query(TABLES, [schemas])).rows,
    'the list of tables',
  ).filter(({ target }) => !skips(target))
  const twice = tables.find(({ target }, i) => target === tables[i - 1]?.target)
  if (twice) throw new Error(`two tables go by the name ${show(twice.target)}`)
  const records = validate(entryRows, (await client.query(ENTRIES, [schemas])).rows, 'the schema')
    .filter(({ table }) => !skips(table))
    .map(({ type, name, table, sql }) => ({ id: `${type} ${name}`, type, table, sql }))
  return { tables, records }
}
