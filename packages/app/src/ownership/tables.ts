import { isIdName, type JsonObject, lazy, type Scalar, unique, wordsOf } from '@nil-bench/base'
import { declaredKeys, type Snapshot, storedTargets } from '@nil-bench/witness'
import { columnsIn, keysIn, type Link, valuesIn } from './cells.ts'
import {
  fitOf,
  isNamedAfter,
  namesKey,
  namesPerson,
  namesRow,
  namesTargetOf,
  stemOf,
  targetNamedBy,
} from './column-names.ts'

/** A column is a key if this share of its values are keys, as a few may dangle. */
const MOST = 0.8

export const isSmall = (value: Scalar) => /^\d{1,7}$/.test(String(value))

interface Candidate {
  link: Link
  /** Whether it points at the parent's id, and not at a name such as an address. */
  isId: boolean
  fit: number
  /** The column's values that the parent has. */
  held: Scalar[]
}

/** Large or random values speak for themselves. For small ones, and ones that the search chose, the name decides. */
function likeliest(
  column: string,
  values: readonly Scalar[],
  candidates: Candidate[],
  isTrusted: boolean,
): Candidate[] {
  const ranked = candidates.toSorted((a, b) => b.fit - a.fit || b.held.length - a.held.length)
  const isEnough = (held: readonly Scalar[]) => held.length >= MOST * values.length
  const areSmall = values.some(isSmall)
  const byValue = ranked.find(({ held }) => isEnough(held))
  if (areSmall || !isTrusted) {
    const byName = ranked.find(
      ({ fit, isId, held }) => (fit > 0 && isEnough(held)) || (fit >= 1 && isId && namesKey(column)),
    )
    const best = byName ?? (namesKey(column) && !areSmall ? byValue : undefined)
    return best ? [best] : []
  }
  if (byValue) return [byValue]
  // One column may point into several targets.
  const several = ranked.filter(({ isId, held }) => isId && held.length > 0)
  const found = new Set(several.flatMap(({ held }) => held))
  return isEnough(values.filter((value) => found.has(value))) ? several : []
}

/** The rows that are evidence, and what their values and names show a column to point at. */
export class Tables {
  readonly declared: ReturnType<typeof declaredKeys>
  /** By target, stored rows and those that the tasks wrote. The search's own rows prove nothing. */
  readonly rows = new Map<string, JsonObject[]>()
  readonly #user: string
  readonly #values = new Map<string, () => Set<string>>()

  constructor(state: Snapshot, written: readonly [target: string, row: JsonObject][], user: string) {
    this.#user = user
    this.declared = declaredKeys(state)
    for (const [target, records] of storedTargets(state)) this.rows.set(target, [...records.values()])
    for (const [target, row] of written) this.rows.get(target)?.push(row)
  }

  /** The column that names a row. In a table of versions, several rows share it. */
  idOf(target: string): string | undefined {
    const [row] = this.rows.get(target) ?? []
    const { primaryKey = [], links = [] } = this.declared.get(target) ?? {}
    if (primaryKey.length === 1) return primaryKey[0]
    const columns = unique([...primaryKey, ...Object.keys(row ?? { id: 0 })])
    const isOwn = (column: string) =>
      isIdName(column) &&
      !links.some((link) => link.columns.includes(column)) &&
      wordsOf(target).some((word) => word.startsWith(stemOf(column)[0] ?? ''))
    return (
      columns.find((column) => isIdName(column) && stemOf(column).length === 0) ??
      columns.find((column) => isOwn(column) && !this.#isOfAnother(column, target))
    )
  }

  #isOfAnother(column: string, target: string): boolean {
    return [...this.rows.keys()].some((other) => other !== target && fitOf(column, other) === 2)
  }

  #holds(target: string, column: string): Set<string> {
    const key = `${target}\0${column}`
    const values =
      this.#values.get(key) ?? lazy(() => new Set(valuesIn(this.rows.get(target) ?? [], column).map(String)))
    this.#values.set(key, values)
    return values()
  }

  /** Each column that others could point at: a row's id, and any other that tells its rows apart. */
  readonly #parents = lazy(() =>
    [...this.rows].flatMap(([parent, rows]) => {
      const id = this.idOf(parent)
      const isUnique = (column: string) =>
        column !== id &&
        rows.length > 0 &&
        rows.every((row) => typeof row[column] === 'string' && !isSmall(String(row[column]))) &&
        this.#holds(parent, column).size === unique(rows.map((row) => row[id ?? column])).length
      const others = Object.keys(rows[0] ?? {}).filter(isUnique)
      const name = id ?? others.find(namesRow)
      return [...(id ? [id] : []), ...others].map((column) => ({ parent, column, isId: column === name }))
    }),
  )

  /** The parents that some values of a column point at. `isTrusted` is false for values that the search chose. */
  infer(target: string, column: string, values: readonly Scalar[], isTrusted: boolean): Link[] {
    const isList = this.rows.get(target)?.some((row) => Array.isArray(row[column]))
    // A plural such as `messages` is a count, unless it holds a list.
    const isCount = /[^s]s$/.test(column) && !namesKey(column) && !isList
    const candidates = this.#parents().flatMap(({ parent, column: key, isId }): Candidate | [] => {
      const isUser = parent === this.#user
      // Two or three users differ in most columns, such as their plan, and few of those are names for them.
      const isTheirName = isUser && (namesRow(key) || namesPerson(column))
      const isNamed = isNamedAfter(column, parent, key) || (parent !== target && fitOf(column, parent) === 2)
      if (!(isId || isTheirName || isNamed) || (parent === target && key === column)) return []
      const isSelf = parent === target && stemOf(column).at(-1) === 'parent'
      const fit = Math.max(fitOf(column, parent), isSelf ? 2 : 0, isUser && namesPerson(column) ? 0.5 : 0)
      return {
        link: { target, columns: [column], parent, parentColumns: [key] },
        isId,
        fit: isCount ? 0 : fit,
        held: values.filter((value) => this.#holds(parent, key).has(String(value))),
      }
    })
    return likeliest(column, values, candidates, isTrusted).map(({ link }) => link)
  }

  /** Where one column does not tell a parent's rows apart, the further columns that both tables have and that do. */
  widened(link: Link, rows: readonly JsonObject[]): Link {
    const { parent, columns, parentColumns } = link
    const parents = this.rows.get(parent) ?? []
    const keysOf = (key: readonly string[]) => new Set(parents.flatMap((row) => keysIn(row, key)))
    const distinct = keysOf(parentColumns).size
    if (distinct === parents.length) return link
    const present = Object.keys(rows[0] ?? {}).filter((column) => column !== this.idOf(link.target))
    for (const key of Object.keys(parents[0] ?? {}).filter((one) => !parentColumns.includes(one))) {
      const column = present.find((one) => one === key || isNamedAfter(one, parent, key))
      if (!column) continue
      const wider = { ...link, columns: [...columns, column], parentColumns: [...parentColumns, key] }
      const known = keysOf(wider.parentColumns)
      const used = rows.flatMap((row) => keysIn(row, wider.columns))
      if (known.size > distinct && used.every((one) => known.has(one))) return wider
    }
    return link
  }

  /** The column that says which target a key is of, if some rows have one. */
  typeColumnOf(column: string, rows: readonly JsonObject[]): string | undefined {
    const targets = [...this.rows.keys()]
    if (targets.some((target) => fitOf(column, target) === 2)) return undefined
    return columnsIn(rows).find(
      (other) =>
        namesTargetOf(other, column) && valuesIn(rows, other).some((value) => targetNamedBy(value, targets)),
    )
  }

  /** The link of the rows whose type column has a value. */
  typed(target: string, column: string, only: NonNullable<Link['only']>): Link[] {
    const parent = targetNamedBy(only.value, [...this.rows.keys()])
    const key = this.#parents().find((one) => one.parent === parent && one.isId)?.column
    return parent && key ? [{ target, columns: [column], parent, parentColumns: [key], only }] : []
  }
}
