import {
  codeOf,
  type JsonObject,
  messageOf,
  openDurableSqlite,
  own,
  quoteName,
  quoteText,
  type Sqlite,
} from '@nil-bench/base'
import { type Backend, type StoredRecord, WriteRejected } from '../backend.ts'
import type { FieldDefinition, TargetDefinition } from '../definition.ts'
import { unguessableId } from '../edge-context.ts'

type Fields = Record<string, FieldDefinition>

const COLUMN_TYPES = {
  text: 'TEXT',
  select: 'TEXT',
  relation: 'TEXT',
  json: 'TEXT',
  number: 'NUMERIC',
  integer: 'INTEGER',
  boolean: 'BOOLEAN',
}

const newId = () => unguessableId().slice(0, 20)

function provision(db: Sqlite, table: string, fields: Fields): void {
  db.exec(`CREATE TABLE IF NOT EXISTS ${quoteName(table)} (id TEXT PRIMARY KEY) WITHOUT ROWID`)
  const present = db.json<string[]>('SELECT json_group_array(name) FROM pragma_table_info(?)', table) ?? []
  for (const [name, { type }] of Object.entries(fields)) {
    if (!present.includes(name))
      db.exec(`ALTER TABLE ${quoteName(table)} ADD ${quoteName(name)} ${COLUMN_TYPES[type]}`)
  }
}

/** A row as JSON, written by SQLite. Its default of 15 digits would change some numbers. */
function recordSql(fields: Fields): string {
  const members = Object.entries(fields).map(([name, { type }]) => {
    const column = quoteName(name)
    const value = {
      boolean: `json(CASE WHEN ${column} THEN 'true' WHEN NOT ${column} THEN 'false' END)`,
      json: `json(${column})`,
      number: `CASE typeof(${column}) WHEN 'real' THEN json(printf('%!.17g', ${column})) ELSE ${column} END`,
    }
    return `, ${quoteText(name)}, ${own(value, type) ?? column}`
  })
  return `json_object('id', CAST(id AS TEXT)${members.join('')})`
}

/**
 * A backend in a SQLite file, with a table for each target and a column for each field.
 * Missing tables and columns are added; nothing is ever dropped.
 */
export function sqliteBackend(
  path: string,
  tables: Record<string, TargetDefinition>,
): Backend & { close(): void } {
  const db = openDurableSqlite(path)
  const selections = new Map<string, { all: string; byId: string }>()
  for (const [table, { fields = {} }] of Object.entries(tables)) {
    provision(db, table, fields)
    const all = `SELECT ${recordSql(fields)} AS record FROM ${quoteName(table)}`
    selections.set(table, { all, byId: `${all} WHERE id = ?` })
  }

  function selection(table: string) {
    const sql = selections.get(table)
    if (!sql) throw new WriteRejected(`There is no table ${table}.`)
    return sql
  }

  const columns = (data: JsonObject) => Object.keys(data).map(quoteName)
  const values = (table: string, data: JsonObject) =>
    Object.entries(data).map(([name, value]) => {
      if (value === null) return null
      if (own(own(tables, table)?.fields, name)?.type === 'json' || typeof value === 'object')
        return JSON.stringify(value)
      return typeof value === 'boolean' ? Number(value) : value
    })

  function write(sql: string, parameters: (string | number | null)[]): void {
    try {
      db.run(sql, ...parameters)
    } catch (error) {
      // Statements are atomic, so a rejected one wrote nothing. Only a busy or full database is worth a retry.
      throw /CONSTRAINT|MISMATCH|SQLITE_ERROR/.test(codeOf(error) ?? '')
        ? new WriteRejected(messageOf(error))
        : error
    }
  }

  return {
    newId,
    get: async (table, id) => db.json<StoredRecord>(selection(table).byId, id),
    async find(table, match, limit) {
      const where = ['1', ...columns(match).map((column) => `${quoteName(table)}.${column} IS ?`)].join(
        ' AND ',
      )
      const sql = `SELECT json_group_array(json(record)) FROM (${selection(table).all} WHERE ${where} LIMIT ?)`
      return db.json<StoredRecord[]>(sql, ...values(table, match), limit) ?? []
    },
    async insert(table, data, id = newId()) {
      const names = ['id', ...columns(data)]
      write(`INSERT INTO ${quoteName(table)} (${names}) VALUES (${names.map(() => '?')})`, [
        id,
        ...values(table, data),
      ])
      return id
    },
    async update(table, id, patch) {
      const assignments = columns(patch).map((column) => `${column} = ?`)
      write(`UPDATE ${quoteName(table)} SET ${assignments} WHERE id = ?`, [...values(table, patch), id])
    },
    remove: async (table, id) => write(`DELETE FROM ${quoteName(table)} WHERE id = ?`, [id]),
    close: db.close,
  }
}
