import { type Json, type JsonObject, unique, wordsOf } from '@nil-bench/base'
import { examplesIn } from './values/languages.ts'
import { kindsOf, type Slot, takesId } from './values/slot.ts'
import {
  isHandleName,
  type Kind,
  kindOf,
  type Scalar,
  seriesOf,
  tokensIn,
  visitScalars,
} from './values/words.ts'

const MOST_ROWS = 30
const MOST_VALUES = 40
const MOST_COLUMNS = 1500
const LONGEST_VALUE = 200

/** The values that one field of a table, a reply or a call has had. */
interface Column {
  owner: string
  field: string
  values: Set<Scalar>
  isStored: boolean
}

export type State = Iterable<readonly [target: string, records: ReadonlyMap<string, JsonObject>]>

const shareWord = (a: string, b: string) =>
  wordsOf(a).some((word) => word !== 'id' && wordsOf(b).includes(word))

/** Whether an argument's name suggests a field: `order` or `orderId` for orders.id, and `id` in `cancelOrder` too. */
export function isNamedFor(slot: Slot, { owner, field }: { owner: string; field: string }): boolean {
  if (field !== 'id') return slot.name === field || shareWord(slot.name, field)
  return (
    shareWord(slot.name, owner) || (wordsOf(slot.name).every(isHandleName) && shareWord(slot.tool, owner))
  )
}

/** All the values that the search has met: in the state, tasks, descriptions, replies and the user's source. */
export class Dictionary {
  /** Some records of each target. */
  readonly rows = new Map<string, JsonObject[]>()
  readonly constants: Scalar[]
  readonly #columns = new Map<string, Column>()
  readonly #byKind = new Map<Kind, Set<string>>()
  readonly #descriptions = new Map<string, string>()

  constructor(constants: readonly Scalar[] = []) {
    this.constants = unique(constants)
  }

  #put(owner: string, field: string, value: Scalar, isStored: boolean): void {
    const key = `${owner}.${field}`
    if (
      value === '' ||
      String(value).length > LONGEST_VALUE ||
      (this.#columns.size >= MOST_COLUMNS && !this.#columns.has(key))
    )
      return
    const column = this.#columns.get(key) ?? { owner, field, values: new Set<Scalar>(), isStored }
    if (column.values.size >= MOST_VALUES) return
    this.#columns.set(key, column)
    column.values.add(value)
    const kind = kindOf(value)
    if (typeof value === 'string')
      this.#byKind.set(kind, (this.#byKind.get(kind) ?? new Set<string>()).add(value))
  }

  add(owner: string, value: Json | undefined, isStored = false): void {
    visitScalars(value, '', (scalar, field) => {
      const isProse = typeof scalar === 'string' && /\s/.test(scalar)
      if (field || !isProse) this.#put(owner, field, scalar, isStored)
      if (isProse) for (const token of tokensIn(scalar)) this.#put(owner, '', token, false)
    })
  }

  /** Of a large table, takes the records that `named` values lead to, and others from all over it. */
  addState(state: State, named: ReadonlySet<unknown>): void {
    for (const [target, records] of state) {
      const all = [...records.values()]
      const stride = Math.ceil(all.length / MOST_ROWS)
      const related =
        stride > 1 ? all.filter((row) => Object.values(row).some((value) => named.has(value))) : []
      const rows = unique([...related.slice(0, MOST_ROWS / 3), ...all.filter((_, i) => i % stride === 0)])
      this.rows.set(target, rows)
      for (const row of rows) this.add(target, row, true)
    }
  }

  describe(tool: string, description: string): void {
    this.#descriptions.set(tool, description)
    this.add(tool, description)
  }

  /** What an argument's description, and then its tool's, gives as examples. */
  examplesFor({ tool, schema }: Slot): string[] {
    const stated = [schema.default, schema.examples].flat().filter((one) => typeof one === 'string')
    return unique([
      ...stated,
      ...[schema.description, this.#descriptions.get(tool)].flatMap((text) => examplesIn(String(text ?? ''))),
    ])
  }

  ofKind(kind: Kind): string[] {
    return [...(this.#byKind.get(kind) ?? [])].slice(0, 2 * MOST_VALUES)
  }

  /** The targets that have a record with this id. */
  targetsOf(id: Scalar): string[] {
    return [...this.rows.keys()].filter((target) => this.#columns.get(`${target}.id`)?.values.has(id))
  }

  /** The stored fields of each target, those of the target that a name points to first. */
  fieldsNear(...names: string[]): { target: string; field: string; values: Json[] }[] {
    const isNear = (target: string) => Number(names.some((name) => shareWord(name, target)))
    return [...this.rows]
      .sort(([a], [b]) => isNear(b) - isNear(a))
      .flatMap(([target, rows]) =>
        unique(rows.flatMap(Object.keys)).map((field) => ({
          target,
          field,
          values: unique(rows.map((row) => row[field] ?? null)),
        })),
      )
  }

  /**
   * Known values that could go in an argument, in groups, the likeliest first: those beside its present value, those
   * of a field with its name, those of its kind, and the rest.
   */
  valuesFor(
    slot: Slot,
    current: Json | undefined,
    isNumber: boolean,
  ): [Scalar[], Scalar[], Scalar[], Scalar[]] {
    const groups: [Scalar[], Scalar[], Scalar[], Scalar[]] = [[], [], [], []]
    const kinds: string[] = kindsOf(slot, current).filter((kind) => kind !== 'word' && kind !== 'text')
    const series = typeof current === 'string' ? seriesOf(current) : undefined
    const isId = takesId(slot)
    for (const column of [...this.#columns.values()].sort(
      (a, b) => Number(b.isStored) - Number(a.isStored),
    )) {
      const isNamed = isNamedFor(slot, column)
      // Small numbers coincide.
      const holdsIt = column.values.has(current as Scalar) && (!isNumber || isNamed)
      for (const value of column.values) {
        if (value === current || (typeof value === 'number') !== isNumber) continue
        const isAlike = isNumber
          ? isId === isHandleName(column.field) && (isId || !column.isStored)
          : kinds.includes(kindOf(value)) || (series !== undefined && seriesOf(value) === series)
        groups[holdsIt ? 0 : isNamed ? 1 : isAlike ? 2 : 3].push(value)
      }
    }
    const seen = new Set<Scalar>()
    return groups.map((group) =>
      group.filter((value) => !seen.has(value) && seen.add(value)),
    ) as typeof groups
  }
}
