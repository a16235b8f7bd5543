import { groupBy, isObject, type Json, type JsonObject, own, unique, uniqueBy } from '@nil-bench/base'
import type { Answer } from '@nil-bench/protocol'
import { type Field, ROWS_READ } from './fields.ts'
import { valueFor } from './values.ts'
import type { Workbench } from './workbench.ts'

// Values to try in a field whose constraints describe does not tell. `{tag}` stands for a unique text.

/** Fields that may identify a record. An adapter that upserts would overwrite the row that holds the same value. */
export const IDENTIFIER = /(^|_)(name|username|login|title|code|slug|sku|key|number|no|ref|serial|id)$/i
/** Contact fields. Stored values are never copied or varied, as the backend might message a real person. */
const CONTACT = /mail|phone|mobile|(^|_)(tel|url|webhook)(_|$)/i

const DATES = ['2030-01-15', '2030-01-16', '2030-01-15 10:00:00', '2030-01-16 10:00:00']
const CONTACTS = ['{tag}@example.com', 'https://example.com/{tag}', '+15555550100', '+15555550101']
const TEXTS = ['{tag}', 'ABC', 'AB', 'A', '12345', 'open', 'active', 'draft', 'new', 'closed']
const NUMBERS = [50, 5, 1, 2, 0.5, 0.25, 0, 100, 500, 2030, 10_000, 1_000_000, -1]

export const isNumeric = ({ kind }: Field) => kind === 'number' || kind === 'integer'

/** Increments a string as a fixed-width number over an alphabet of `size` characters starting at `first`. */
function countOn(text: string, steps: number, first: string, size: number): string {
  let carry = steps
  const next = [...text].reverse().map((char) => {
    const sum = char.charCodeAt(0) - first.charCodeAt(0) + carry
    carry = Math.floor(sum / size)
    return String.fromCharCode(first.charCodeAt(0) + (sum % size))
  })
  return next.reverse().join('')
}

/** Another value of the same shape: a later number or day, or a code with other digits. */
export function varied(value: Json, steps: number): Json {
  if (typeof value === 'number') return value + steps
  if (typeof value !== 'string') return value
  const day = /^\d{4}-\d\d-\d\d/.test(value) ? Date.parse(value.slice(0, 10)) : Number.NaN
  if (!Number.isNaN(day))
    return new Date(day + steps * 86_400_000).toISOString().slice(0, 10) + value.slice(10)
  if (/\d/.test(value)) return value.replace(/\d+(?=\D*$)/, (digits) => countOn(digits, steps, '0', 10))
  return value.replace(/(?:[a-z]+|[A-Z]+)(?=[^a-zA-Z]*$)/, (letters) =>
    countOn(letters, steps, letters < 'a' ? 'A' : 'a', 26),
  )
}

/** Generates values shaped like `start` that no stored row has, repeating only when the shape is exhausted. */
export function freshValues(bench: Workbench, target: string, name: string, start: Json): () => Json {
  const taken = new Set([...(bench.now.get(target)?.values() ?? [])].map((row) => String(own(row, name))))
  let steps = 0
  return () => {
    const last = steps + taken.size
    while (steps < last && taken.has(String(varied(start, steps)))) steps++
    return varied(start, steps++)
  }
}

/** The value that a field gets unless a check asks for another. */
export const usualOf = (field: Field): Json => field.fits?.[0] ?? valueFor(field, 'usual', '{tag}')

/** Some of a target's live rows that are not the run's. */
export function storedRows(bench: Workbench, target: string): JsonObject[] {
  const rows: JsonObject[] = []
  for (const row of bench.now.get(target)?.values() ?? []) {
    if (rows.length === ROWS_READ) break
    if (bench.isLive(row) && !bench.isTagged(row)) rows.push(row)
  }
  return rows
}

function storedValues(bench: Workbench, target: string, name: string): Json[] {
  return storedRows(bench, target)
    .flatMap((row) => [own(row, name) ?? ''])
    .filter((value) => value !== '')
}

function fromStored(bench: Workbench, target: string, field: Field): Json[] {
  if (CONTACT.test(field.name)) return []
  const groups = [...groupBy(storedValues(bench, target, field.name), String).values()]
  const repeated = groups.filter((same) => same.length > 1).map(([value]) => value)
  const single = groups.filter((same) => same.length === 1).map(([value]) => value)
  const mayCopy = (value: Json) =>
    !IDENTIFIER.test(field.name) && (typeof value === 'number' || /^[\p{L}_ -]{1,20}$/u.test(String(value)))
  const alike = [...(field.fits ?? []), ...single, ...repeated]
    .slice(0, 2)
    .map((value) => freshValues(bench, target, field.name, varied(value, 1))())
  return [...repeated.slice(0, 3), ...single.filter(mayCopy).slice(0, 3), ...alike]
}

function guessesFor(field: Field): Json[] {
  if (isNumeric(field)) return NUMBERS.filter((value) => field.kind === 'number' || Number.isInteger(value))
  if (field.kind === 'fixed') return DATES.includes(String(usualOf(field))) ? DATES : []
  if (CONTACT.test(field.name)) return CONTACTS
  return /date|day|due|_(at|on)$/i.test(field.name) ? [...DATES, ...TEXTS] : [...TEXTS, ...DATES]
}

/** The values to try in a field, the likeliest first: from its sample, from stored rows, and then guesses. */
export function candidatesFor(bench: Workbench, target: string, field: Field): Json[] {
  const known = field.kind === 'boolean' ? [true, false] : field.options
  const all = known ?? (field.isPinned ? [] : [...fromStored(bench, target, field), ...guessesFor(field)])
  const own = field.fresh ? [] : [usualOf(field)]
  return uniqueBy([...own, ...all], (value) => JSON.stringify(value)).filter(
    (value) => !bench.softDeletes.wouldDelete(target, field.name, value),
  )
}

function textsIn(json: unknown): string[] {
  if (typeof json === 'string') return [json]
  return Array.isArray(json) || isObject(json) ? Object.values(json).flatMap(textsIn) : []
}

/** The sentences in an answer, where a backend's own error may be. */
export const messagesOf = ({ raw }: Answer) => textsIn(raw).filter((text) => text.includes(' '))

/** The one field that a refused write is blamed on, if the answer names one. */
export function blamedField(answer: Answer, names: readonly string[]): string | undefined {
  const stated = answer.kind === 'refusal' ? answer.field?.replace(/^.*\./, '') : undefined
  if (stated && names.includes(stated)) return stated
  const words = new Set(messagesOf(answer).flatMap((text) => text.match(/\w+/g) ?? []))
  const [first, second] = names.filter((name) => words.has(name))
  return second === undefined ? first : undefined
}

/** The values that an error quotes, as in "CHECK constraint failed: size IN ('s', 'm')". */
export function quotedValues(answer: Answer, field: Field): Json[] {
  const text = messagesOf(answer).join('\n')
  if (isNumeric(field)) {
    const bounds = unique(text.match(/(?<![\w.])-?\d+(\.\d+)?(?!\w)/g) ?? [])
      .slice(0, 4)
      .map(Number)
    const middle = ((bounds[0] ?? 0) + (bounds[1] ?? (bounds[0] ?? 0) + 2)) / 2
    return bounds.length > 0 ? [field.kind === 'integer' ? Math.floor(middle) : middle, ...bounds] : []
  }
  if (field.isPinned || !(field.kind === 'text' || field.kind === 'fixed')) return []
  const quoted = [...text.matchAll(/'([\p{L}\d_ -]{1,40})'/gu)].map(([, value = '']) => value)
  return unique(quoted.filter((value) => value !== field.name)).slice(0, 6)
}
