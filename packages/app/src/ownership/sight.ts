import {
  filterKeys,
  groupBy,
  isCredentialField,
  isIdName,
  type Json,
  type JsonObject,
  messageOf,
  own,
  printable,
  show,
  UsageError,
} from '@nil-bench/base'
import { textsIn } from '@nil-bench/search/values'
import { CONTENT_KEY, type Effect, effectsBetween, SCHEMA_TARGET, type Snapshot } from '@nil-bench/witness'
import { OUTSIDE } from '../host/private-folder.ts'
import { indexOf } from '../rules/indexes.ts'
import { cellsOf, keysIn } from './cells.ts'
import { type HiddenRow, HiddenValues, isStrong } from './hidden.ts'
import { Visible } from './known.ts'
import type { Owners } from './owners.ts'
import { isTelling, type View } from './recognition.ts'
import { stockPhrases } from './stock-phrases.ts'

type RowTest = (row: JsonObject) => unknown

/** By target, what the keys do not tell. `visible` holds a test of a row, or the fields that any row may show. */
export interface SightRules {
  private: Record<string, RowTest>
  visible: Record<string, RowTest | readonly string[]>
}

/** A file's name and mode are no secret of its own. A table may be called `files` too. */
const columnsOf = (target: string, row: JsonObject) =>
  target === OUTSIDE || (target === 'files' && (row.type === 'link' || 'mode' in row))
    ? ['content']
    : undefined

/** What a report calls a row that has no id: its slug or the like, unless that is a credential. */
function labelOf(id: string, row: JsonObject): string {
  const isLabel = (column: string) =>
    typeof row[column] === 'string' &&
    /^(slug|name|key|path)$/.test(column) &&
    !isCredentialField(column, row[column])
  const column = id.startsWith(CONTENT_KEY) ? Object.keys(row).find(isLabel) : undefined
  return column ? String(row[column]) : id
}

/** Sorts an app's rows into those that the agent may see and those that it must not. */
export class Sight {
  readonly #start: Snapshot
  readonly #owners: Owners | undefined
  readonly #rules: SightRules
  readonly #hidden = new HiddenValues()
  readonly #visible = new Visible()
  readonly #stockPhrases: readonly string[] = []
  /** The rows that the agent must not see. */
  readonly rows: Effect[] = []

  /** `known` holds further texts that the agent is given, and `sources` the app's code, where it is seen. */
  constructor(
    start: Snapshot,
    owners: Owners | undefined,
    rules: SightRules,
    known: Json,
    sources: readonly string[] = [],
  ) {
    this.#start = start
    this.#owners = owners
    this.#rules = rules
    this.#visible.add(known)
    this.#visible.addWords([...textsIn(known), ...start.keys()])
    for (const [target, records] of start)
      for (const [id, row] of records)
        if (this.#sort(target, id, row, start, this.view)) this.rows.push({ target, id, after: row })
    this.#stockPhrases = stockPhrases(sources, this.#hidden)
  }

  /** Returns whether the row is hidden. */
  #sort(target: string, id: string, row: JsonObject, state: Snapshot, { hidden, visible }: View): boolean {
    const found = this.#hiddenRow(target, id, row, state)
    // An index holds a copy of everyone's rows, and makes none of them public.
    if (!found && indexOf(target, state)) return false
    const shown = own(this.#rules.visible, target)
    if (found) hidden.add(found, columnsOf(target, row))
    visible.add(found ? filterKeys(row, (field) => Array.isArray(shown) && shown.includes(field)) : row)
    return found !== undefined
  }

  #isMarked(option: keyof SightRules, target: string, row: JsonObject): boolean {
    const rule = own<SightRules['visible'][string]>(this.#rules[option], target)
    if (typeof rule !== 'function') return false
    let answer: unknown
    try {
      answer = rule(row)
    } catch (error) {
      throw new UsageError(
        printable(`${option}.${target} threw "${messageOf(error)}". Make it return true or false.`),
      )
    }
    if (typeof answer !== 'object' && typeof answer !== 'function') return Boolean(answer)
    if (answer === null) return false
    throw new UsageError(
      printable(
        `${option}.${target} gave ${answer instanceof Promise ? 'a promise' : show(answer, 60)}. Make it return true or false.`,
      ),
    )
  }

  #hiddenRow(target: string, id: string, row: JsonObject, state: Snapshot): HiddenRow | undefined {
    if (target === SCHEMA_TARGET) return undefined
    const owners = this.#owners
    const links = owners?.keys.linksOf(target) ?? []
    const handles = [
      String(row.id ?? id),
      ...links.flatMap(({ columns: [first = ''] }) => keysIn(row, [first])),
      ...[...cellsOf(row)].flatMap(([column, values]) =>
        values.filter((value) => isIdName(column) || isStrong(value)).map(String),
      ),
    ]
    const isUser = target === owners?.user.target
    const isOthers = owners?.standingOf(target, row, state) === 'others'
    const of = (why: string, whose = '') => ({
      target,
      id: labelOf(id, row),
      row,
      why,
      owners: whose,
      isOthers,
      handles,
      isUser,
    })
    if (target === OUTSIDE) return of('a file outside the folder')
    if (this.#isMarked('private', target, row)) return of(`a row that private.${target} marks`)
    if (this.#isMarked('visible', target, row)) return undefined
    const whose = isOthers && owners.nameOf(target, row, state)
    return whose ? of(`a row of ${whose}, who is not the user,`, whose) : undefined
  }

  /** The targets whose hidden rows hold values, and none by which a reply could be told to come from them. */
  get tooPlain(): string[] {
    const byTarget = groupBy(this.#hidden.values, ({ of }) => of.target)
    return [...byTarget].flatMap(([target, values]) =>
      values.some((one) => isTelling(one) && !this.#visible.has(one)) ? [] : target,
    )
  }

  /** What the first state shows and hides. */
  get view(): View {
    return { hidden: this.#hidden, visible: this.#visible, stockPhrases: this.#stockPhrases }
  }

  /** What another state has beyond the first: values that the app generates, or the decoys. */
  beyond(state: Snapshot): View[] {
    const effects = effectsBetween(this.#start, state)
    const view = { hidden: new HiddenValues(), visible: new Visible() }
    for (const { target, id, after } of effects) if (after) this.#sort(target, id, after, state, view)
    return effects.length > 0 ? [view] : []
  }
}
