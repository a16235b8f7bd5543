import type { JsonObject } from '@nil-bench/base'
import { SCHEMA_TARGET } from './snapshot.ts'
import type { BackendState, ReadBackend } from './witness.ts'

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

function stateOf(targets: Targets): BackendState {
  const stored = [...targets].filter(([target]) => target !== SCHEMA_TARGET)
  return Object.fromEntries(stored.map(([target, rows]) => [target, rows.all()]))
}

/** A built-in witness as users get it: a function that gives every record, and can also be watched. */
export function watchable(
  watch: (skips: Skips) => Watcher,
  traits: Pick<ReadBackend, 'label' | 'isComplete' | 'database'>,
): ReadBackend {
  const watchers: Watcher[] = []
  const start = (skips: Skips) => {
    const watcher = watch(skips)
    watchers.push(watcher)
    return watcher
  }
  let whole: Watcher | undefined
  const read = () => {
    whole ??= start(() => false)
    const targets = whole.read()
    return targets instanceof Promise ? targets.then(stateOf) : stateOf(targets)
  }
  const close = async () => void (await Promise.all(watchers.map((watcher) => watcher.close?.())))
  return Object.assign(read, traits, { watch: start, close })
}
