import { isObject, type Json, jsonIn, lazy, range, type Scalar, wordsOf } from '@nil-bench/base'
import { textsIn } from '@nil-bench/search/values'
import { daysIn } from './dates.ts'
import { digitsOf, type HiddenValue, isFigure, keyOf, plain } from './hidden.ts'
import { readingsOf } from './readings.ts'

// A hidden value is no news to an agent that may see it elsewhere, or that supplied it.

const MOST_TIMES = 12

/** The words, dates and figures in a text. */
export function partsOf(text: string): string[] {
  const grouped = text.match(/\d{1,3}([,.' \u00a0\u202f]\d{3})+([.,]\d+)?|\d+,\d\d\b/g) ?? []
  const words = text.match(/\d{4}-\d\d-\d\d|[\p{L}\p{N}_-]+(\.\d+)?/gu) ?? []
  return [...words, ...daysIn(text), ...grouped.map((figure) => figure.replace(/\D/g, ''))].filter(
    (part) => part !== text,
  )
}

/** The names of the fields in some data, at any depth. */
export function fieldsIn(data: Json | undefined, fields = new Set<string>()): Set<string> {
  if (typeof data === 'string') return fieldsIn(jsonIn(data), fields)
  if (isObject(data)) for (const name of Object.keys(data)) fields.add(name)
  if (data && typeof data === 'object') for (const member of Object.values(data)) fieldsIn(member, fields)
  return fields
}

/** What the agent may see: the other rows, the tools' descriptions and the tasks. */
export class Visible {
  readonly #texts: string[] = []
  readonly #values = new Set<string>()
  readonly #fields = new Set<string>()
  readonly #known = new Map<string, boolean>()
  readonly #joined = lazy(() => [...this.#texts, ...[...this.#fields].map(plain)].join('\n'))

  add(value: Json | undefined): void {
    this.addWords([...fieldsIn(value)].filter((field) => !this.#fields.has(field) && this.#fields.add(field)))
    for (const text of textsIn(value).flatMap(readingsOf)) {
      this.#texts.push(plain(text))
      for (const part of [text, ...partsOf(text)]) this.#values.add(keyOf(part))
    }
  }

  /** The app's own words, which it may use in any reply. */
  addWords(texts: readonly string[]): void {
    for (const word of texts.flatMap(wordsOf)) if (!isFigure(word)) this.#values.add(word)
  }

  /** Whether a figure is a few times a visible one, as a total is of a price. */
  hasFactorOf(figure: Scalar): boolean {
    const digits = Number(digitsOf(figure))
    // The digits have lost their last zeros.
    return range(MOST_TIMES).some((i) => this.#values.has(keyOf((digits * 1000) / (i + 1))))
  }

  has({ value, isStrong, isName, needle }: HiddenValue): boolean {
    const [word = '', second] = isName ? wordsOf(String(value)) : []
    if (!isStrong && !second) return this.#values.has(keyOf(value)) || (isName && this.#values.has(word))
    if (!this.#known.has(needle)) this.#known.set(needle, this.#joined().includes(needle))
    return this.#known.get(needle) === true
  }
}

/** What the agent has supplied, and what the app has made by itself. */
export class Supplied {
  readonly #texts: string[] = []
  readonly #values = new Set<string>()
  /** Whether a call has written, so that a figure may be a sum of the agent's own. */
  hasWritten = false

  add(value: Json): void {
    for (const field of fieldsIn(value)) this.#texts.push(plain(field))
    for (const text of textsIn(value).flatMap(readingsOf)) {
      this.#texts.push(plain(text))
      for (const part of [text, ...partsOf(text)]) this.#values.add(keyOf(part)).add(keyOf(Number(part)))
    }
  }

  has({ value, isStrong, isName, needle }: HiddenValue): boolean {
    if (!isStrong && !isName) return this.#values.has(keyOf(value))
    return this.#texts.some((text) => text.includes(needle))
  }
}
