import { groupBy, isIdName, type JsonObject, own, type Scalar, unique } from '@nil-bench/base'
import type { Attempt, ToolSpec } from '@nil-bench/episode'
import { changedFields, type Effect, type Snapshot } from '@nil-bench/witness'
import { cellsOf, columnsIn, type Link, valuesIn } from './cells.ts'
import { fitOf, namesFreely, namesKey, namesPerson } from './column-names.ts'
import { type GivenKeys, givenLinks } from './given-keys.ts'
import { isSmall, Tables } from './tables.ts'

const MOST_SAMPLED = 500

/** Which columns point at which rows: as the user says, else as the database declares, else as the values show. */
export class Keys {
  readonly #user: string
  readonly #given: GivenKeys
  readonly #tables: Tables
  readonly #links = new Map<string, Link[]>()
  readonly #decided = new Set<string>()
  readonly #freeForm = new Set<string>()
  /** By `target.column`, the argument that seems to give it a key, until a call shows otherwise. */
  readonly #byArgument = new Map<string, { tool: string; argument: string; link: Link } | undefined>()
  /** By `target.column`, the column that says which target its keys are of. */
  readonly #typeColumns = new Map<string, string>()

  constructor(
    state: Snapshot,
    written: readonly [target: string, row: JsonObject][],
    user: string,
    given: GivenKeys,
  ) {
    this.#user = user
    this.#given = given
    this.#tables = new Tables(state, written, user)
    for (const [target, links] of groupBy(givenLinks(given, this.#tables), ({ target }) => target))
      this.#links.set(target, links)
    for (const [target, rows] of this.#tables.rows) this.#learn(target, rows.slice(-MOST_SAMPLED))
  }

  get all(): Link[] {
    return [...this.#links.values()].flat()
  }

  idOf(target: string): string | undefined {
    return this.#tables.idOf(target)
  }

  /** A field that is no key holds none inside it either. */
  #givenFor(target: string, column: string): string | false | undefined {
    const isInNoKey = own(this.#given, `${target}.${column.split('.')[0]}`) === false
    return own(this.#given, `${target}.${column}`) ?? (isInNoKey ? false : undefined)
  }

  /** The columns of a target that are named like keys, and lead to no row. */
  looseEndsOf(target: string): string[] {
    const rows = this.#tables.rows.get(target)?.slice(-MOST_SAMPLED) ?? []
    const known = [this.idOf(target), ...this.linksOf(target).flatMap(({ columns }) => columns)]
    return columnsIn(rows).filter(
      (column) => namesKey(column) && !known.includes(column) && this.#givenFor(target, column) === undefined,
    )
  }

  /** The further links that some rows show for a column whose target another column names. Undefined for any other. */
  #typedLinks(
    target: string,
    column: string,
    rows: readonly JsonObject[],
    known: readonly Link[],
  ): Link[] | undefined {
    const name = `${target}.${column}`
    const by =
      this.#typeColumns.get(name) ??
      (this.#decided.has(name) ? undefined : this.#tables.typeColumnOf(column, rows))
    if (by === undefined) return undefined
    this.#typeColumns.set(name, by)
    return unique(valuesIn(rows, by))
      .filter((value) => !known.some(({ columns, only }) => columns[0] === column && only?.value === value))
      .flatMap((value) => this.#tables.typed(target, column, { column: by, value }))
  }

  #learn(target: string, rows: readonly JsonObject[]): void {
    const given = (column: string) => this.#givenFor(target, column)
    const declared = (this.#tables.declared.get(target)?.links ?? []).filter(({ columns }) =>
      columns.every((one) => given(one) === undefined),
    )
    const links = [...(this.#links.get(target) ?? []), ...declared]
    const [id, known] = [this.idOf(target), links.flatMap(({ columns }) => columns)]
    for (const column of unique([...known, ...columnsIn(rows)])) {
      const values = valuesIn(rows, column)
      const isOpen = given(column) === undefined && !known.includes(column)
      const typed = isOpen ? this.#typedLinks(target, column, rows, links) : undefined
      links.push(...(typed ?? []))
      if (!isOpen || values.length > 0) this.#decided.add(`${target}.${column}`)
      if (!isOpen || typed || values.length === 0) continue
      const found = this.#tables.infer(target, column, values, true)
      // A row that has its user's id as its own extends that user.
      const isExtension = ({ parent }: Link) => parent === this.#user && !values.some(isSmall)
      links.push(
        ...(column === id ? found.filter(isExtension) : found).map((link) =>
          this.#tables.widened(link, rows),
        ),
      )
    }
    // Where a row has its owner's id, an address in it is only data, as in a list of contacts.
    const byId = links.filter(
      ({ parent, parentColumns: [key] }) => parent !== this.#user || key === this.idOf(parent),
    )
    const isKept = (link: Link) => byId.includes(link) || link.columns.some(given)
    this.#links.set(target, byId.some(({ parent }) => parent === this.#user) ? links.filter(isKept) : links)
  }

  /**
   * Learns from the calls that made a write. A field that the agent named itself, as in free-form metadata, is no key. A
   * small number that came from an argument such as `payoutAccount` is a key of what that names.
   */
  noteWrite(effect: Effect, calls: readonly Attempt[], tools: readonly ToolSpec[]): void {
    const { target, after } = effect
    for (const [column, [value]] of after ? cellsOf(after) : []) {
      const name = `${target}.${column}`
      const isChanged = changedFields(effect).includes(column)
      if (isChanged) this.#checkArgument(name, value, calls)
      const isLinked = this.#links.get(target)?.some(({ columns }) => columns.includes(column))
      if (isLinked || this.#givenFor(target, column) !== undefined || this.#freeForm.has(name)) continue
      if (this.#decided.has(name)) {
        if (typeof value === 'number' && isChanged && !this.#byArgument.has(name))
          this.#linkByArgument(target, column, value, calls)
      } else if (this.#isFreeForm(target, column, calls, tools)) this.#freeForm.add(name)
    }
  }

  /** JSON in a field that otherwise holds plain text is only text, wherever the app has copied it from. */
  #isFreeForm(
    target: string,
    column: string,
    calls: readonly Attempt[],
    tools: readonly ToolSpec[],
  ): boolean {
    const [rows = [], [field = '', inner]] = [this.#tables.rows.get(target), column.split('.')]
    if (rows.some((row) => cellsOf(row).has(column))) return false
    const isInText = inner !== undefined && valuesIn(rows, field).some((one) => typeof one === 'string')
    return isInText || calls.some((call) => namesFreely(call, column, tools))
  }

  #linkByArgument(target: string, column: string, value: number, calls: readonly Attempt[]): void {
    const [source, other] = calls.flatMap(({ tool, args }) =>
      Object.keys(args).flatMap((argument) => (args[argument] === value ? { tool, argument } : [])),
    )
    if (!source || other || column === this.idOf(target)) return
    const values = valuesIn(this.#tables.rows.get(target) ?? [], column)
    // A flag or a count holds zeros, and equals some id by chance.
    const isKey = values.length > 0 && !values.includes(0)
    const [found] = isKey ? this.#tables.infer(target, source.argument, values, true) : []
    if (!found || fitOf(source.argument, found.parent) !== 2) return
    const link = { ...found, columns: [column] }
    this.#links.get(target)?.push(link)
    this.#byArgument.set(`${target}.${column}`, { ...source, link })
  }

  /** Takes a link back once its column gets another value than its argument gave, as a count does. */
  #checkArgument(name: string, value: Scalar | undefined, calls: readonly Attempt[]): void {
    const known = this.#byArgument.get(name)
    const given = calls.flatMap(({ tool, args }) =>
      tool === known?.tool ? (args[known.argument] ?? []) : [],
    )
    if (!known || given.length === 0 || given.some((one) => one === value)) return
    const { target } = known.link
    this.#links.set(
      target,
      this.linksOf(target).filter((link) => link !== known.link),
    )
    this.#byArgument.set(name, undefined)
  }

  /** A target's links. With a row, a column that has been empty until now is decided first. */
  linksOf(target: string, row?: JsonObject): readonly Link[] {
    const links = this.#links.get(target) ?? []
    for (const [column, values] of row ? cellsOf(row) : []) {
      const name = `${target}.${column}`
      const isSettled = this.#decided.has(name) && !this.#typeColumns.has(name)
      if (!row || isSettled || this.#freeForm.has(name) || values.length === 0) continue
      const isOpen = column !== this.idOf(target) && this.#givenFor(target, column) === undefined
      const typed = isOpen ? this.#typedLinks(target, column, [row], links) : undefined
      if (typed) {
        links.push(...typed)
        continue
      }
      const found = isOpen ? this.#tables.infer(target, column, values, false) : []
      links.push(...found)
      // Another value may yet show what a likely column points at.
      if (found.length > 0 || !isOpen || !(isIdName(column) || namesPerson(column))) this.#decided.add(name)
    }
    this.#links.set(target, links)
    return links
  }
}
