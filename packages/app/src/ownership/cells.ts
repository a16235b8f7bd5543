import { type JsonObject, memoize, type Scalar } from '@nil-bench/base'
import { visitScalars } from '@nil-bench/search/values'

/** A row's values by column. Those inside a list, an object or JSON text are under `column.name`. */
export const cellsOf = memoize((row: JsonObject): ReadonlyMap<string, Scalar[]> => {
  const cells = new Map<string, Scalar[]>()
  for (const [field, whole] of Object.entries(row))
    visitScalars(whole, field, (value, name) => {
      const column = name === field ? field : `${field}.${name}`
      if (!cells.has(column)) cells.set(column, [])
      if (value !== '') cells.get(column)?.push(value)
    })
  return cells
})

export const valuesIn = (rows: Iterable<JsonObject>, column: string) =>
  [...rows].flatMap((row) => cellsOf(row).get(column) ?? [])

/** The keys that a row holds in some columns. A list holds several, and a composite key is one text. */
export function keysIn(row: JsonObject | undefined, columns: readonly string[]): string[] {
  const parts = columns.map((column) => (row && cellsOf(row).get(column)) ?? [])
  if (parts.length === 1) return parts.flat().map(String)
  return parts.every((part) => part.length > 0) ? [parts.map(([value]) => value).join('\0')] : []
}
