import { unique } from '@nil-bench/base'
import type { Dump, SchemaObject } from '@nil-bench/witness'

export type { Dump, SchemaObject }

/** A database that can be dumped and put back. */
export interface Store {
  /** Why it could not be put back, with the fix. */
  obstacle(): Promise<string | undefined>
  dump(): Promise<Dump>
  /**
   * Undoes how its latest dump differs from `wanted`. A row that was written since stays.
   * Returns true if it knows that nothing is left to undo.
   */
  putBack(wanted: Dump, latest: Dump): Promise<boolean>
  /** The table that a partition is a part of, by which the witness and the user know its rows. */
  wholeOf?(table: string): string | undefined
  /** Lets go of the database while the app's set-up runs, which may replace it. */
  rest?(): Promise<void>
  /** Gives the rows their earlier order. */
  reorder?(wanted: Dump): Promise<void>
  close(): Promise<void>
}

/** The items of `items` that `others` lacks, counting repeats. */
export function without(items: readonly string[] = [], others: readonly string[] = []): string[] {
  if (items === others) return []
  const counts = new Map<string, number>()
  for (const item of others) counts.set(item, (counts.get(item) ?? 0) + 1)
  return items.filter((item) => {
    const count = counts.get(item) ?? 0
    counts.set(item, count - 1)
    return count <= 0
  })
}

export interface RowChange {
  table: string
  removed: string[]
  added: string[]
}

export function rowChanges(earlier: Dump, later: Dump): RowChange[] {
  return unique([...earlier.tables.keys(), ...later.tables.keys()]).flatMap((table) => {
    const [was, is] = [earlier.tables.get(table), later.tables.get(table)]
    const [removed, added] = [without(was, is), without(is, was)]
    return removed.length + added.length > 0 ? { table, removed, added } : []
  })
}

/** The objects of `schema` that `other` lacks, or defines in another way. */
export function objectsNotIn(schema: Dump['schema'], other: Dump['schema']): SchemaObject[] {
  if (schema === other) return []
  const known = new Set(other.map(({ type, name, sql }) => `${type} ${name} ${sql}`))
  return schema.filter(({ type, name, sql }) => sql !== null && !known.has(`${type} ${name} ${sql}`))
}

export const changedObjects = (a: Dump, b: Dump) => [
  ...objectsNotIn(a.schema, b.schema),
  ...objectsNotIn(b.schema, a.schema),
]

export const changedSequences = (a: Dump, b: Dump) =>
  unique([...a.sequences.keys(), ...b.sequences.keys()]).filter(
    (name) => a.sequences.get(name) !== b.sequences.get(name),
  )

/** The names of the tables, sequences and other objects that differ. */
export function differences(a: Dump, b: Dump): string[] {
  return unique([
    ...rowChanges(a, b).map(({ table }) => table),
    ...changedObjects(a, b).map(({ name }) => name),
    ...changedSequences(a, b),
  ])
}

/** `base` with the changes that lead from `earlier` to `later`. */
export function withChanges(base: Dump, earlier: Dump, later: Dump): Dump {
  const [tables, sequences] = [new Map(base.tables), new Map(base.sequences)]
  for (const { table, removed, added } of rowChanges(earlier, later))
    tables.set(table, [...without(tables.get(table), removed), ...added])
  for (const name of changedSequences(earlier, later)) {
    const value = later.sequences.get(name)
    if (value === undefined) sequences.delete(name)
    else sequences.set(name, value)
  }
  return { schema: base.schema, tables, sequences }
}
