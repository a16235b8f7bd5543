import { isObject, type Json, type JsonObject, mapValues, own } from '@nil-bench/base'
import type { FunctionDocument } from '@nil-bench/datasets'
import { type DescribedField, RESOURCE_VERBS, type Skeleton } from '@nil-bench/protocol'
import { fromJsonSchema, toOpenAiTool } from './tools.ts'

const CATEGORY = 'nil_multiple'

const FIELD_TYPES: [RegExp, string][] = [
  [/int/i, 'integer'],
  [/num|float|decimal|monet/i, 'float'],
  [/bool/i, 'boolean'],
]

const dict = (properties: JsonObject, required: string[]): JsonObject => ({
  type: 'dict',
  properties,
  required,
})

function fieldSchema({ type = '', options }: DescribedField): JsonObject {
  return {
    type: FIELD_TYPES.find(([pattern]) => pattern.test(type))?.[1] ?? 'string',
    ...(options?.length && { enum: options }),
  }
}

function resourceDocument(verb: string, { targets }: Skeleton): FunctionDocument {
  const fields = Object.entries(targets).flatMap(([name, target]) =>
    target.fields.length > 0 ? `${name} has ${target.fields.map((field) => field.name).join(', ')}` : [],
  )
  const target = { type: 'string', description: 'The kind of record.', enum: Object.keys(targets) }
  const id = { type: 'string', description: 'The record’s id.' }
  const data = { type: 'dict', description: `Field names and values. ${fields.join('; ')}`.trim() }
  const [description = '', properties = {}] =
    own<[string, JsonObject]>(
      {
        'resource.create': ['Create a record.', { target, data }],
        'resource.update': ['Change some fields of a record.', { target, id, data }],
        'resource.delete': ['Delete a record.', { target, id }],
        'resource.read': ['List the records of a kind.', { target }],
      },
      verb,
    ) ?? []
  return { name: verb, description, parameters: dict(properties, Object.keys(properties)) }
}

/** A verb's document, where `describe` says what it takes. */
function documentOf(verb: string, skeleton: Skeleton): FunctionDocument | undefined {
  if (RESOURCE_VERBS.some((name) => name === verb)) return resourceDocument(verb, skeleton)
  const details = [...skeleton.verb_details, ...skeleton.query_verb_details].find(
    (entry) => entry.verb === verb,
  )
  if (!details) return undefined
  const { required = [], args_schema: schema, description = `${verb.replace(/[._]/g, ' ')}.` } = details
  const listed = dict(Object.fromEntries(required.map((name) => [name, { type: 'string' }])), required)
  return {
    name: verb,
    description,
    parameters: schema ? { required: [], ...fromJsonSchema(schema) } : listed,
  }
}

/** An example value with only the required properties. */
function exampleOf(schema: Json | undefined, name: string): Json {
  const { type, enum: options, properties, required, items } = isObject(schema) ? schema : {}
  if (Array.isArray(options)) return options[0] ?? null
  if (type === 'array') return [exampleOf(items, name)]
  if (type !== 'dict')
    return own<Json>({ integer: 7, float: 12.5, boolean: true }, String(type)) ?? `sample ${name}`
  const names = Array.isArray(required) ? required.map(String) : []
  return Object.fromEntries(
    names.map((key) => [key, exampleOf(isObject(properties) ? properties[key] : undefined, key)]),
  )
}

/** In BFCL's keys, every member of a dict is a list of the values that are allowed. */
const asAllowed = (value: Json): Json =>
  isObject(value)
    ? mapValues(value, (member) => [asAllowed(member)])
    : Array.isArray(value)
      ? value.map(asAllowed)
      : value

function examplesOf({ name, parameters }: FunctionDocument, { targets }: Skeleton): JsonObject[] {
  const example = exampleOf(parameters, name) as JsonObject
  if (!RESOURCE_VERBS.some((verb) => verb === name)) return [example]
  return Object.entries(targets).map(([target, { fields }]) => {
    const writable = fields.filter((field) => !field.readonly && field.name !== 'id')
    const chosen = writable.filter((field, i) => i === 0 || (field.required && name === 'resource.create'))
    const data = Object.fromEntries(
      (chosen.length > 0 ? chosen : [{ name: 'name' }]).map((field) => [
        field.name,
        exampleOf(fieldSchema(field), field.name),
      ]),
    )
    return { ...example, target, ...('data' in example && { data }) }
  })
}

/** The files of a BFCL set for an adapter, and the verbs that `describe` says too little about. */
export function exportBfcl(skeleton: Skeleton): {
  files: Record<string, string>
  questions: number
  skipped: string[]
} {
  const functions = skeleton.verbs.flatMap((verb) => documentOf(verb, skeleton) ?? [])
  const items = functions.flatMap((document) =>
    examplesOf(document, skeleton).map((args) => ({ document, args })),
  )
  const lines = (make: (item: (typeof items)[number]) => object) =>
    items.map((item, i) => `${JSON.stringify({ id: `${CATEGORY}_${i}`, ...make(item) })}\n`).join('')
  const ask = ({ document, args }: (typeof items)[number]) =>
    [
      document.description,
      ...Object.entries(args).map(([name, value]) => `The ${name} is ${JSON.stringify(value)}.`),
    ].join(' ')
  return {
    files: {
      'functions.json': `${JSON.stringify(functions, null, 2)}\n`,
      'openai-tools.json': `${JSON.stringify(functions.map(toOpenAiTool), null, 2)}\n`,
      [`BFCL_v4_${CATEGORY}.json`]: lines((item) => ({
        question: [[{ role: 'user', content: ask(item) }]],
        function: functions,
      })),
      [`possible_answer/BFCL_v4_${CATEGORY}.json`]: lines(({ document, args }) => ({
        ground_truth: [{ [document.name]: asAllowed(args) }],
      })),
    },
    questions: items.length,
    skipped: skeleton.verbs.filter((verb) => !functions.some(({ name }) => name === verb)),
  }
}
