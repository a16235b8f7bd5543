import { type JsonObject, openDurableSqlite, UsageError } from '@nil-bench/base'

/** An entry, and the time after which it may be forgotten. */
export type LedgerEntry = readonly [key: string, value: JsonObject, keepUntil: number]

/** The adapter's memory of proposals, idempotency keys and tokens. One process owns a ledger. */
export interface Ledger {
  get(key: string): JsonObject | undefined
  /** Stores all the entries or none, before it returns. */
  put(entries: readonly LedgerEntry[]): void
  /** Drops what need not be kept at this time. */
  prune(now: number): void
}

/** A ledger that ends with the process. */
export function memoryLedger(): Ledger {
  const entries = new Map<string, LedgerEntry>()
  return {
    get: (key) => entries.get(key)?.[1],
    put(added) {
      for (const entry of added) entries.set(entry[0], entry)
    },
    prune(now) {
      for (const [key, , keepUntil] of entries.values()) if (keepUntil < now) entries.delete(key)
    },
  }
}

const LEDGER_FORMAT = 1

/** A ledger in a SQLite file, which survives `kill -9`. Keep it apart from the backend's own file. */
export function sqliteLedger(path: string): Ledger & { close(): void } {
  const db = openDurableSqlite(path)
  const format = Number(db.value('PRAGMA user_version'))
  if (format > LEDGER_FORMAT) {
    throw new UsageError(
      `${path} is a ledger of format ${format}; this version reads ${LEDGER_FORMAT}. Upgrade nil-bench.`,
    )
  }
  db.exec(`
    CREATE TABLE IF NOT EXISTS ledger (key TEXT PRIMARY KEY, value TEXT NOT NULL, keep_until REAL NOT NULL);
    PRAGMA user_version = ${LEDGER_FORMAT}`)
  return {
    get: (key) => db.json('SELECT value FROM ledger WHERE key = ?', key),
    put(entries) {
      // One statement is one transaction.
      const rows = entries.map(() => '(?, ?, ?)').join(', ')
      const parameters = entries.flatMap(([key, value, keepUntil]) => [key, JSON.stringify(value), keepUntil])
      db.run(`INSERT OR REPLACE INTO ledger VALUES ${rows}`, ...parameters)
    },
    prune: (now) => void db.run('DELETE FROM ledger WHERE keep_until < ?', now),
    close: db.close,
  }
}
