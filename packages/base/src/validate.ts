import * as z from 'zod'
import { lazy } from './collections.ts'
import { UsageError } from './errors.ts'
import { isObject, type JsonObject, own } from './json.ts'
import { didYouMean, isMisspelt, printable, show } from './text.ts'

/** A JSON object taken as it is: `z.record` would copy it and drop a key named `__proto__`. */
export const jsonObject = z.custom<JsonObject>(isObject, 'expected an object')

type Issue = z.core.$ZodIssue

/** The schemas that a value may have, with optional, default, pipe and union taken off. */
export function alternativesOf(schema: z.core.$ZodType): z.core.$ZodType[] {
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(alternativesOf)
  if (schema instanceof z.ZodPipe) {
    return alternativesOf(schema.in instanceof z.ZodTransform ? schema.out : schema.in)
  }
  const { def } = schema._zod
  return 'innerType' in def ? alternativesOf(def.innerType as z.core.$ZodType) : [schema]
}

function keysAt(schema: z.core.$ZodType, [step, ...rest]: readonly PropertyKey[]): string[] {
  return alternativesOf(schema).flatMap((option) => {
    if (step === undefined) return option instanceof z.ZodObject ? Object.keys(option.shape) : []
    if (option instanceof z.ZodArray) return keysAt(option.element, rest)
    if (option instanceof z.ZodRecord) return keysAt(option.valueType, rest)
    const member = option instanceof z.ZodObject && own<z.core.$ZodType>(option.shape, String(step))
    return member ? keysAt(member, rest) : []
  })
}

/** Picks the most useful issue: an unknown key before a missing one, and for a union its closest branch. */
function mostTelling(issues: readonly Issue[]): Issue | undefined {
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0]
  if (issue?.code !== 'invalid_union') return issue
  const [nearest] = issue.errors
    .filter((branch) => branch.some(({ path, code }) => path.length > 0 || code === 'unrecognized_keys'))
    .sort((a, b) => a.length - b.length)
  const inner = nearest && mostTelling(nearest)
  return inner ? { ...inner, path: [...issue.path, ...inner.path] } : issue
}

function valueAt(input: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce((value, step) => own(Object(value), String(step)), input)
}

/** One sentence on why a value does not fit its schema, naming the field. */
export function explainMisfit(schema: z.ZodType, input: unknown, error: z.ZodError): string {
  const issue = mostTelling(error.issues)
  if (!issue) return error.message
  const field = z.core.toDotPath(issue.path)
  const at = field ? `${field}: ` : ''
  if (issue.code === 'unrecognized_keys') {
    const [key = ''] = issue.keys
    return `${at}unknown key ${show(key)}. ${didYouMean(key, keysAt(schema, issue.path))}`
  }
  const value = valueAt(input, issue.path)
  if (value === undefined && issue.code !== 'custom') return `${field || 'the value'} is missing.`
  if (issue.code === 'invalid_value' && typeof value === 'string') {
    const valid = issue.values.map(String)
    const advice = isMisspelt(value, valid) ? didYouMean(value, valid) : `Use one of: ${valid.join(', ')}.`
    return `${at}unknown value ${show(value)}. ${advice}`
  }
  return `${at}${issue.message.replace(/^Invalid input: /, '')}.`
}

/** Validates outside data, or throws one error that says where it came from and what is wrong. */
export function validate<S extends z.ZodType>(schema: S, input: unknown, source: string): z.output<S> {
  // Generating a parser for each object costs more than it saves; a hot schema is `compiled` instead.
  const result = schema.safeParse(input, { jitless: true })
  if (result.success) return result.data
  throw new UsageError(printable(`${source}: ${explainMisfit(schema, input, result.error)}`))
}

/** A schema for a hot path, compiled when it is first used. */
export function compiled<S extends z.ZodType>(schema: S): () => S {
  return lazy(() => z.compile(schema))
}
