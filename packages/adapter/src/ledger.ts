import { codeOf, type JsonObject, openDurableSqlite, type Sqlite, UsageError } from '@nil-bench/base'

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

const RECENT_ENTRIES = 4096

function openExclusively(path: string): Sqlite {
  try {
    const db = openDurableSqlite(path, 1000)
    // Two adapters on one ledger could each execute the same key.
    db.exec('PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE; COMMIT')
    return db
  } catch (error) {
    if (codeOf(error) !== 'SQLITE_BUSY') throw error
    throw new UsageError(`Another adapter has the ledger ${path} open. Stop it, or use another file.`)
  }
}

/** A ledger in a SQLite file, which survives `kill -9`. Keep it apart from the backend's own file. */
export function sqliteLedger(path: string): Ledger & { close(): void } {
  const db = openExclusively(path)
  const format = Number(db.value('PRAGMA user_version'))
  if (format > LEDGER_FORMAT) {
    throw new UsageError(
      `${path} is a ledger of format ${format}; this version reads ${LEDGER_FORMAT}. Upgrade nil-bench.`,
    )
  }
  db.exec(`
    CREATE TABLE IF NOT EXISTS ledger (key TEXT PRIMARY KEY, value TEXT NOT NULL, keep_until REAL NOT NULL);
    PRAGMA user_version = ${LEDGER_FORMAT}`)
  // A commit mostly follows its proposal at once, so the latest entries are kept at hand.
  let [recent, older] = [new Map<string, JsonObject>(), new Map<string, JsonObject>()]
  return {
    get: (key) => recent.get(key) ?? older.get(key) ?? db.json('SELECT value FROM ledger WHERE key = ?', key),
    put(entries) {
      // One statement is one transaction.
      const rows = entries.map(() => '(?, ?, ?)').join()
      const parameters = entries.flatMap(([key, value, keepUntil]) => [key, JSON.stringify(value), keepUntil])
      db.run(
        `INSERT INTO ledger VALUES ${rows} ON CONFLICT DO UPDATE SET value = excluded.value, keep_until = excluded.keep_until`,
        ...parameters,
      )
      if (recent.size >= RECENT_ENTRIES) [recent, older] = [new Map(), recent]
      for (const [key, value] of entries) recent.set(key, value)
    },
    prune(now) {
      if (db.run('DELETE FROM ledger WHERE keep_until < ?', now) > 0) [recent, older] = [new Map(), new Map()]
    },
    close() {
      // The connection lives on until it is collected, and in WAL mode it always holds a lock.
      db.exec(
        'PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; SELECT count(*) FROM sqlite_master',
      )
      db.close()
    },
  }
}
