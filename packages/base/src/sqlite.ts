import { createRequire } from 'node:module'
import { setImmediate } from 'node:timers/promises'
import type Libsql from 'libsql'

type Parameter = string | number | null

/** A SQLite connection that prepares each statement once. */
export interface Sqlite {
  exec(sql: string): void
  /** Runs a statement, and returns how many rows it changed. */
  run(sql: string, ...parameters: Parameter[]): number
  /** The columns of the first row. */
  row(sql: string, ...parameters: Parameter[]): unknown[] | undefined
  /** The first column of the first row. */
  value(sql: string, ...parameters: Parameter[]): unknown
  /** The first column of the first row, which SQLite wrote as JSON. Unlike plain text, it keeps a NUL. */
  json<T>(sql: string, ...parameters: Parameter[]): T | undefined
  close(): void
}

export function openSqlite(location: string, lockWaitMs = 5000): Sqlite {
  // The native module is loaded on first use, so that reading a report never needs it.
  const Database: typeof Libsql = createRequire(import.meta.url)('libsql')
  const db = new Database(location)
  db.exec(`PRAGMA busy_timeout = ${lockWaitMs}`)
  const statements = new Map<string, Libsql.Statement<[Parameter[]]>>()
  const prepared = (sql: string, returnsRows: boolean) => {
    let statement = statements.get(sql)
    if (!statement) {
      statement = db.prepare<[Parameter[]]>(sql)
      if (returnsRows) statement.raw()
      statements.set(sql, statement)
    }
    return statement
  }
  const row = (sql: string, parameters: Parameter[]) =>
    prepared(sql, true).get(parameters) as unknown[] | undefined
  return {
    exec: (sql) => void db.exec(sql),
    run: (sql, ...parameters) => prepared(sql, false).run(parameters).changes,
    row: (sql, ...parameters) => row(sql, parameters),
    value: (sql, ...parameters) => row(sql, parameters)?.[0],
    json(sql, ...parameters) {
      const text = row(sql, parameters)?.[0]
      return typeof text === 'string' ? JSON.parse(text) : undefined
    },
    close() {
      statements.clear()
      db.close()
    },
  }
}

/** Opens a file so that a killed process loses nothing that it committed. */
export function openDurableSqlite(path: string, lockWaitMs?: number): Sqlite {
  const db = openSqlite(path, lockWaitMs)
  // Each checkpoint waits for the disk, and by default one would come every hundred commits or so.
  db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000')
  return db
}

/** libsql keeps a closed file open, and locked, until its statements are collected. This needs `--expose-gc`. */
export async function releaseClosedSqlite(): Promise<void> {
  globalThis.gc?.()
  await setImmediate()
}

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`
}

export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`
}
