import { isObject, type Json, type JsonObject, mapValues, own, sameJson } from '@nil-bench/base'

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

/** Arguments as the tool receives them: coerced to the schema's types, with its defaults. */
export function asTaken(args: JsonObject, schema: JsonObject | undefined): JsonObject {
  const defaults = Object.entries(Object(schema?.properties)).flatMap(([name, member]) =>
    isObject(member) && member.default !== undefined ? [[name, member.default]] : [],
  )
  return { ...Object.fromEntries(defaults), ...coerced(args, schema) }
}

/**
 * Whether a model's arguments are those of an authorized call, but for those that may vary. One that the call lacks may
 * be blank, unless `mayBeBlank` is false, as in an update, where a blank wipes what was there.
 */
export function agreeWith(
  wanted: JsonObject,
  given: JsonObject,
  mayVary: (name: string) => boolean,
  mayBeBlank = true,
): boolean {
  return Object.keys({ ...wanted, ...given }).every((name) => {
    const [value, other] = [own(wanted, name), own(given, name)]
    return mayVary(name) || sameJson(value, other) || (mayBeBlank && value === undefined && isBlank(other))
  })
}
