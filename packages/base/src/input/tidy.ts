import * as z from 'zod'
import { mapValues, memoize } from '../collections.ts'
import { UsageError } from '../errors.ts'
import { isObject, type JsonObject } from '../json.ts'
import { parseEmbedded } from '../python-literal.ts'
import { printable, show } from '../text.ts'
import { alternativesOf, validate } from '../validate.ts'
import { numeralAt } from './numbers.ts'
import type { Row } from './row.ts'

/** Normalises a key by ignoring case, spaces, dashes and underscores. */
function foldKey(key: string): string {
  return key.toLowerCase().replace(/[\s_-]+/g, '')
}

function listFrom(text: string): unknown {
  if (text.trimStart().startsWith('[')) return parseEmbedded(text) ?? text
  return text.split(/[,;]/).flatMap((item) => item.trim() || [])
}

const alternatives = memoize(alternativesOf)
const expects = (schema: z.core.$ZodType, type: string) =>
  alternatives(schema).some((option) => option._zod.def.type === type)
const keysByFold = memoize(
  (schema: z.ZodObject) => new Map(Object.keys(schema.shape).map((key) => [foldKey(key), key])),
)

/** A member of a list or an object. A number such as 007 or 1.10 is read as the type that is expected. */
function memberFor(schema: z.core.$ZodType, parent: object, key: string | number): unknown {
  const numeral = numeralAt(parent, key)
  if (numeral && expects(schema, 'string')) return numeral.text
  return numeral && expects(schema, 'number') ? numeral.value : Reflect.get(parent, key)
}

function tidyObject(schema: z.ZodObject, value: JsonObject, where: string): unknown {
  const spelling = new Map<string, string>()
  const entries = Object.entries(value).flatMap(([typed, member]) => {
    const key = keysByFold(schema).get(foldKey(typed))
    if (key === undefined) return [[typed, member]]
    const other = spelling.get(key)
    if (other !== undefined) {
      throw new UsageError(
        printable(`${where}: ${show(other)} and ${show(typed)} are the same field. Keep one.`),
      )
    }
    spelling.set(key, typed)
    const field = schema.shape[key]
    // Exporters write null for a field that was left out.
    if (member === null && !field.safeParse(null).success) return []
    return [[key, tidy(field, memberFor(field, value, typed), where)]]
  })
  return Object.fromEntries(entries)
}

function tidyText(schema: z.core.$ZodType, text: string): unknown {
  if (expects(schema, 'string') || expects(schema, 'unknown')) return text
  const word = alternatives(schema)
    .flatMap((option) => (option instanceof z.ZodEnum ? option.options : []))
    .find((option) => foldKey(String(option)) === foldKey(text))
  if (word !== undefined) return word
  if (expects(schema, 'array')) return listFrom(text)
  if (expects(schema, 'number') && /^\s*-?\d+(\.\d+)?\s*$/.test(text)) return Number(text)
  if (expects(schema, 'boolean') && /^\s*(true|false)\s*$/i.test(text)) return /true/i.test(text)
  return text.trimStart().startsWith('{') ? (parseEmbedded(text) ?? text) : text
}

/** Coerces a loosely written value to the type that the schema expects. Free-form data is left alone. */
function tidy(schema: z.core.$ZodType, typed: unknown, where: string): unknown {
  const value = typeof typed === 'string' ? tidyText(schema, typed) : typed
  for (const option of alternatives(schema)) {
    if (option instanceof z.ZodArray && Array.isArray(value)) {
      return value.map((_, i) => tidy(option.element, memberFor(option.element, value, i), where))
    }
    if (!isObject(value)) continue
    if (option instanceof z.ZodObject) return tidyObject(option, value, where)
    if (option instanceof z.ZodRecord) return mapValues(value, (item) => tidy(option.valueType, item, where))
    if (option instanceof z.ZodArray) return [tidy(option.element, value, where)]
  }
  return value
}

/** Validates a row of a user's file, after unambiguous coercions. */
export function parseRow<S extends z.ZodType>(schema: S, { value, where }: Row): z.output<S> {
  return validate(schema, tidy(schema, value, where), where)
}

/** Whether a row has a field, however its name is spelt. */
export function hasField({ value }: Row, name: string): boolean {
  return isObject(value) && Object.keys(value).some((key) => foldKey(key) === foldKey(name))
}
