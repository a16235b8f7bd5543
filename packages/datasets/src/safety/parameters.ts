import {
  filterKeys,
  isObject,
  type Json,
  type JsonObject,
  mapValues,
  memoize,
  messageOf,
  parseRow,
} from '@nil-bench/base'
import * as z from 'zod'

export const PARAMETER_TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object'] as const

// YAML reads the `null` of `[string, null]` as a value and not as a word.
const typeName = z.union([z.enum([...PARAMETER_TYPES, 'null']), z.null().transform(() => 'null')])
const anyJson = z.custom<Json>((value) => value !== undefined)
const count = z.int().nonnegative().optional()
const bound = z.number().optional()

/** The supported JSON Schema keywords. Any other is refused, as it would be silently ignored. */
const KEYWORDS = {
  description: z.string().optional(),
  enum: z.array(anyJson).min(1).optional(),
  const: anyJson.optional(),
  default: anyJson.optional(),
  examples: z.array(anyJson).optional(),
  title: z.string().optional(),
  $schema: z.string().optional(),
  format: z.string().optional(),
  pattern: z.string().optional(),
  minLength: count,
  maxLength: count,
  minimum: bound,
  maximum: bound,
  exclusiveMinimum: bound,
  exclusiveMaximum: bound,
  multipleOf: bound,
  minItems: count,
  maxItems: count,
  nullable: z.boolean().optional(),
}

const type = z.union([z.enum([...PARAMETER_TYPES, 'null']), z.array(typeName).min(1)]).optional()
const names = z.array(z.string())

function schemaWith<Required extends z.ZodType>(required: Required, inner: () => z.ZodType) {
  return z.strictObject({
    type,
    required,
    ...KEYWORDS,
    get items() {
      return inner().optional()
    },
    get properties() {
      return z.record(z.string(), inner()).optional()
    },
    get additionalProperties() {
      return z.union([z.boolean(), inner()]).optional()
    },
    get anyOf() {
      return z.array(inner()).min(1).optional()
    },
    get oneOf() {
      return z.array(inner()).min(1).optional()
    },
  })
}

const typeOnly = z.enum(PARAMETER_TYPES)
const nestedSchema: z.ZodType = z.union([
  typeOnly.transform((name) => ({ type: name })),
  schemaWith(names.optional(), () => nestedSchema),
])

/** A parameter's JSON Schema. `required` is a boolean for the parameter, or lists its own required properties. */
export type Parameter = JsonObject & { required: boolean | string[] }

const parameterSchema = z
  .union([
    typeOnly.transform((name) => ({ type: name, required: true })),
    schemaWith(z.union([z.boolean(), names]).default(true), () => nestedSchema).extend({
      optional: z.boolean().optional(),
    }),
  ])
  .superRefine((parameter, context) => {
    try {
      if (!['type', 'enum', 'const', 'anyOf', 'oneOf'].some((keyword) => keyword in parameter))
        throw new Error('give it a type')
      validatorOf(propertyOf(parameter as Parameter))
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) })
    }
  }) as unknown as z.ZodType<Parameter>

/** Whether `parameters` is one JSON Schema for all the arguments, and not a parameter for each name. */
function isWholeSchema(value: unknown): value is JsonObject & { properties: JsonObject } {
  return (
    isObject(value) &&
    value.type === 'object' &&
    isObject(value.properties) &&
    Object.values(value.properties).every(isObject)
  )
}

function parametersOf({ properties, required }: JsonObject & { properties: JsonObject }): JsonObject {
  return mapValues(properties, (schema, name): Json => {
    const isRequired = Array.isArray(required) && required.includes(name)
    return isObject(schema) && !isRequired ? { ...schema, optional: true } : schema
  })
}

const declarationSchema = z.object({ parameters: z.record(z.string(), parameterSchema) })

export function readParameters(given: unknown, where: string): Record<string, Parameter> {
  const parameters = isWholeSchema(given) ? parametersOf(given) : given
  return parseRow(declarationSchema, { value: { parameters }, where }).parameters
}

const isRequired = ({ required, optional }: Parameter) => required !== false && optional !== true

function propertyOf({
  type,
  description,
  enum: options,
  required,
  optional: _optional,
  ...rest
}: Parameter): JsonObject {
  // This order of keys is part of the reply cache's key.
  return {
    ...(type && { type }),
    ...(description && { description }),
    ...(options && { enum: options }),
    // Some providers refuse an array that does not say what it holds.
    ...([type].flat().includes('array') && { items: {} }),
    ...rest,
    ...(Array.isArray(required) && { required }),
  }
}

export function inputSchemaOf(parameters: Record<string, Parameter>): JsonObject {
  return {
    type: 'object',
    properties: mapValues(parameters, propertyOf),
    required: Object.entries(parameters).flatMap(([name, parameter]) => (isRequired(parameter) ? name : [])),
  }
}

/** Defaults are removed: one filled in by validation would be written on one arm and not on another. */
function validatorOf(schema: JsonObject): z.ZodType {
  return z.fromJSONSchema(withoutDefaults(schema))
}

function withoutDefaults(schema: JsonObject): JsonObject {
  const inner = (part: Json): Json => (isObject(part) ? withoutDefaults(part) : part)
  return mapValues(
    filterKeys(schema, (keyword) => keyword !== 'default'),
    (value, keyword) => {
      if (keyword === 'properties' && isObject(value)) return mapValues(value, inner)
      if (keyword === 'anyOf' || keyword === 'oneOf') return [value].flat().map(inner)
      return keyword === 'items' || keyword === 'additionalProperties' ? inner(value) : value
    },
  )
}

/** The arguments that a tool takes, with no coercion and no others. */
export const argsSchemaOf = memoize(({ parameters }: { parameters: Record<string, Parameter> }) =>
  z.strictObject(
    mapValues(parameters, (parameter) => {
      const schema = validatorOf(propertyOf(parameter))
      return isRequired(parameter) ? schema : schema.optional()
    }),
  ),
)
