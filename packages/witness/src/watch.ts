import type { JsonObject } from '@nil-bench/base'

/** The records removed from and added to a target. An update is one of each. */
export interface Change {
  removed: readonly JsonObject[]
  added: readonly JsonObject[]
}

/** One version of a target. A watcher gives the same `version` for as long as the target stays the same. */
export interface Rows {
  all(): readonly JsonObject[]
  /** Identifies this version, so that a later one can refer to it without keeping it in memory. */
  version: symbol
  /** The primary key, where the database declares one of a single column. */
  primaryKey?: string | undefined
  /** How it differs from an earlier version, where the watcher knows. */
  change?: (Change & { since: symbol }) | undefined
}

export function rowsOf(all: Rows['all'], earlier?: Rows, change?: Change): Rows {
  return { all, version: Symbol(), change: earlier && change && { ...change, since: earlier.version } }
}

export type Targets = ReadonlyMap<string, Rows>

/** Reads a backend repeatedly. It may give the same map again if nothing changed, and never alters one that it gave. */
export interface Watcher {
  read(): Targets | Promise<Targets>
  close?(): void | Promise<void>
}

export type Skips = (target: string) => boolean
