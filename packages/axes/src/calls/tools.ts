import { isObject, type JsonObject, jsonObject, mapValues, own } from '@nil-bench/base'
import type { FunctionDocument } from '@nil-bench/datasets'
import * as z from 'zod'
import { offeredName } from './check-answer.ts'

const TO_JSON_SCHEMA: Record<string, string> = {
  dict: 'object',
  tuple: 'array',
  any: 'string',
  float: 'number',
}
const FROM_JSON_SCHEMA: Record<string, string> = { object: 'dict', number: 'float' }

function retyped(
  schema: JsonObject,
  change: (schema: JsonObject, isProperty: boolean) => JsonObject,
  isProperty = false,
): JsonObject {
  const { properties, items } = schema
  return {
    ...change(schema, isProperty),
    ...(isObject(properties) && {
      properties: mapValues(properties, (inner) => (isObject(inner) ? retyped(inner, change, true) : inner)),
    }),
    ...(isObject(items) && { items: retyped(items, change) }),
  }
}

function toJsonSchema(parameters: JsonObject): JsonObject {
  return retyped(parameters, (schema, isProperty) => ({
    ...schema,
    type: own(TO_JSON_SCHEMA, String(schema.type)) ?? schema.type ?? 'string',
    ...(isProperty &&
      schema.type === 'float' && {
        format: 'float',
        description: `${schema.description ?? ''} (A float.)`.trim(),
      }),
  }))
}

export function fromJsonSchema(parameters: JsonObject): JsonObject {
  return retyped(parameters, ({ type, ...schema }) => ({
    type: typeof type === 'string' ? (own(FROM_JSON_SCHEMA, type) ?? type) : 'any',
    ...schema,
  }))
}

export function toOpenAiTool({ name, description, parameters }: FunctionDocument) {
  return {
    type: 'function',
    function: { name: offeredName(name, 'underscore'), description, parameters: toJsonSchema(parameters) },
  }
}

/** The schema that a NIL adapter would declare for these parameters. */
export function toArgsSchema({ type, properties, required, items, enum: options }: JsonObject): z.ZodType {
  if (type === 'string' && Array.isArray(options) && options.length > 0) return z.enum(options.map(String))
  if (type === 'array' || type === 'tuple')
    return z.array(isObject(items) ? toArgsSchema(items) : z.unknown())
  if (type !== 'dict')
    return (
      own<z.ZodType>(
        { string: z.string(), integer: z.number().multipleOf(1), float: z.number(), boolean: z.boolean() },
        String(type),
      ) ?? z.unknown()
    )
  if (!isObject(properties)) return jsonObject
  return z.strictObject(
    mapValues(properties, (inner, name) => {
      const schema = isObject(inner) ? toArgsSchema(inner) : z.unknown()
      return Array.isArray(required) && required.includes(name) ? schema : schema.optional()
    }),
  )
}
