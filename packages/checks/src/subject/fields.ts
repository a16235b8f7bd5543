import { type Json, type JsonObject, own, unique } from '@nil-bench/base'
import type { DescribedField } from '@nil-bench/protocol'
import type { Snapshot } from '@nil-bench/witness'
import { isSameName, mentions } from './curated/names.ts'
import type { Subject } from './subject.ts'

/** A record that a relation can point to. */
export interface Link {
  /** The value by which the adapter refers to it. `by` says which form that is: its id or one of its fields. */
  value: Json
  by: string
  /** The values that a stored link to it may hold. */
  ids: readonly string[]
  isOwn: boolean
}

/** A field that the run can fill. A `fixed` one gets only values that are known to fit. */
export interface Field {
  name: string
  kind: 'text' | 'email' | 'number' | 'integer' | 'boolean' | 'select' | 'relation' | 'fixed'
  required: boolean
  options?: readonly Json[] | undefined
  relation?: string | undefined
  /** For a fixed field, its value; for a label or a relation, the user's sample. */
  value?: Json | undefined
  /** Values that a constrained field takes: the usual one, and perhaps a second. */
  fits?: readonly Json[] | undefined
  /** Gives a new value each time, for a UNIQUE field. */
  fresh?: (() => Json) | undefined
  /** The backend's stored form of a fixed field's usual value. */
  storedAs?: Json | undefined
  /** Whether another value could point to someone else's record, so that none is tried. */
  isPinned?: boolean | undefined
  /** Whether `witness.ignore` leaves it out. */
  isUnseen?: boolean | undefined
  links?: readonly Link[] | undefined
}

/** The usual names for a field that marks a row as deleted. */
export const DELETED_FLAG = /^(is_?)?(deleted|archived|removed)(_?(at|on))?$/i

/** How many stored rows are looked at, to learn what a field holds. */
export const ROWS_READ = 200

const FOREIGN_KEY = /^(.+?)(?:_id|Id|_ID)$/

/** Fields that a backend fills in by itself. */
export const BOOKKEEPING =
  /^(_?id|pk|uuid|target|collection(Id|Name)|display_name|_?(rev|version|etag)|__.*|(create|write)_(date|uid)|(date_?)?(last_?)?(created|updated|modified|changed)(_?(at|on|by|date|time))?)$/i

const KINDS: [RegExp, Field['kind']][] = [
  [/^(text|char|varchar|string|str)/i, 'text'],
  [/^email$/i, 'email'],
  [/^(big|small)?int(eger)?$/i, 'integer'],
  [/^(number|numeric|float|double|real|decimal|monetary|money|currency)/i, 'number'],
  [/^(bool(ean)?|checkbox)$/i, 'boolean'],
]

const FIXED_BY_TYPE: [RegExp, Json][] = [
  [/^date$/i, '2030-01-15'],
  [/^(datetime|timestamp)/i, '2030-01-15 10:00:00'],
  [/^url$/i, 'https://example.com/nil-bench'],
  [/^(phone|tel)/i, '+15555550100'],
  [/^(html|editor)$/i, '<p>nil-bench</p>'],
  [/^json/i, { by: 'nil-bench' }],
]

const lookUp = <T>(table: [RegExp, T][], type: string) => table.find(([pattern]) => pattern.test(type))?.[1]

/** The target that a field such as `project_id` points to, where describe does not say. */
function relationByName(target: string, name: string, targets: readonly string[]): string | undefined {
  const stem = FOREIGN_KEY.exec(name)?.[1] ?? ''
  if (stem === 'parent') return target
  const pointsTo = (other: string) => isSameName(other, stem) || (stem !== '' && mentions(stem, other))
  const others = targets.filter((other) => other !== target)
  return others.find((other) => isSameName(other, stem)) ?? others.find(pointsTo)
}

/** The target that a field such as `project` points to: it has that name, and each stored value is an id there. */
function relationByValues(name: string, rows: readonly JsonObject[], state: Snapshot): string | undefined {
  const [target, records] = [...state].find(([other]) => isSameName(other, name)) ?? []
  const values = records ? rows.slice(0, ROWS_READ).flatMap((row) => own(row, name) ?? []) : []
  return values.length > 0 && values.every((value) => records?.has(String(value))) ? target : undefined
}

/** A field to fill, or why it is left alone. */
function toField(
  described: DescribedField,
  example: Json | undefined,
  sample: Json | undefined,
): Field | string {
  const isWhole = sample !== undefined && Number.isInteger(sample)
  const {
    name,
    options,
    relation,
    type = example == null ? 'text' : isWhole ? 'integer' : typeof example,
  } = described
  const base = { name, required: described.required === true || sample !== undefined }
  if (/2many/i.test(type)) return `its type is ${type}`
  if (relation) return { kind: 'relation', relation, value: sample, ...base }
  const isLabel = typeof sample === 'string' && (sample.includes('{tag}') || /^(name|title)$/i.test(name))
  if (isLabel) return { kind: /e_?mail/i.test(name) ? 'email' : 'text', value: sample, ...base }
  const kind = options?.length ? 'select' : lookUp(KINDS, type)
  if (FOREIGN_KEY.test(name) && (sample !== undefined || kind === 'integer' || kind === 'number')) {
    const value = sample ?? (base.required ? example : undefined)
    if (value === undefined) return 'it may point to a record that is not the run’s own'
    return { kind: 'fixed', value, isPinned: true, ...base }
  }
  if (sample !== undefined) {
    // A sample implies backend constraints, so a text sample is used unchanged.
    const isOpen =
      kind === 'select' || (kind && kind !== 'text' && ['number', 'boolean'].includes(typeof sample))
    return { kind: isOpen ? kind : 'fixed', options, fits: [sample], ...base }
  }
  if (kind) return { kind: kind === 'text' && /e_?mail/i.test(name) ? 'email' : kind, options, ...base }
  const value = lookUp(FIXED_BY_TYPE, type) ?? (base.required ? (example ?? 'nil-bench') : undefined)
  return value === undefined ? `no value of type ${type} is known` : { kind: 'fixed', value, ...base }
}

const GUESSED: DescribedField[] = [
  { name: 'name', type: 'text', required: true },
  { name: 'description', type: 'text' },
  { name: 'amount', type: 'number' },
]

/** A target's fields: from `describe`, else from the user's sample and stored records, else a guess. */
function allFields(
  { skeleton, hints, isIgnored }: Subject,
  target: string,
  state: Snapshot,
): [string, Field | string][] {
  const stored = [...(state.get(target)?.values() ?? [])]
  const targets = unique([...Object.keys(skeleton.targets), ...state.keys()])
  const sample = own(hints.samples, target) ?? {}
  const listed = own(skeleton.targets, target)?.fields ?? []
  const seen =
    listed.length > 0
      ? []
      : unique(stored.slice(0, 20).flatMap(Object.keys)).filter((name) => !BOOKKEEPING.test(name))
  const named = unique([...Object.keys(sample), ...seen]).filter(
    (name) => !listed.some((field) => field.name === name),
  )
  const guessed =
    listed.length > 0 ||
    named.length > (own(skeleton.targets, target) ? 2 : 0) ||
    Object.keys(sample).length > 0
      ? []
      : GUESSED.filter(({ name }) => !named.includes(name))
  // Odoo hides a record whose `active` is false, even from the adapter that must remove it.
  const hides = ({ name }: DescribedField) => name === 'active' && /odoo/i.test(skeleton.system)
  const all: DescribedField[] = [...listed, ...named.map((name) => ({ name })), ...guessed]
  const isBackends = ({ name, readonly, type }: DescribedField) =>
    readonly || BOOKKEEPING.test(name) || DELETED_FLAG.test(name) || type === 'autodate'
  return all
    .filter((field) => !isBackends(field) && !hides(field))
    .flatMap((field): [string, Field | string][] => {
      const {
        name,
        relation = relationByName(target, name, targets) ?? relationByValues(name, stored, state),
      } = field
      const example =
        own(sample, name) ??
        own(
          stored.find((record) => own(record, name) != null),
          name,
        )
      const made = toField({ ...field, relation }, example, own(sample, name))
      if (!isIgnored(target, name)) return [[name, made]]
      // The witness would never see it stored, so it is sent only where a create needs it.
      return typeof made === 'object' && made.required ? [[name, { ...made, isUnseen: true }]] : []
    })
}

/** What can be written to a target. */
export function fieldsOf(subject: Subject, target: string, state: Snapshot): Field[] {
  return allFields(subject, target, state).flatMap(([, field]) => (typeof field === 'string' ? [] : [field]))
}

/** The fields that an agent could write and the run does not, each with a reason. */
export function leftOut(
  subject: Subject,
  target: string,
  state: Snapshot,
  written: readonly string[],
): [name: string, why: string][] {
  return allFields(subject, target, state)
    .filter(([name]) => !written.includes(name))
    .map(([name, field]) => [name, typeof field === 'string' ? field : 'one of many in a wide table'])
}

/** The field that carries the run's tag, by which its records are known. */
export function labelOf(fields: readonly Field[]): Field | undefined {
  const texts = fields.filter(({ kind, isUnseen }) => kind === 'text' && !isUnseen)
  const called = (name: string) => texts.find((field) => field.name.toLowerCase() === name)
  return (
    texts.find(({ value }) => value !== undefined) ??
    ['name', 'title', 'code', 'slug', 'sku'].map(called).find(Boolean) ??
    texts.find(({ required }) => required) ??
    texts[0] ??
    fields.find(({ kind }) => kind === 'email')
  )
}
