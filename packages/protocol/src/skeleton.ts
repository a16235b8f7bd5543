import { jsonObject } from '@nil-bench/base'
import * as z from 'zod'
import { maybe } from './lenient.ts'

const scalar = z.union([z.string(), z.number(), z.boolean()])
const option = z.union([z.object({ value: scalar }).transform(({ value }) => value), scalar])

const fieldSchema = z.object({
  name: z.string(),
  /** The backend's own word, such as `text`, `char` or `many2one`. */
  type: maybe(z.string()),
  required: maybe(z.boolean()),
  readonly: maybe(z.boolean()),
  options: maybe(z.array(option)),
  relation: maybe(z.string()),
})

const verbDetails = z
  .array(
    z.object({
      verb: z.string(),
      description: maybe(z.string()),
      tier: maybe(z.string()),
      target: maybe(z.string()),
      required: maybe(z.array(z.string())),
      reversibility: maybe(z.string()),
      args_schema: maybe(jsonObject),
    }),
  )
  .catch([])

export const skeletonSchema = z.object({
  nil: maybe(z.string()),
  system: z.string().catch('unnamed'),
  version: maybe(z.string()),
  verbs: z.array(z.string()),
  targets: z
    .record(z.string(), z.object({ exists: z.boolean().catch(true), fields: z.array(fieldSchema).catch([]) }))
    .default({}),
  verb_details: verbDetails,
  query_verb_details: verbDetails,
  /** Other names that the adapter declares for its targets. */
  resources: z.record(z.string(), z.string()).catch({}),
})

/** What an adapter advertises: its verbs, targets and fields. */
export type Skeleton = z.infer<typeof skeletonSchema>
export type DescribedField = z.infer<typeof fieldSchema>
