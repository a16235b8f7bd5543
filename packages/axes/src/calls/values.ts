import { nestsTooDeep, tryParseJson } from '@nil-bench/base'
import { parse } from 'lossless-json'

/** A number that knows whether it was written as 5 or as 5.0. */
export class Numeral {
  readonly value: number
  readonly isFloat: boolean

  constructor(value: number, isFloat: boolean) {
    this.value = value
    this.isFloat = isFloat
  }
}

export type Value = null | boolean | string | Numeral | Value[] | Dict
export type Dict = { [key: string]: Value }
export type Kind = 'none' | 'boolean' | 'string' | 'integer' | 'float' | 'array' | 'dict'

export function kindOf(value: Value): Kind {
  if (value === null) return 'none'
  if (value instanceof Numeral) return value.isFloat ? 'float' : 'integer'
  if (Array.isArray(value)) return 'array'
  return typeof value === 'object' ? 'dict' : typeof value === 'string' ? 'string' : 'boolean'
}

export const isDict = (value: Value | undefined): value is Dict =>
  value !== undefined && kindOf(value) === 'dict'

/** Parses JSON text, or returns undefined if it is not JSON. */
export function readLossless(text: string): Value | undefined {
  const plain = tryParseJson(text)
  if (plain === undefined || nestsTooDeep(plain)) return undefined
  // The library would assign this key as a prototype, and the argument would vanish.
  const safe = text.replace(/"__proto__"(?=\s*:)/g, '"__proto__ "')
  const parseNumber = (digits: string) => new Numeral(Number(digits), /[.eE]/.test(digits))
  return parse(safe, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue }) as Value
}

/** Python's equality, under which 1, 1.0 and true are the same. */
export function equal(a: Value | undefined, b: Value | undefined): boolean {
  const numeric = (value: typeof a) =>
    value instanceof Numeral ? value.value : typeof value === 'boolean' ? Number(value) : value
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, i) => equal(item, b[i]))
  if (!isDict(a)) return numeric(a) === numeric(b)
  return (
    isDict(b) &&
    Object.keys(a).length === Object.keys(b).length &&
    Object.keys(a).every((key) => equal(a[key], b[key]))
  )
}

export function normalised(value: Value): Value {
  return typeof value === 'string'
    ? value
        .replace(/[ ,./\-_*^]/g, '')
        .toLowerCase()
        .replaceAll("'", '"')
    : value
}
