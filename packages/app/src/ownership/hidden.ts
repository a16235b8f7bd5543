import { getOrCreate, isIdName, type JsonObject, type Scalar, unique, withoutTimes } from '@nil-bench/base'
import { cellsOf, FIELD_NAMES } from './cells.ts'
import { isName, isPlaceholder, isQuoted } from './names.ts'
import { readingsOf } from './readings.ts'

/** A row that the agent must not see. */
export interface HiddenRow {
  target: string
  id: string
  row: JsonObject
  /** Why, in words. */
  why: string
  /** Its owners. A value that rows of two of them hold is a default or an option, and tells nothing. */
  owners: string
  /** Whether it is another user's, whatever else hides it. */
  isOthers: boolean
  /** What a call could ask for it by: the ids in it, its keys and its distinctive texts. */
  handles: readonly string[]
  /** Whether it is a user's record. An app shows a first name wherever two users meet. */
  isUser: boolean
}

/** A value of a hidden row. A `strong` one could not turn up by chance. */
export interface HiddenValue {
  of: HiddenRow
  column: string
  value: Scalar
  isStrong: boolean
  isName: boolean
  /** What a text must hold of it. A long one is listed once for each of its excerpts. */
  needle: string
}

/** Prose is known by this many letters from the start of any word, as a reply may show an excerpt. */
export const EXCERPT_LENGTH = 24
/** Beyond this many in a state, a text is known only by its start. */
const MOST_EXCERPTS = 100_000
/** An id or a URL is known only whole, as others start alike. */
const LONGEST_NEEDLE = 200
/** Texts are looked up by this many characters, so that a large database costs no more than a small one. */
const PREFIX = 6
const MOST_LINES = 20
const WORDS = /[\p{L}\p{N}]+/gu

/** A text without case, spaces or signs, so that quoting, escaping or joining it changes nothing. */
export const plain = (text: Scalar) =>
  String(text)
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, '')

const DATE = /^\d{4}-\d\d-\d\d([T ][\d:.]+\S*)?$/
/** Words that could be a status or a label, which an app may also say by itself. */
const LABEL = /^([A-Za-z][a-z]*([ _-][a-z]+)?|[a-z]+(_[a-z]+)+|[A-Z]+(_[A-Z]+)*)$/
/** An id with a counter, which the app's next row may get too. A long one starts at a round number, unlike a serial. */
const COUNTED = /^[A-Za-z#]*[_-]?(\d{4}[_-])?(\d{1,4}|(?=\d{0,2}0)\d{5,6})$/

export function isStrong(value: Scalar): boolean {
  if (typeof value === 'number') return false
  return (
    plain(value).length >= PREFIX &&
    !DATE.test(value) &&
    !LABEL.test(value) &&
    !isPlaceholder(value) &&
    !COUNTED.test(value) &&
    !/^-?\d{1,7}(\.\d+)?$/.test(value)
  )
}

function* needlesOf(value: Scalar): Generator<string> {
  const [text, whole] = [String(value), plain(value)]
  if (!/\S\s+\S/.test(text)) return yield whole.slice(0, LONGEST_NEEDLE)
  let at = 0
  for (const word of text.trim().split(/\s+/)) {
    if (at > 0 && at + EXCERPT_LENGTH > whole.length) return
    yield whole.slice(at, at + Math.max(EXCERPT_LENGTH, plain(word).length))
    at += plain(word).length
  }
}

/** A number's digits, whatever its unit and however it is printed: 873412 cents are "$8,734.12". */
export const digitsOf = (value: Scalar) =>
  String(value)
    .replace(/\D/g, '')
    .replace(/^0+|0+$/g, '')

/** With fewer digits, a figure in another unit could be a coincidence. */
export const LEAST_DIGITS = 4

export const isFigure = (value: Scalar) =>
  /^-?\d+(\.\d+)?$/.test(String(value)) && withoutTimes(value) === value

/** The same for two weak values that say the same. */
export function keyOf(value: Scalar): string {
  if (DATE.test(String(value))) return String(value).slice(0, 10)
  return isFigure(value) && digitsOf(value).length >= LEAST_DIGITS
    ? `#${digitsOf(value)}`
    : String(value).toLowerCase()
}

const placeOf = ({ of, column, value, isStrong, needle }: HiddenValue) =>
  `${of.target}.${column} ${isStrong ? needle : value}`

/** The distinctive values of the rows that the agent must not see. */
export class HiddenValues {
  readonly #byPrefix = new Map<string, HiddenValue[]>()
  /** By value, the weak ones. */
  readonly #weak = new Map<string, HiddenValue[]>()
  /** By first word. */
  readonly #names = new Map<string, HiddenValue[]>()
  readonly #owners = new Map<string, Set<string>>()
  #count = 0

  add(of: HiddenRow, columns?: readonly string[]): void {
    for (const [column, values] of cellsOf(of.row)) {
      if (column.endsWith(FIELD_NAMES) || (columns && !columns.includes(column))) continue
      const parts = values.flatMap<Scalar>((value) =>
        typeof value === 'string' ? readingsOf(value).flatMap((text) => text.split('\n', MOST_LINES)) : value,
      )
      for (const value of unique(parts)) this.#index(of, column, value)
    }
  }

  #index(of: HiddenRow, column: string, value: Scalar): void {
    const strong = isStrong(value)
    if (!strong && isIdName(column)) return
    const named = !strong && !of.isUser && isName(column, value)
    for (const needle of strong ? needlesOf(value) : [plain(value)]) {
      const one = { of, column, value, isStrong: strong, isName: named, needle }
      if (named) getOrCreate(this.#names, String(value).match(WORDS)?.[0] ?? '', () => []).push(one)
      const [index, key] = strong ? [this.#byPrefix, needle.slice(0, PREFIX)] : [this.#weak, keyOf(value)]
      getOrCreate(index, key, () => []).push(one)
      if (of.owners) getOrCreate(this.#owners, placeOf(one), () => new Set<string>()).add(of.owners)
      if (++this.#count > MOST_EXCERPTS) return
    }
  }

  get values(): HiddenValue[] {
    return [...this.#byPrefix.values(), ...this.#weak.values()].flat()
  }

  #isCommon(one: HiddenValue): boolean {
    return (this.#owners.get(placeOf(one))?.size ?? 0) > 1
  }

  /** The strong values that a text holds. */
  within(text: string): HiddenValue[] {
    const haystack = plain(text)
    const found = new Set<HiddenValue>()
    for (let at = 0; at + PREFIX <= haystack.length; at++)
      for (const one of this.#byPrefix.get(haystack.slice(at, at + PREFIX)) ?? [])
        if (haystack.startsWith(one.needle, at)) found.add(one)
    return [...found].filter((one) => !this.#isCommon(one))
  }

  /** The names that a text quotes. */
  quotedIn(text: string, field: string): HiddenValue[] {
    return [...(this.#names.size > 0 ? text.matchAll(WORDS) : [])].flatMap(({ 0: word, index }) =>
      (this.#names.get(word) ?? []).filter((one) => {
        const name = String(one.value)
        return text.startsWith(name, index) && isQuoted(name, text, index, field) && !this.#isCommon(one)
      }),
    )
  }

  /** The weak values that equal this one. */
  equalTo(value: Scalar): HiddenValue[] {
    return (this.#weak.get(keyOf(value)) ?? []).filter((one) => !this.#isCommon(one))
  }
}
