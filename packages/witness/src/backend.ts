import type { JsonObject } from '@nil-bench/base'
import type { PgliteHandle } from './postgres/pglite.ts'
import { SCHEMA_TARGET, type Snapshot } from './snapshot.ts'
import type { Skips, Targets, Watcher } from './watch.ts'

/** An open database of libsql, better-sqlite3 or node:sqlite, or a client of @libsql/client. */
export type SqliteHandle =
  | { prepare(sql: string): { get(): unknown } }
  | { execute(sql: string): Promise<{ rows: unknown }>; protocol: string }

/** A whole backend: the records of each target. */
export type BackendState = Record<string, readonly JsonObject[]>

/** A database that a built-in witness reads. */
export type Database =
  | { kind: 'sqlite'; path: string }
  | { kind: 'sqlite-handle'; handle: SqliteHandle }
  | { kind: 'pglite'; path: string }
  | { kind: 'pglite-handle'; handle: PgliteHandle }
  | { kind: 'postgres' | 'mysql' | 'mongodb'; url: string; schemas?: readonly string[] | undefined }

/** What an adapter's suites may write. */
export interface Wanted {
  /** By target, the fields that an agent may write. */
  declared: ReadonlyMap<string, readonly string[]>
  /** Names that are probed, and may not exist. */
  others: readonly string[]
}

/** What a witness can do if it does not simply read everything each time. */
export interface Selective {
  /** Also watches those of these targets that exist. It comes before the first read. */
  cover?(wanted: Wanted): void | Promise<void>
  /** Whether it is known not to read a target. */
  leavesOut?(target: string): boolean
  /** Makes the next read a whole one. */
  forget?(): void
}

export interface Snapshots {
  read(): Promise<Snapshot>
  close(): Promise<void>
}

/** Reads the whole backend, by a path that does not go through the adapter. It throws if it cannot. */
export type ReadBackend = (() => BackendState | Promise<BackendState>) &
  Selective & {
    /** Its name in the stamp. */
    label?: string
    /** Whether it discovers all targets itself, so that an unlisted target does not exist. */
    isComplete?: boolean
    /** What it cannot see of its backend, in words for the report. */
    blindSpots?: readonly string[]
    /** For nil-bench's own witnesses: reads without the skipped targets, and tells what changed between reads. */
    watch?(skips: Skips): Watcher
    /** For a witness of nil-bench's that makes its snapshots elsewhere. */
    snapshots?(ignore: Ignore): Snapshots
    database?: Database
    close?(): void | Promise<void>
  }

/** What a witness leaves out. `*` matches anything. */
export interface Ignore {
  /** Volatile fields, as `updated_at` or `contacts.updated_at`. */
  fields?: readonly string[] | undefined
  /** Audit tables and the like. */
  targets?: readonly string[] | undefined
}

function stateOf(targets: Targets): BackendState {
  const stored = [...targets].filter(([target]) => target !== SCHEMA_TARGET)
  return Object.fromEntries(stored.map(([target, rows]) => [target, rows.all()]))
}

/** A built-in witness as users get it: a function that gives every record, and can also be watched. */
export function watchable(
  watch: (skips: Skips) => Watcher,
  traits: Pick<ReadBackend, 'label' | 'isComplete' | 'blindSpots' | 'database' | keyof Selective>,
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
