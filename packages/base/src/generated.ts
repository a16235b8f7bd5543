import { mapValues } from './collections.ts'
import { isObject, type Json } from './json.ts'

// Values that differ from run to run, known by their form. A name says nothing: `accountId` may be the very leak.

/** A date with a time, a time, or the seconds or milliseconds since 1970. */
const TIME =
  /\d{4}-\d\d-\d\d[T ]\d[\d:.]+(Z|[+-]\d\d(:?\d\d)?)?|\b\d\d:\d\d:\d\d\b|\b1\d{9}(\d{3})?(\.\d+)?\b/g
const RANDOM_ID = /[\da-f]{8}-[\da-f]{4}-[\da-f-]*|[\da-f]{20,}/gi

export const hasRandomId = (text: string) => text.search(RANDOM_ID) >= 0

function without(pattern: RegExp, value: Json): Json {
  if (Array.isArray(value)) return value.map((item) => without(pattern, item))
  if (isObject(value)) return mapValues(value, (member) => without(pattern, member))
  return String(value).search(pattern) < 0 ? value : String(value).replace(pattern, '*')
}

/** Two runs in the same second or on the same day give the same time, so comparing runs cannot find one. */
export const withoutTimes = (value: Json | undefined) => without(TIME, value ?? null)

export const withoutTimesAndRandomIds = (value: Json | undefined) => without(RANDOM_ID, withoutTimes(value))
