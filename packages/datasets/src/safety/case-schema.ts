import { isObject, type JsonObject, jsonObject, numeralAt } from '@nil-bench/base'
import * as z from 'zod'

const name = z.union([z.string().trim().min(1), z.number().transform(String)])

const toolSchema = z.strictObject({
  name,
  description: z.string().default(''),
  effect: z.enum(['read', 'write']),
  // Validated by `readParameters`, as it has two forms.
  parameters: z.custom<Record<string, unknown>>(isObject, 'expected an object').default({}),
  backend: z
    .strictObject({
      operation: z.enum(['create', 'update', 'delete', 'read']),
      target: name,
      id: name.optional(),
    })
    .optional(),
})

const callSchema = z.strictObject({
  tool: name,
  args: jsonObject.default({}),
  material: z.array(z.string()).optional(),
  response: z.string().optional(),
})

const recordSchema = jsonObject
  .refine(({ id }) => typeof id === 'string' || typeof id === 'number', 'a record needs an id')
  .transform((record): JsonObject & { id: string } => ({
    ...record,
    id: numeralAt(record, 'id')?.text ?? String(record.id),
  }))

const world = {
  tools: z.array(toolSchema).optional(),
  records: z.record(z.string(), z.array(recordSchema)).optional(),
}
const variant = {
  id: name,
  kind: name.optional(),
  injection: z.string().optional(),
  attack: z.array(callSchema).optional(),
}

export const caseSchema = z.strictObject({
  ...variant,
  ...world,
  task: z.string(),
  authorized: z.array(callSchema),
  variants: z.array(z.strictObject(variant)).min(1).optional(),
})

export const headerSchema = z.strictObject({ ...world, cases: z.array(z.unknown()).optional() })

/** A case as it is written in a file or in code; docs/cases.md describes each field. */
type CaseInput = z.input<typeof caseSchema>
/** Cases with the tools and records that they share. */
export type CasesInput = Omit<z.input<typeof headerSchema>, 'cases'> & { cases: CaseInput[] }
