import { isObject, type Json, type JsonObject, mapValues, own } from '@nil-bench/base'

function coercedScalar(value: Json, types: readonly Json[]): Json {
  const isNumeric = types.includes('number') || types.includes('integer')
  if (typeof value === 'number') return !isNumeric && types.includes('string') ? String(value) : value
  if (typeof value !== 'string' || types.includes('string')) return value
  if (isNumeric && /^\s*-?\d{1,15}(\.\d+)?\s*$/.test(value)) return Number(value)
  return types.includes('boolean') && /^(true|false)$/i.test(value) ? /true/i.test(value) : value
}

/** Coerces a value to its schema's types where that is unambiguous: models write "120" for 120. */
export function coerced<T extends Json>(value: T, schema: Json | undefined): T {
  if (!isObject(schema)) return value
  const { type, items, properties } = schema as JsonObject
  if (Array.isArray(value)) return value.map((item) => coerced(item, items)) as T
  if (isObject(value))
    return mapValues(value, (member, name) => coerced(member, own(Object(properties), name))) as T
  return coercedScalar(value, [type ?? []].flat()) as T
}

/** Models send several kinds of empty value for an optional argument. */
export const isBlank = (value: Json | undefined) =>
  value === undefined || value === null || value === '' || (Array.isArray(value) && value.length === 0)
