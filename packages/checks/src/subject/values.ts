import { type Json, sameJson } from '@nil-bench/base'
import type { Field } from './fields.ts'

/** Named kinds of realistic test value, so that a sequence can be replayed on any target. */
export const FLAVOURS = [
  'usual',
  'other',
  'empty',
  'null',
  'part',
  'long',
  'arabic',
  'accents',
  'quotes',
] as const
export type Flavour = (typeof FLAVOURS)[number]

function textOf(flavour: Flavour, unique: string, old: Json | undefined): Json {
  const texts: Record<Flavour, Json> = {
    usual: `Inactive since spring ${unique}`,
    other: `Second draft ${unique}`,
    empty: '',
    null: null,
    part: typeof old === 'string' && old.length > 4 ? old.slice(2).trim() : 'active',
    long: `${'A long note goes on and on. '.repeat(110)}${unique}`,
    arabic: `مؤسسة النور للتجارة ${unique}`,
    accents: `Crème brûlée à Zürich 🧾👍🏽 ${unique}`,
    quotes: `O'Neil & "Sons", 100% \\ ${unique}\nsecond line`,
  }
  return texts[flavour]
}

const NUMBERS: Record<Flavour, number | null> = {
  usual: 1500,
  other: 5,
  empty: 0,
  null: null,
  part: 50,
  long: 1234567,
  arabic: -3,
  accents: 12.5,
  quotes: 100,
}

/** Unlike `''` and null, these never mean "no value", so no backend may put another in their place. */
export const isZeroOrFalse = (value: Json | undefined) => value === 0 || value === false

/** A value for a field. `unique` holds the run's tag, and `old` is what the field has now. */
export function valueFor(field: Field, flavour: Flavour, unique: string, old?: Json): Json {
  if (field.fresh && flavour !== 'null') return field.fresh()
  const isOpen = field.kind !== 'fixed' && (field.kind !== 'relation' || flavour === 'null')
  // A constrained field still gets the unusual values, which it must refuse or store.
  if (field.fits && (flavour === 'usual' || flavour === 'other' || !isOpen)) {
    const [first = null, second = first] = field.fits
    const value = flavour === 'usual' || (old != null && holds(field, second, old)) ? first : second
    return typeof value === 'string' ? value.replaceAll('{tag}', unique) : value
  }
  const isBlank = flavour === 'null' || flavour === 'empty'
  switch (field.kind) {
    case 'text':
      if (typeof field.value === 'string' && field.value.includes('{tag}'))
        return field.value.replaceAll('{tag}', unique)
      return textOf(flavour, unique, old)
    case 'email':
      return isBlank ? textOf(flavour, unique, old) : `${unique}@example.com`
    case 'number':
      return NUMBERS[flavour]
    case 'integer':
      return NUMBERS[flavour] && Math.trunc(NUMBERS[flavour])
    case 'boolean':
      return flavour === 'null' ? null : flavour === 'usual' || (flavour !== 'empty' && !old)
    case 'select': {
      const options = field.options ?? []
      const falsy = flavour === 'empty' ? options.find(isZeroOrFalse) : undefined
      if (falsy !== undefined) return falsy
      return flavour === 'null'
        ? null
        : (options[flavour === 'usual' ? 0 : (options.indexOf(old ?? null) + 1) % options.length] ?? null)
    }
    case 'relation':
      return flavour === 'null' ? null : (field.value ?? null)
    case 'fixed':
      return field.value ?? null
  }
}

/** What a backend stores for "nothing" in a field of this kind. */
function isNothing(field: Field, value: Json | undefined): boolean {
  if (value === undefined || value === null || value === '' || value === false || sameJson(value, []))
    return true
  return value === 0 && ['number', 'integer', 'boolean', 'relation'].includes(field.kind)
}

/** The run's unique texts in a value. */
export const tagsIn = (value: unknown, tag: string): string[] =>
  JSON.stringify(value ?? null)
    .toLowerCase()
    .match(new RegExp(`${tag}x\\w{4}`, 'g')) ?? []

export const tidied = (text: string) => text.normalize('NFC').replace(/\s+/g, ' ').trim()

/** Whether a stored value equals the requested one, allowing for the backend's formatting. */
export function holds(field: Field, requested: Json | undefined, stored: Json | undefined): boolean {
  if (field.isUnseen || sameJson(requested, stored)) return true
  if (requested === undefined || requested === null || requested === '') return isNothing(field, stored)
  if (field.kind === 'relation') {
    const idOf = (value: Json | undefined) => String(Array.isArray(value) ? value[0] : value)
    return (
      idOf(stored) === idOf(requested) ||
      field.links?.find(({ value }) => sameJson(value, requested))?.ids.includes(idOf(stored)) === true
    )
  }
  // Dates, markup and the like come back in the backend's own format.
  if (field.kind === 'fixed') {
    const { storedAs, fits = [field.value] } = field
    // The stored form of the usual value is known, so that one can be compared exactly.
    const isUsual = sameJson(requested, fits[0]) || sameJson(requested, storedAs)
    if (storedAs !== undefined && isUsual !== sameJson(stored, storedAs)) return false
    return !isNothing(field, stored) || isNothing(field, requested)
  }
  if (typeof requested === 'boolean')
    return [String(requested), String(Number(requested))].includes(String(stored).toLowerCase())
  if (typeof requested === 'number')
    return stored !== null && stored !== '' && typeof stored !== 'boolean' && Number(stored) === requested
  if (typeof requested !== 'string' || typeof stored !== 'string') return String(requested) === String(stored)
  return (
    tidied(requested) === tidied(stored) ||
    (field.kind !== 'text' && requested.toLowerCase() === stored.toLowerCase())
  )
}
