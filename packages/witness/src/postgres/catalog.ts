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
  pg_sequence: 'seqrelid',
  pg_default_acl: 'oid',
  pg_extension: 'oid',
  pg_event_trigger: 'oid',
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

const DATABASE = '(SELECT oid FROM pg_database WHERE datname = current_database())'

/** These are small, and have rows of the user's below that number, such as the schema `public`. */
const WHOLE = [
  'SELECT xmin::text || ctid::text FROM pg_namespace',
  'SELECT xmin::text || ctid::text FROM pg_largeobject_metadata',
  'SELECT xmin::text || ctid::text FROM pg_auth_members',
  'SELECT xmin::text || ctid::text FROM pg_db_role_setting',
  'SELECT r::text FROM pg_roles r',
  `SELECT concat(datdba, datacl) FROM pg_database WHERE oid = ${DATABASE}`,
]

/** Changes with any row of the catalogue that describes one of the user's objects. */
export const CATALOG_VERSION = `SELECT md5(string_agg(v, ' ')) FROM (${Object.entries(CATALOGS)
  .map(([name, key]) => `SELECT xmin::text || ctid::text AS v FROM ${name} WHERE ${key} >= ${FIRST_USER_OID}`)
  .concat(WHOLE)
  .join(' UNION ALL ')}) versions`

const PREFIX = "CASE nspname WHEN 'public' THEN '' ELSE nspname || '.' END"

// The catalogue, unlike information_schema, also lists what the role may not read.
const RELATIONS = `SELECT c.*, nspname, ${PREFIX} || relname AS target
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = ANY($1)`

// Partitions are read through their parent and inheriting tables separately, so that each row is seen once.
const TABLES = `WITH chosen AS (${RELATIONS} AND (relkind IN ('r', 'p') OR relkind = 'm' AND relispopulated))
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

const switchOf = (column: string) =>
  `CASE ${column} WHEN 'D' THEN '; DISABLED' WHEN 'R' THEN '; ONLY ON A REPLICA' WHEN 'A' THEN '; ALWAYS' ELSE '' END`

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
      CASE WHEN relforcerowsecurity THEN 'FORCE ROW LEVEL SECURITY' END, 'WITH ' || reloptions::text,
      (SELECT 'KEY TRIGGERS ' || string_agg(tgenabled::text, '' ORDER BY tgname) FROM pg_trigger
        WHERE tgrelid = chosen.oid AND tgisinternal AND tgenabled <> 'O'),
      'OWNER ' || pg_get_userbyid(relowner), 'GRANT ' || relacl::text) AS sql
    FROM chosen WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'c')
  UNION ALL SELECT 'index', indexrelid::regclass::text, target, pg_get_indexdef(indexrelid)
    FROM pg_index JOIN chosen ON chosen.oid = indrelid
  UNION ALL SELECT 'trigger', target || '.' || tgname, target,
      pg_get_triggerdef(t.oid) || ${switchOf('tgenabled')}
    FROM pg_trigger t JOIN chosen ON chosen.oid = tgrelid WHERE NOT tgisinternal
  UNION ALL SELECT 'rule', target || '.' || rulename, target, pg_get_ruledef(r.oid) || ${switchOf('ev_enabled')}
    FROM pg_rewrite r JOIN chosen ON chosen.oid = ev_class WHERE rulename <> '_RETURN'
  UNION ALL SELECT 'policy', target || '.' || polname, target,
      concat_ws(' ', polcmd, polpermissive, polroles::regrole[], pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
    FROM pg_policy JOIN chosen ON chosen.oid = polrelid
  UNION ALL SELECT 'function', p.oid::regprocedure::text, '',
      concat_ws('; ', pg_get_functiondef(p.oid), 'OWNER ' || pg_get_userbyid(proowner), 'GRANT ' || proacl::text)
    FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE nspname = ANY($1) AND prokind <> 'a'
  UNION ALL SELECT 'enum', enumtypid::regtype::text, '', string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
    FROM pg_enum GROUP BY enumtypid
  UNION ALL SELECT 'sequence', target,
      coalesce((SELECT owner.target FROM pg_depend JOIN chosen owner ON owner.oid = refobjid
        WHERE classid = 'pg_class'::regclass AND objid = chosen.oid AND deptype IN ('a', 'i') LIMIT 1), target),
      concat_ws(' ', 'START', seqstart, 'INCREMENT', seqincrement, 'FROM', seqmin, 'TO', seqmax, 'CYCLE', seqcycle,
        'OWNER', pg_get_userbyid(relowner), 'GRANT ' || relacl::text)
    FROM pg_sequence JOIN chosen ON chosen.oid = seqrelid
  UNION ALL SELECT 'schema', nspname::text, '', concat_ws('; ', 'OWNER ' || pg_get_userbyid(nspowner), 'GRANT ' || nspacl::text)
    FROM pg_namespace WHERE nspname = ANY($1)
  UNION ALL SELECT 'role', rolname::text, '', concat_ws('; ', (to_jsonb(r) - 'oid' - 'rolname' - 'rolpassword')::text,
      (SELECT 'IN ' || string_agg(concat(roleid::regrole, CASE WHEN admin_option THEN ' WITH ADMIN' END), ', ' ORDER BY roleid)
        FROM pg_auth_members WHERE member = r.oid))
    FROM pg_roles r WHERE rolname !~ '^pg_'
  UNION ALL SELECT 'database', 'privileges', '', concat_ws('; ', 'OWNER ' || pg_get_userbyid(datdba), 'GRANT ' || datacl::text,
      (SELECT 'SET ' || string_agg(concat(setrole::regrole, setconfig), ', ' ORDER BY setrole) FROM pg_db_role_setting WHERE setdatabase = d.oid),
      (SELECT 'BY DEFAULT ' || string_agg(concat_ws(' ', defaclrole::regrole, defaclnamespace::regnamespace, defaclobjtype, defaclacl), ', ' ORDER BY oid)
        FROM pg_default_acl))
    FROM pg_database d WHERE oid = ${DATABASE}
  UNION ALL SELECT 'extension', extname::text, '', extversion FROM pg_extension
  UNION ALL SELECT 'event trigger', evtname::text, '', concat_ws(' ', evtevent, evtfoid::regproc, evttags) || ${switchOf('evtenabled')}
    FROM pg_event_trigger
  UNION ALL SELECT 'large object', oid::text, '', concat_ws('; ', 'OWNER ' || pg_get_userbyid(lomowner), 'GRANT ' || lomacl::text)
    FROM pg_largeobject_metadata
  ORDER BY 1, 2`

export interface Catalog {
  tables: TableEntry[]
  /** The definition of each table, role, sequence and the like. */
  records: JsonObject[]
  /** Only a superuser may read all their bytes. */
  readsLargeObjects: boolean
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
  const [privilege] = (await client.query("SELECT has_table_privilege('pg_largeobject', 'SELECT') AS has"))
    .rows
  return { tables, records, readsLargeObjects: privilege?.has === true }
}
