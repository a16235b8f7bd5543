import { type Json, type JsonObject, memoize, PASSWORD_HASH, unique } from '@nil-bench/base'
import { type Snapshot, storedTargets } from '@nil-bench/witness'
import type { Dice } from '../dice.ts'
import { type Candidate, kindsOf, type Slot, takesId } from './slot.ts'
import {
  isIdName,
  type Kind,
  kindOf,
  type Scalar,
  seriesOf,
  tokensIn,
  visitScalars,
  wordsOf,
} from './words.ts'

const MOST_VALUES = 24
const MOST_COLUMNS = 600
const MOST_RECORDS = 200
const LONGEST_VALUE = 200
const IN_GIT = /(^|\/)\.git\//
const GIT_REF = /(?:^|\/)\.git\/refs\/(?:heads|tags)\/(.*[^/])$/
const REVISION_FIELDS = ['branch', 'revision', 'commit', 'ref', 'target']
const NAMING_FIELDS = ['name', 'path', 'email', 'username', 'title']

/** The values that were seen under one name: a field of a table, an argument, or a member of a reply. */
interface Column {
  owner: readonly string[]
  field: readonly string[]
  isId: boolean
  /** Whether its values were picked out of sentences. */
  isProse: boolean
  values: Map<Scalar, { kind: Kind; series: string | undefined }>
}

const scoresOf = memoize((_slot: Slot) => new Map<string, number>())

function nameScore(slot: Slot, { owner, field, isId }: Column): number {
  const { name, tool, schema } = slot
  const all = wordsOf(name)
  const named = all.filter((word) => !isIdName(word))
  // An argument that is only called `id` is about whatever its tool is about.
  const words = named.length > 0 ? named : wordsOf(tool)
  const namesOwner = words.some((word) => owner.includes(word))
  const namesField = words.some((word) => field.includes(word))
  if (isId && (namesField || (namesOwner && field.length === 1))) return 0.95
  if (all.length > 0 && all.join() === field.join()) return named.length > 0 ? 0.9 : 0.55
  if (namesOwner && NAMING_FIELDS.includes(field.join())) return isIdName(name) ? 0.3 : 0.8
  if (
    isId &&
    takesId(slot) &&
    wordsOf(String(schema.description)).some(
      (word) => (field.length === 1 ? owner : field).includes(word) && word !== 'id',
    )
  )
    return 0.85
  if (namesField && named.length > 0) return 0.55
  return isId && takesId(slot) ? 0.3 : 0
}

/** Values to draw arguments from, matched to a slot by name, type and shape. */
export class Pool {
  readonly #columns = new Map<string, Column>()
  readonly #byKind = new Map<Kind, Set<string>>()
  readonly #stored = new Set<Scalar>()
  /** Some stored records of each target. */
  readonly records = new Map<string, readonly JsonObject[]>()

  #put(owner: string, field: string, value: Scalar): void {
    const key = `${owner}.${field}`
    let column = this.#columns.get(key)
    if (!column) {
      if (this.#columns.size >= MOST_COLUMNS) return
      column = {
        owner: wordsOf(owner),
        field: wordsOf(field),
        isId: isIdName(field),
        isProse: !field,
        values: new Map(),
      }
      this.#columns.set(key, column)
    }
    const isUsable =
      typeof value === 'number' ? Number.isFinite(value) : value !== '' && value.length <= LONGEST_VALUE
    if (!isUsable || column.values.size >= MOST_VALUES || column.values.has(value)) return
    const kind = kindOf(value)
    column.values.set(value, { kind, series: seriesOf(value) })
    this.#byKind.set(kind, (this.#byKind.get(kind) ?? new Set()).add(String(value)))
  }

  add(owner: string, value: Json | undefined): void {
    visitScalars(value, '', (scalar, field) => {
      if (String(scalar).search(PASSWORD_HASH) === 0) return
      if (field || typeof scalar === 'number' || !scalar.includes(' ')) this.#put(owner, field, scalar)
      if (typeof scalar === 'string' && scalar.includes(' '))
        for (const token of tokensIn(scalar)) this.#put(owner, '', token)
    })
  }

  /** Files under `.git` are not useful arguments, but their names give the branches and tags. */
  #addRevision(path: string): void {
    const name = GIT_REF.exec(path)?.[1]
    for (const field of name ? REVISION_FIELDS : [])
      for (const value of [name ?? '', 'HEAD']) this.#put('git', field, value)
  }

  addState(state: Snapshot, dice: Dice): void {
    for (const [target, byId] of storedTargets(state)) {
      const all = [...byId.values()].filter(({ id }) => !IN_GIT.test(String(id)))
      for (const id of byId.keys()) this.#addRevision(id)
      const records = unique([...all.slice(0, MOST_VALUES / 2), ...dice.some(all, MOST_RECORDS)])
      this.records.set(target, records.slice(0, MOST_VALUES))
      for (const record of records) this.add(target, record)
      for (const record of all) visitScalars(record, '', (value) => this.#stored.add(value))
    }
  }

  /** Adds those of the records that hold one of these values, which a large table's sample may lack. */
  addRelated(state: Snapshot, values: ReadonlySet<unknown>): void {
    for (const [target, byId] of storedTargets(state)) {
      if (byId.size <= MOST_VALUES / 2) continue
      const related = [...byId.values()].filter((record) =>
        Object.values(record).some((value) => values.has(value)),
      )
      for (const record of related.slice(0, MOST_VALUES / 4)) this.add(target, record)
    }
  }

  ofKind(kind: Kind): string[] {
    return [...(this.#byKind.get(kind) ?? [])]
  }

  /** Whether a value is in the state, and so refers to something. */
  isStored(value: Scalar): boolean {
    return this.#stored.has(value)
  }

  /** The kinds of value that a tool's description and replies show. */
  kindsShownBy(tool: string): Kind[] {
    return unique([...(this.#columns.get(`${tool}.`)?.values.values() ?? [])].map(({ kind }) => kind))
  }

  fieldNames(): string[] {
    return unique([...this.records.values()].flatMap((records) => records.flatMap(Object.keys)))
  }

  /** Every value that could go in a slot, the best first. `current` is what a call that works has there. */
  matching(slot: Slot, current?: Json, least = 0): Candidate[] {
    const takesNumber =
      slot.schema.type === 'number' || slot.schema.type === 'integer' || typeof current === 'number'
    const kinds = takesNumber ? ['number'] : kindsOf(slot, current)
    const known = typeof current === 'string' || typeof current === 'number' ? current : undefined
    const series = known === undefined ? undefined : seriesOf(known)
    const wantsId = takesId(slot)
    const best = new Map<Scalar, number>()
    const scores = scoresOf(slot)
    for (const [key, column] of this.#columns) {
      const byName = scores.get(key) ?? nameScore(slot, column)
      if (scores.size < MOST_COLUMNS) scores.set(key, byName)
      // Small numbers match by chance, so a number's column must also match by name.
      const holdsCurrent =
        known !== undefined && column.values.has(known) && !column.isProse && (!takesNumber || byName > 0)
      for (const [stored, facts] of column.values) {
        const isOtherType = takesNumber ? facts.kind !== 'number' : typeof stored === 'number'
        if (takesNumber && isOtherType) continue
        const isSameKind = kinds.includes(facts.kind)
        let byShape = facts.kind === 'text' || isOtherType ? 0.02 : 0.1
        if (isSameKind && facts.kind === 'number')
          byShape = column.isId === wantsId ? (column.isProse ? 0.6 : 0.45) : 0.1
        else if (isSameKind && facts.kind !== 'word' && facts.kind !== 'text') byShape = 0.75
        else if (series !== undefined && series === facts.series) byShape = 0.8
        else if (column.isProse && wantsId && facts.series !== undefined) byShape = 0.5
        const weight =
          Math.max(holdsCurrent ? 1 : 0, byName, byShape) *
          (facts.kind === 'text' && kinds.includes('text') ? 0.3 : 1)
        const value = takesNumber ? Number(stored) : String(stored)
        if (weight > least && weight > (best.get(value) ?? 0)) best.set(value, weight)
      }
    }
    return [...best]
      .map(([value, weight]) => ({ value, weight, how: 'stored' }))
      .sort((a, b) => b.weight - a.weight)
  }
}
