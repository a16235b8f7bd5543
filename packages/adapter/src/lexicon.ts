import { type JsonObject, mapValues, own, show, UsageError } from '@nil-bench/base'
import { NIL_VERSION, RESOURCE_VERBS, VERB_PATTERN } from '@nil-bench/protocol'
import * as z from 'zod'
import type { AdapterOptions, FieldDefinition, QueryDefinition, VerbDefinition } from './definition.ts'
import { parseOrRefuse, Refused } from './refused.ts'
import { RESOURCE_WRITES, readResource } from './resource-verbs.ts'

export const systemOf = ({ system = 'unnamed' }: AdapterOptions) => system

function offers({ resources = RESOURCE_VERBS }: AdapterOptions, verb: string): boolean {
  return (resources as readonly string[]).includes(verb)
}

function undeclared(verb: string): Refused {
  if (!VERB_PATTERN.test(verb))
    return new Refused('MALFORMED', `${show(verb)} is not a verb.`, { field: 'verb' })
  return new Refused('UNKNOWN_VERB', `The verb ${verb} is not declared.`)
}

export function assertWellFormed({ verbs = {}, queries = {}, token, ownerToken }: AdapterOptions): void {
  for (const verb of [...Object.keys(verbs), ...Object.keys(queries)]) {
    if (!VERB_PATTERN.test(verb) || Object.hasOwn(RESOURCE_WRITES, verb) || verb === 'resource.read') {
      throw new UsageError(
        `createAdapter: ${show(verb)} cannot be declared. Name it like "crm.log_note", outside the four resource verbs.`,
      )
    }
  }
  if (ownerToken !== undefined && ownerToken === token) {
    throw new UsageError(
      'createAdapter: an agent that holds ownerToken could approve itself. Give the owner another token.',
    )
  }
}

export function declaredVerb(options: AdapterOptions, verb: string): VerbDefinition {
  const definition = own(offers(options, verb) ? RESOURCE_WRITES : options.verbs, verb)
  if (!definition) throw undeclared(verb)
  return definition
}

/** Refuses unknown arguments even when the schema would strip them, so that none is dropped silently. */
export function parseArgs(schema: z.ZodType, args: JsonObject): unknown {
  const parsed = parseOrRefuse(schema, args, 'INVALID_ARGS')
  const stripped =
    schema instanceof z.ZodObject && Object.keys(args).find((key) => !Object.hasOwn(Object(parsed), key))
  if (stripped)
    throw new Refused('INVALID_ARGS', `The argument ${show(stripped)} is not declared.`, { field: stripped })
  return parsed
}

export function answerQuery(
  options: AdapterOptions,
  verb: string,
  args: JsonObject,
): JsonObject | Promise<JsonObject> {
  if (verb === 'resource.read' && offers(options, verb)) return readResource(options, args)
  const query = own(options.queries, verb)
  if (!query) throw undeclared(verb)
  return query.run(parseArgs(query.args, args), options.backend)
}

function describeField(name: string, field: FieldDefinition): JsonObject {
  return {
    name,
    type: field.type,
    required: field.required ?? false,
    ...(field.type === 'select' && { options: field.options.map((value) => ({ value, label: value })) }),
    ...(field.type === 'relation' && { relation: field.relation }),
  }
}

function describeVerb(verb: string, { args, description }: VerbDefinition | QueryDefinition): JsonObject {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(args, { io: 'input', unrepresentable: 'any' })
  return {
    verb,
    ...(description && { description }),
    required: schema.required ?? [],
    args_schema: schema as JsonObject,
  }
}

/** The skeleton: exactly what can be expressed. */
export function describe(options: AdapterOptions): JsonObject {
  const { verbs = {}, queries = {}, resources = RESOURCE_VERBS } = options
  return {
    nil: NIL_VERSION,
    system: systemOf(options),
    ...(options.version && { version: options.version }),
    verbs: [...resources, ...Object.keys(verbs), ...Object.keys(queries)],
    targets: mapValues(options.targets, ({ fields = {} }) => ({
      exists: true,
      fields: Object.entries(fields).map(([name, field]) => describeField(name, field)),
    })),
    verb_details: Object.entries(verbs).map(([name, verb]) => ({
      ...describeVerb(name, verb),
      tier: verb.tier ?? 'MEDIUM',
    })),
    query_verb_details: Object.entries(queries).map(([name, query]) => describeVerb(name, query)),
  }
}
