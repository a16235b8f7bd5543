import {
  isObject,
  type Json,
  type JsonObject,
  mapValues,
  numeralAt,
  own,
  printable,
  UsageError,
} from '@nil-bench/base'

function alternativesOf(schema: Json | undefined): JsonObject[] {
  if (!isObject(schema)) return []
  return [schema, ...[schema.anyOf, schema.oneOf].flat().flatMap(alternativesOf)]
}

/**
 * Gives each unquoted number in `value` the type that its JSON Schema declares: 007 is 7 as a number, and 1.10
 * is "1.10" as a string. It returns a copy, as calls with other schemas may share the value by a YAML alias.
 */
export function withDeclaredNumbers<T extends Json>(value: T, schema: Json | undefined, where: string): T {
  if (typeof value !== 'object' || value === null) return value
  const read = (member: Json, key: string | number): Json => {
    const declared = alternativesOf(schema).flatMap(({ items, properties, additionalProperties }) =>
      alternativesOf(
        typeof key === 'number' ? items : (own<Json>(Object(properties), key) ?? additionalProperties),
      ),
    )
    const numeral = numeralAt(value, key)
    if (!numeral) return withDeclaredNumbers(member, { anyOf: declared }, `${where}.${key}`)
    const types = declared.flatMap(({ type }) => type)
    const isNumber = types.includes('number') || types.includes('integer')
    if (isNumber === types.includes('string')) return member
    if (!isNumber) return numeral.text
    if (numeral.isExact) return numeral.value
    throw new UsageError(
      printable(`${where}.${key}: a number cannot hold ${numeral.text} exactly. Declare it as a string.`),
    )
  }
  return (Array.isArray(value) ? value.map(read) : mapValues(value as JsonObject, read)) as T
}
