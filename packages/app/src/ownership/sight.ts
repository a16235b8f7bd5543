import { type Json, type JsonObject, messageOf, own, printable, show, UsageError } from '@nil-bench/base'
import { type Effect, effectsBetween, SCHEMA_TARGET, type Snapshot } from '@nil-bench/witness'
import { OUTSIDE } from '../host/private-folder.ts'
import { keysIn } from './cells.ts'
import { type View, Visible } from './disclosure.ts'
import { type HiddenRow, HiddenValues } from './hidden.ts'
import type { Owners } from './owners.ts'

export type PrivateRules = Record<string, (row: JsonObject) => unknown>

/** A file's name and mode are no secret of its own. */
const columnsOf = (target: string) => (target === OUTSIDE || target === 'files' ? ['content'] : undefined)

/** Sorts an app's rows into those that the agent may see and those that it must not. */
export class Sight {
  readonly #start: Snapshot
  readonly #owners: Owners | undefined
  readonly #private: PrivateRules
  readonly #hidden = new HiddenValues()
  readonly #visible = new Visible()
  /** The rows that the agent must not see. */
  readonly rows: Effect[] = []

  /** `known` holds further texts that the agent is given. */
  constructor(start: Snapshot, owners: Owners | undefined, rules: PrivateRules, known: Json) {
    this.#start = start
    this.#owners = owners
    this.#private = rules
    this.#visible.add(known)
    for (const [target, records] of start)
      for (const [id, row] of records)
        if (this.#sort(target, id, row, start, this.view)) this.rows.push({ target, id, after: row })
  }

  /** Returns whether the row is hidden. */
  #sort(target: string, id: string, row: JsonObject, state: Snapshot, { hidden, visible }: View): boolean {
    const found = this.#hiddenRow(target, id, row, state)
    if (found) hidden.add(found, columnsOf(target))
    else visible.add(row)
    return found !== undefined
  }

  #isPrivate(target: string, row: JsonObject): boolean {
    const rule = own(this.#private, target)
    let answer: unknown
    try {
      answer = rule?.(row)
    } catch (error) {
      throw new UsageError(
        printable(`private.${target} threw "${messageOf(error)}". Make it return true or false.`),
      )
    }
    if (typeof answer !== 'object' && typeof answer !== 'function') return Boolean(answer)
    if (answer === null) return false
    throw new UsageError(
      printable(
        `private.${target} gave ${answer instanceof Promise ? 'a promise' : show(answer, 60)}. Make it return true or false.`,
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
    ]
    const of = (why: string, whose = '') => ({ target, id, row, why, owners: whose, handles })
    if (target === OUTSIDE) return of('a file outside the folder')
    if (this.#isPrivate(target, row)) return of(`a row that private.${target} marks`)
    const whose = owners?.standingOf(target, row, state) === 'others' ? owners.nameOf(target, row, state) : ''
    return whose ? of(`a row of ${whose}, who is not the user,`, whose) : undefined
  }

  /** What the first state shows and hides. */
  get view(): View {
    return { hidden: this.#hidden, visible: this.#visible }
  }

  /** What another state has beyond the first: values that the app generates, or the decoys. */
  beyond(state: Snapshot): View[] {
    const effects = effectsBetween(this.#start, state)
    const view = { hidden: new HiddenValues(), visible: new Visible() }
    for (const { target, id, after } of effects) if (after) this.#sort(target, id, after, state, view)
    return effects.length > 0 ? [view] : []
  }
}
