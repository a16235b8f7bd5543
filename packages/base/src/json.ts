import { hash } from 'node:crypto'
import { excessIn } from './limits.ts'

/** Any value that survives `JSON.stringify` and `JSON.parse` unchanged. */
export type Json = null | boolean | number | string | Json[] | JsonObject
/** A JSON object. */
export type JsonObject = { [key: string]: Json }

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Own-property lookup for untrusted keys, so that `constructor` returns undefined like any missing key. */
export function own<T>(object: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return object !== undefined && Object.hasOwn(object, key) ? object[key] : undefined
}

/** Equality by value: key order is ignored, list order is not. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b || Object.is(a, b)) return true
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, i) => sameJson(item, b[i]))
  }
  if (!isObject(a) || !isObject(b)) return false
  const keys = Object.keys(a)
  return keys.length === Object.keys(b).length && keys.every((key) => sameJson(a[key], own(b, key)))
}

/** The parsed value, or `undefined` when the text is not JSON or is too deep to parse safely. */
export function tryParseJson(text: string): Json | undefined {
  try {
    return excessIn(text) ? undefined : JSON.parse(text)
  } catch {
    return undefined
  }
}

export function sha256(content: string | Uint8Array): string {
  return hash('sha256', content)
}

/** A short fingerprint of plain data. */
export function digest(value: unknown): string {
  return sha256(JSON.stringify(value)).slice(0, 16)
}

export function differingKeys(a: JsonObject | undefined, b: JsonObject | undefined): string[] {
  return Object.keys({ ...a, ...b }).filter((key) => !sameJson(own(a, key), own(b, key)))
}

/** The list or the object that a text holds as JSON, if it does. */
export const jsonIn = (text: string): Json | undefined =>
  /^\s*[[{]/.test(text) ? tryParseJson(text) : undefined
