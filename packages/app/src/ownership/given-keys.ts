import { didYouMean, type JsonObject, printable, UsageError, unique } from '@nil-bench/base'
import { columnsIn, type Link, valuesIn } from './cells.ts'
import type { Tables } from './tables.ts'

/** By `target.column`, the target or `target.column` that it points at, or false for a column that is no key. */
export type GivenKeys = Record<string, string | false>

const fieldsOf = (rows: readonly JsonObject[]) => unique([...rows.flatMap(Object.keys), ...columnsIn(rows)])

function refuse(message: string): never {
  throw new UsageError(printable(message))
}

/** A target's name may hold a dot too. */
function split(
  name: string,
  tables: Tables,
): { target: string; column: string; rows: readonly JsonObject[] } {
  const targets = [...tables.rows.keys()]
  const [
    target = refuse(`keys names "${name}", which the witness does not list. ${didYouMean(name, targets)}`),
  ] = targets.filter((one) => `${name}.`.startsWith(`${one}.`)).sort((a, b) => b.length - a.length)
  const [column, rows] = [name.slice(target.length + 1), tables.rows.get(target) ?? []]
  if (column && rows.length > 0 && !fieldsOf(rows).includes(column))
    refuse(
      `keys names "${name}", and no row of ${target} has that field. ${didYouMean(column, fieldsOf(rows))}`,
    )
  return { target, column, rows }
}

/** The links that `keys` states. One that leads to no row would make others' rows look like nobody's, so it is refused. */
export function givenLinks(given: GivenKeys, tables: Tables): Link[] {
  return Object.entries(given).flatMap(([name, to]): Link | [] => {
    const { target, column, rows } = split(name, tables)
    if (!column) refuse(`keys names "${name}" with no column. Write it as "${name}.<column>".`)
    if (!to) return []
    const parent = split(to, tables)
    const values = new Set(valuesIn(rows, column).map(String))
    const candidates = parent.column
      ? [parent.column]
      : unique([tables.idOf(parent.target) ?? [], fieldsOf(parent.rows)].flat())
    const isKey = (key: string) =>
      values.size === 0 || valuesIn(parent.rows, key).some((value) => values.has(String(value)))
    const key =
      candidates.find(isKey) ??
      (values.size === 0
        ? 'id'
        : refuse(
            `keys says that ${name} points at ${to}, which holds none of its values. Name the target that it points at, or add the rows that it names.`,
          ))
    return { target, columns: [column], parent: parent.target, parentColumns: [key] }
  })
}
