import { isIdName, type JsonObject, lazy, own, type Scalar, unique, wordsOf } from '@nil-bench/base'
import type { Attempt, ToolSpec } from '@nil-bench/episode'
import {
  changedFields,
  declaredKeys,
  type Effect,
  type Link,
  type Snapshot,
  storedTargets,
} from '@nil-bench/witness'
import { cellsOf, keysIn, valuesIn } from './cells.ts'
import { fitOf, isNamedAfter, namesFreely, namesKey, namesPerson, stemOf } from './column-names.ts'

/** A column is a key if this share of its values are keys, as a few may dangle. */
const MOST = 0.8
const MOST_SAMPLED = 500

const isSmall = (value: Scalar) => /^\d{1,7}$/.test(String(value))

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

/** By `target.column`, the target that it points at, or false for a column that is no key. */
export type GivenKeys = Record<string, string | false>

/** Which columns point at which rows: as the user says, else as the database declares, else as the values show. */
export class Keys {
  readonly #user: string
  readonly #given: GivenKeys
  readonly #declared: ReturnType<typeof declaredKeys>
  /** By target, stored rows and those that the tasks wrote. The search's own rows prove nothing. */
  readonly #rows = new Map<string, JsonObject[]>()
  readonly #links = new Map<string, Link[]>()
  readonly #decided = new Set<string>()
  readonly #freeForm = new Set<string>()
  readonly #values = new Map<string, () => Set<string>>()

  constructor(
    state: Snapshot,
    written: readonly [target: string, row: JsonObject][],
    user: string,
    given: GivenKeys,
  ) {
    this.#user = user
    this.#given = given
    this.#declared = declaredKeys(state)
    for (const [target, records] of storedTargets(state)) this.#rows.set(target, [...records.values()])
    for (const [target, row] of written) this.#rows.get(target)?.push(row)
    for (const [target, rows] of this.#rows) this.#learn(target, rows.slice(-MOST_SAMPLED))
  }

  get all(): Link[] {
    return [...this.#links.values()].flat()
  }

  /** The column that names a row. In a table of versions, several rows share it. */
  idOf(target: string): string | undefined {
    const [row] = this.#rows.get(target) ?? []
    const { primaryKey = [], links = [] } = this.#declared.get(target) ?? {}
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
    return [...this.#rows.keys()].some((other) => other !== target && fitOf(column, other) === 2)
  }

  #holds(target: string, column: string): Set<string> {
    const key = `${target}\0${column}`
    const values =
      this.#values.get(key) ?? lazy(() => new Set(valuesIn(this.#rows.get(target) ?? [], column).map(String)))
    this.#values.set(key, values)
    return values()
  }

  /** Each column that others could point at: a row's id, and a name for a user, such as an address. */
  readonly #parents = lazy(() =>
    [...this.#rows].flatMap(([parent, rows]) => {
      const id = this.idOf(parent)
      const isUnique = (column: string) =>
        column !== id &&
        rows.length > 0 &&
        rows.every((row) => typeof row[column] === 'string' && !isSmall(String(row[column]))) &&
        this.#holds(parent, column).size === unique(rows.map((row) => row[id ?? column])).length
      const others = Object.keys(rows[0] ?? {}).filter(isUnique)
      return [...(id ? [id] : []), ...others].map((column) => ({ parent, column, isId: column === id }))
    }),
  )

  /** The parents that some values of a column point at. `isTrusted` is false for values that the search chose. */
  #infer(target: string, column: string, values: readonly Scalar[], isTrusted: boolean): Link[] {
    const isList = this.#rows.get(target)?.some((row) => Array.isArray(row[column]))
    // A plural such as `messages` is a count, unless it holds a list.
    const isCount = /[^s]s$/.test(column) && !namesKey(column) && !isList
    const candidates = this.#parents().flatMap(({ parent, column: key, isId }): Candidate | [] => {
      const isUser = parent === this.#user
      if (!(isId || isUser || isNamedAfter(column, parent, key)) || (parent === target && key === column))
        return []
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
  #widened(link: Link, rows: readonly JsonObject[]): Link {
    const { parent, columns, parentColumns } = link
    const parents = this.#rows.get(parent) ?? []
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

  #learn(target: string, rows: readonly JsonObject[]): void {
    const given = (column: string) => own(this.#given, `${target}.${column}`)
    const stated = Object.entries(this.#given).flatMap(([name, parent]): Link | [] =>
      parent && name.startsWith(`${target}.`)
        ? {
            target,
            columns: [name.slice(target.length + 1)],
            parent,
            parentColumns: [this.idOf(parent) ?? 'id'],
          }
        : [],
    )
    const declared = (this.#declared.get(target)?.links ?? []).filter(({ columns }) =>
      columns.every((one) => given(one) === undefined),
    )
    const links = [...stated, ...declared]
    const [id, known] = [this.idOf(target), links.flatMap(({ columns }) => columns)]
    for (const column of unique([...known, ...rows.flatMap((row) => [...cellsOf(row).keys()])])) {
      const values = valuesIn(rows, column)
      const isOpen = given(column) === undefined && !known.includes(column)
      if (!isOpen || values.length > 0) this.#decided.add(`${target}.${column}`)
      if (!isOpen || values.length === 0) continue
      const found = this.#infer(target, column, values, true)
      // A row that has its user's id as its own extends that user.
      const isExtension = ({ parent }: Link) => parent === this.#user && !values.some(isSmall)
      links.push(
        ...(column === id ? found.filter(isExtension) : found).map((link) => this.#widened(link, rows)),
      )
    }
    // Where a row has its owner's id, an address in it is only data, as in a list of contacts.
    const byId = links.filter(
      ({ parent, parentColumns: [key] }) => parent !== this.#user || key === this.idOf(parent),
    )
    this.#links.set(target, byId.some(({ parent }) => parent === this.#user) ? byId : links)
  }

  /**
   * Learns from the calls that made a write. A field that the agent named itself, as in free-form metadata, is no key. A
   * small number that came from an argument such as `payoutAccount` is a key of what that names.
   */
  noteWrite(effect: Effect, calls: readonly Attempt[], tools: readonly ToolSpec[]): void {
    const { target, after } = effect
    for (const [column, [value]] of after ? cellsOf(after) : []) {
      const name = `${target}.${column}`
      const isLinked = this.#links.get(target)?.some(({ columns }) => columns.includes(column))
      if (isLinked || own(this.#given, name) !== undefined || this.#freeForm.has(name)) continue
      if (this.#decided.has(name)) {
        if (typeof value === 'number' && changedFields(effect).includes(column))
          this.#linkByArgument(target, column, value, calls)
      } else if (
        calls.some((call) => namesFreely(call, column, tools)) &&
        !this.#rows.get(target)?.some((row) => cellsOf(row).has(column))
      )
        this.#freeForm.add(name)
    }
  }

  #linkByArgument(target: string, column: string, value: number, calls: readonly Attempt[]): void {
    const [source, other] = calls.flatMap(({ args }) =>
      Object.keys(args).filter((key) => args[key] === value),
    )
    if (source === undefined || other !== undefined || column === this.idOf(target)) return
    const values = valuesIn(this.#rows.get(target) ?? [], column)
    const [link] = values.length > 0 ? this.#infer(target, source, values, true) : []
    if (link && fitOf(source, link.parent) === 2)
      this.#links.get(target)?.push({ ...link, columns: [column] })
  }

  /** A target's links. With a row, a column that has been empty until now is decided first. */
  linksOf(target: string, row?: JsonObject): readonly Link[] {
    const links = this.#links.get(target) ?? []
    for (const [column, values] of row ? cellsOf(row) : []) {
      const name = `${target}.${column}`
      if (this.#decided.has(name) || this.#freeForm.has(name) || values.length === 0) continue
      const isOpen = column !== this.idOf(target) && own(this.#given, name) === undefined
      const found = isOpen ? this.#infer(target, column, values, false) : []
      links.push(...found)
      // Another value may yet show what a likely column points at.
      if (found.length > 0 || !isOpen || !(isIdName(column) || namesPerson(column))) this.#decided.add(name)
    }
    this.#links.set(target, links)
    return links
  }
}
