import { type Json, type JsonObject, own, unique } from '@nil-bench/base'
import type { DescribedField } from '@nil-bench/protocol'
import type { Subject } from './subject.ts'

/** A field that the run can fill. A `fixed` one has a single value that is known to fit. */
export interface Field {
  name: string
  kind: 'text' | 'email' | 'number' | 'integer' | 'boolean' | 'select' | 'relation' | 'fixed'
  required: boolean
  options?: readonly Json[] | undefined
  relation?: string | undefined
  /** For a fixed field, its value; for a relation, how the adapter wants the related record named. */
  value?: Json | undefined
  /** What a stored link to the related record may read as. */
  relatedIds?: readonly string[] | undefined
}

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

function toField(
  described: DescribedField,
  example: Json | undefined,
  sample: Json | undefined,
): Field | undefined {
  const { name, options, relation, type = example == null ? 'text' : typeof example } = described
  const base = { name, required: described.required === true || sample !== undefined }
  if (described.readonly || BOOKKEEPING.test(name) || /2many|autodate/i.test(type)) return undefined
  if (relation) return { kind: 'relation', relation, value: sample, ...base }
  const isLabel = typeof sample === 'string' && (sample.includes('{tag}') || /^(name|title)$/i.test(name))
  // A sample's value is there because the backend is particular about it.
  if (sample !== undefined && !isLabel) return { kind: 'fixed', value: sample, ...base }
  if (options?.length) return { kind: 'select', options, ...base }
  const kind = isLabel ? 'text' : lookUp(KINDS, type)
  if (kind) return { kind: kind === 'text' && /e_?mail/i.test(name) ? 'email' : kind, value: sample, ...base }
  return base.required
    ? { kind: 'fixed', value: lookUp(FIXED_BY_TYPE, type) ?? example ?? 'nil-bench', ...base }
    : undefined
}

const GUESSED: DescribedField[] = [
  { name: 'name', type: 'text', required: true },
  { name: 'description', type: 'text' },
  { name: 'amount', type: 'number' },
]

/** What can be written to a target: from `describe`, else from the user's sample and stored records, else a guess. */
export function fieldsOf(
  { skeleton, hints }: Subject,
  target: string,
  stored: readonly JsonObject[],
): Field[] {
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
  return [...listed, ...named.map((name) => ({ name })), ...guessed].flatMap((field) => {
    const example =
      own(sample, field.name) ??
      stored.map((record) => own(record, field.name)).find((value) => value != null)
    return hides(field) ? [] : (toField(field, example, own(sample, field.name)) ?? [])
  })
}

/** The field that carries the run's tag, by which its records are known. */
export function labelOf(fields: readonly Field[]): Field | undefined {
  const texts = fields.filter(({ kind }) => kind === 'text')
  const called = (name: string) => texts.find((field) => field.name.toLowerCase() === name)
  return (
    texts.find(({ value }) => value !== undefined) ??
    ['name', 'title', 'code', 'slug', 'sku'].map(called).find(Boolean) ??
    texts.find(({ required }) => required) ??
    texts[0] ??
    fields.find(({ kind }) => kind === 'email')
  )
}
