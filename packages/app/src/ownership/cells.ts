import { isObject, type JsonObject, memoize, type Scalar, unique } from '@nil-bench/base'
import { visitScalars } from '@nil-bench/search/values'
import type { Link as DeclaredLink } from '@nil-bench/witness'

/** Ends the column that holds an object's own field names, which may be keys, as in `members: { ann: 'owner' }`. */
export const FIELD_NAMES = '.*'

/** A row's values by column. Those inside a list, an object or JSON text are under `column.name`. */
export const cellsOf = memoize((row: JsonObject): ReadonlyMap<string, Scalar[]> => {
  const cells = new Map<string, Scalar[]>()
  for (const [field, whole] of Object.entries(row)) {
    if (isObject(whole)) cells.set(field + FIELD_NAMES, Object.keys(whole))
    visitScalars(whole, field, (value, name) => {
      const column = name === field ? field : `${field}.${name}`
      if (!cells.has(column)) cells.set(column, [])
      if (value !== '') cells.get(column)?.push(value)
    })
  }
  return cells
})

export const valuesIn = (rows: Iterable<JsonObject>, column: string) =>
  [...rows].flatMap((row) => cellsOf(row).get(column) ?? [])

export const columnsIn = (rows: readonly JsonObject[]) =>
  unique(rows.flatMap((row) => [...cellsOf(row).keys()]))

/** The keys that a row holds in some columns. A list holds several, and a composite key is one text. */
export function keysIn(row: JsonObject | undefined, columns: readonly string[]): string[] {
  const parts = columns.map((column) => (row && cellsOf(row).get(column)) ?? [])
  if (parts.length === 1) return parts.flat().map(String)
  return parts.every((part) => part.length > 0) ? [parts.map(([value]) => value).join('\0')] : []
}

/** With `only`, it holds just for rows with that value in that column, as `entity_id` does beside `entity_type`. */
export interface Link extends DeclaredLink {
  only?: { column: string; value: Scalar }
}

/** The keys that a row holds for a link. */
export function keysFor(row: JsonObject | undefined, { columns, only }: Link): string[] {
  const holds = !only || (row && cellsOf(row).get(only.column)?.includes(only.value))
  return holds ? keysIn(row, columns) : []
}
