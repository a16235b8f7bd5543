import { type JsonObject, jsonObject, own, show } from '@nil-bench/base'
import * as z from 'zod'
import { type AdapterOptions, defineVerb, type VerbDefinition } from './definition.ts'
import { parseOrRefuse, Refused } from './refused.ts'
import { declaredTarget } from './resolve.ts'
import type { Step } from './steps.ts'

const PAGE = 200
const target = z.string()
const id = z.string()
const patch = jsonObject.refine((data) => Object.keys(data).length > 0, 'name at least one field')

export const RESOURCE_WRITES: Record<string, VerbDefinition> = {
  'resource.create': defineVerb({
    description: 'Create a record in a target.',
    args: z.strictObject({ target, data: jsonObject }),
    plan: (args) => ({ changes: [{ operation: 'create', ...args }] }),
  }),
  'resource.update': defineVerb({
    description: 'Change some fields of a record.',
    args: z.strictObject({ target, id, data: patch }),
    plan: (args) => ({ changes: [{ operation: 'update', ...args }] }),
  }),
  'resource.delete': defineVerb({
    description: 'Delete a record.',
    args: z.strictObject({ target, id }),
    plan: (args) => ({ changes: [{ operation: 'delete', ...args }] }),
  }),
}

/** Expresses a step as a call of the equivalent generic verb. */
export function asResourceCall({ target, id, before, after }: Step): { verb: string; resolved: JsonObject } {
  if (before === null) return { verb: 'resource.create', resolved: { target, data: after } }
  if (after === null) return { verb: 'resource.delete', resolved: { target, id } }
  return { verb: 'resource.update', resolved: { target, id, data: after } }
}

const readSchema = z.strictObject({ target, match: jsonObject.optional() })

export async function readResource(options: AdapterOptions, input: JsonObject): Promise<JsonObject> {
  const { target, match = {} } = parseOrRefuse(readSchema, input, 'INVALID_ARGS')
  const { fields } = declaredTarget(options, target)
  const unknown = fields && Object.keys(match).find((name) => name !== 'id' && !own(fields, name))
  if (unknown !== undefined) {
    throw new Refused('INVALID_ARGS', `The field ${show(unknown)} is not declared.`, { field: unknown })
  }
  const found = await options.backend.find(target, match, PAGE + 1)
  const items = found.slice(0, PAGE)
  return { target, count: items.length, items, ...(found.length > PAGE && { truncated: true }) }
}
