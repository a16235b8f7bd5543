import { closeSync, ftruncateSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { codeOf, jsonObject, openDurableSqlite, type Sqlite, tryParseJson, UsageError } from '@nil-bench/base'
import * as z from 'zod'
import type { Ledger, LedgerEntry } from './ledger.ts'

const FORMAT = 1
/** Large enough to amortise a transaction, small enough not to delay a request for long. */
const ENTRIES_PER_FOLD = 96

const logLine = z.array(z.tuple([z.string(), jsonObject, z.number()]))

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

function openTable(path: string): Sqlite {
  const db = openExclusively(path)
  const format = Number(db.value('PRAGMA user_version'))
  if (format > FORMAT)
    throw new UsageError(
      `${path} is a ledger of format ${format}; this version reads ${FORMAT}. Upgrade nil-bench.`,
    )
  db.exec(`
    CREATE TABLE IF NOT EXISTS ledger (key TEXT PRIMARY KEY, value TEXT NOT NULL, keep_until REAL NOT NULL);
    PRAGMA user_version = ${FORMAT}`)
  return db
}

function upsert(db: Sqlite, entries: readonly LedgerEntry[]): void {
  // One statement is one transaction.
  db.run(
    `INSERT INTO ledger VALUES ${entries.map(() => '(?, ?, ?)')} ON CONFLICT DO UPDATE SET value = excluded.value, keep_until = excluded.keep_until`,
    ...entries.flatMap(([key, value, keepUntil]) => [key, JSON.stringify(value), keepUntil]),
  )
}

/**
 * A ledger in a SQLite file, which survives `kill -9`. Keep it apart from the backend's own file. The
 * latest entries are in `<path>.log`, which belongs with it.
 */
export function sqliteLedger(path: string): Ledger & { close(): void } {
  const db = openTable(path)
  // Append to a log first: a line costs a tenth of a transaction, and a commit saves its proposal three times.
  const log = openSync(`${path}.log`, 'a+')
  const logged = new Map<string, LedgerEntry>()
  const remember = (entries: readonly LedgerEntry[]) => {
    for (const entry of entries) logged.set(entry[0], entry)
  }

  /** Moves the log into the table. It is idempotent, so a crash midway is safe. */
  function fold(): void {
    const entries = [...logged.values()]
    for (let at = 0; at < entries.length; at += 2 * ENTRIES_PER_FOLD)
      upsert(db, entries.slice(at, at + 2 * ENTRIES_PER_FOLD))
    ftruncateSync(log)
    logged.clear()
  }

  // Skip a partial line: its write was never acknowledged.
  for (const line of readFileSync(log, 'utf8').split('\n'))
    remember(logLine.safeParse(tryParseJson(line)).data ?? [])
  fold()
  return {
    get: (key) => logged.get(key)?.[1] ?? db.json('SELECT value FROM ledger WHERE key = ?', key),
    put(entries) {
      if (logged.size >= ENTRIES_PER_FOLD) fold()
      // Write the newline first, so that a partial line left by a full disk cannot corrupt the next entry.
      writeFileSync(log, `\n${JSON.stringify(entries)}`)
      remember(entries)
    },
    prune(now) {
      fold()
      db.run('DELETE FROM ledger WHERE keep_until < ?', now)
    },
    close() {
      fold()
      closeSync(log)
      rmSync(`${path}.log`)
      // Release the lock explicitly: the connection lives until garbage collection, and in WAL mode holds a lock.
      db.exec(
        'PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; SELECT count(*) FROM sqlite_master',
      )
      db.close()
    },
  }
}
