import type { JsonObject } from '@nil-bench/base'
import type { Skips } from '../watch.ts'

/** A table, index, view or trigger, as `sqlite_master` lists it. */
export interface SchemaEntry {
  type: string
  name: string
  table: string
  /** Zero for a virtual table, which has no pages of its own. */
  rootPage: number
  sql: string | null
}

/** The whole schema as JSON, with the version number that migrations keep. */
export const SCHEMA = `SELECT json_group_array(json_array(type, name, tbl_name, rootpage, sql)) FROM (
  SELECT type, name, tbl_name, rootpage, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite\\_%' ESCAPE '\\'
  UNION ALL SELECT 'pragma', 'user_version', '', 0, 'PRAGMA user_version = ' || user_version FROM pragma_user_version)`

export function entriesOf(json: string, skips: Skips): SchemaEntry[] {
  const listed: [string, string, string, number, string | null][] = JSON.parse(json)
  return listed
    .map(([type, name, table, rootPage, sql]) => ({ type, name, table, rootPage, sql }))
    .filter(({ table }) => !skips(table))
}

export function schemaRecords(entries: readonly SchemaEntry[]): JsonObject[] {
  return entries.map(({ type, name, table, sql }) => ({ id: `${type} ${name}`, type, table, sql }))
}
