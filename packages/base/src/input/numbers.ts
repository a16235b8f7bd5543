import { createRequire } from 'node:module'
import type * as Jsonc from 'jsonc-parser'
import { own } from '../json.ts'
import { LIMITS, nestsTooDeep } from '../limits.ts'

/** A number whose source text differs from how JavaScript prints it. */
export interface Numeral {
  text: string
  value: number
  /** Whether `value` has all the digits of `text`. */
  isExact: boolean
}

const digitsOf = (text: string) =>
  text
    .replace(/e.*/i, '')
    .replace(/\D/g, '')
    .replace(/^0+|0+$/g, '')

function isExact(text: string, value: number): boolean {
  if (Number.isSafeInteger(value) && !/[.e]/i.test(text.replace(/0x.*/, ''))) return true
  const digits = digitsOf(text)
  // A fraction of up to 17 digits is just a printed double, so rounding it loses nothing.
  const isFraction = !Number.isInteger(value) && digits.length <= 17
  return Number.isFinite(value) && (isFraction || digits === digitsOf(String(value)))
}

export function numeralOf(text: string, value: number): Numeral {
  return { text, value, isExact: isExact(text, value) }
}

const DECIMAL = /^-?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i

/** Without a schema, 1.50 reads as a number, while 007, +4930123 and anything that would be rounded stay text. */
export function readingOf({ text, value, isExact }: Numeral): number | string {
  return isExact && DECIMAL.test(text) ? value : text
}

const numerals = new WeakMap<object, Map<string, Numeral>>()

/** Puts a number in a parsed list or object, and remembers its spelling for a reader that knows the type. */
export function placeNumeral(parent: object, key: string | number, numeral: Numeral): void {
  Object.defineProperty(parent, key, { value: readingOf(numeral) })
  numerals.set(parent, (numerals.get(parent) ?? new Map()).set(String(key), numeral))
}

export function numeralAt(parent: object, key: string | number): Numeral | undefined {
  return numerals.get(parent)?.get(String(key))
}

const MAY_BE_RESPELT = /[:,[]\s*-?(?:[\d.]{16}|\d+\.\d*0\b|[\d.]+[eE]|0\.0{6})/

/** Recovers the source text of numbers after `JSON.parse`. Node 20 does not pass it to a reviver. */
export function withNumerals<T>(parsed: T, json: string): T {
  if (!MAY_BE_RESPELT.test(json) || nestsTooDeep(parsed, LIMITS.nesting + 1)) return parsed
  const { visit }: typeof Jsonc = createRequire(import.meta.url)('jsonc-parser')
  visit(json, {
    onLiteralValue(value, at, length, _line, _column, pathOf) {
      const text = json.slice(at, at + length)
      // Exporters write the id 1 as 1.0.
      if (typeof value !== 'number' || String(value) === text.replace(/\.0$/, '')) return
      const path = pathOf().map(String)
      const key = path.pop() ?? ''
      const parent = Object(path.reduce((part: unknown, step) => own(Object(part), step), parsed))
      // Of a key that is there twice, only the last value was kept.
      if (own(parent, key) === value) placeNumeral(parent, key, numeralOf(text, value))
    },
  })
  return parsed
}
