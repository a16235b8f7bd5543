import type { JsonObject } from '@nil-bench/base'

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
