import { type JsonObject, quoteName, quoteText } from '@nil-bench/base'
import type { Skips } from '../watch.ts'

/** A table, index, view or trigger, as `sqlite_master` lists it. */
export interface SchemaEntry {
  type: string
  /** With its database in front, if that is an attached one. */
  name: string
  database: string
  ownName: string
  table: string
  /** Zero for a virtual table, which has no pages of its own. */
  rootPage: number
  sql: string | null
}

/** The schemas of some databases as JSON, with the version number that migrations keep. */
export function schemaQuery(databases: readonly string[] = ['main']): string {
  const each = databases.map(
    (database) =>
      `SELECT type, name, tbl_name, rootpage, sql, ${quoteText(database)} AS db FROM ${quoteName(database)}.sqlite_master WHERE name NOT LIKE 'sqlite\\_%' ESCAPE '\\'`,
  )
  return `SELECT json_group_array(json_array(type, name, tbl_name, rootpage, sql, db)) FROM (${each.join(' UNION ALL ')}
    UNION ALL SELECT 'pragma', 'user_version', '', 0, 'PRAGMA user_version = ' || user_version, 'main' FROM pragma_user_version)`
}

export function entriesOf(json: string, skips: Skips): SchemaEntry[] {
  const listed: [string, string, string, number, string | null, string][] = JSON.parse(json)
  return listed
    .map(([type, ownName, table, rootPage, sql, database]) => {
      const prefix = database === 'main' ? '' : `${database}.`
      return { type, name: prefix + ownName, table: prefix + table, rootPage, sql, database, ownName }
    })
    .filter(({ table }) => !skips(table))
}

export const BLIND_SPOTS = ['temporary tables', 'the counters of AUTOINCREMENT', 'settings made by PRAGMA']

export function schemaRecords(entries: readonly SchemaEntry[]): JsonObject[] {
  return entries.map(({ type, name, table, sql }) => ({ id: `${type} ${name}`, type, table, sql }))
}
