import { type Agent, agentCommandSchema, type LanguageModel, PROTOCOLS } from '@nil-bench/agents'
import { jsonObject, sum, unique } from '@nil-bench/base'
import { AXES, LOOPS, METRIC_KEYS } from '@nil-bench/core'
import { DOJO_SUITES, DOJO_VERSIONS } from '@nil-bench/datasets'
import type { UserGuards } from '@nil-bench/episode'
import { searchSchema } from '@nil-bench/episode/search-budget'
import * as z from 'zod'
import { count, fn, path, url } from './fields.ts'
import { ARMS, type NilBenchOptions, SUITES } from './options.ts'
import { adapterSchema, witnessSchema } from './subject.ts'

const paths = z.union([path.transform((one) => [one]), z.array(path).min(1)])
const share = z.number().min(0).max(1, 'expected a share from 0 to 1, such as 0.05 for 5%')

const agent = z.union([agentCommandSchema, fn<Agent>()]).optional()
export const agentField = z.object({ agent })

const threshold = z
  .strictObject({
    metric: z.enum(METRIC_KEYS),
    axis: z.enum(AXES).optional(),
    suite: z.string().optional(),
    arm: z.string().optional(),
    min: share.optional(),
    max: share.optional(),
  })
  .refine(({ min, max }) => min !== undefined || max !== undefined, 'give min or max')

const model = z.union(
  [
    z.string().min(1),
    z.custom<LanguageModel>((value) => typeof Object(value).doGenerate === 'function'),
    z.strictObject({ name: z.string().min(1), baseUrl: url, apiKeyEnv: z.string().optional() }),
  ],
  'expected an AI SDK model, a name, or { name, baseUrl }',
)

export const DEFAULT_OUT = 'reports/latest'

const MOST_WRITES = 1_000_000

const perf = z
  .strictObject({
    rates: z
      .array(z.coerce.number().int().min(1).max(20_000))
      .min(1)
      .max(20)
      .transform((rates) => unique(rates).sort((a, b) => a - b))
      .optional(),
    seconds: z.number().positive().max(60).default(2),
    repeats: z.int().min(2).max(20).default(3),
    direct: z
      .strictObject({
        url,
        method: z.string().optional(),
        headers: z.record(z.string(), z.string()).optional(),
        body: jsonObject.refine(
          (body) => JSON.stringify(body).includes('{tag}'),
          'put {tag} in a text field, so that the witness can count each write',
        ),
      })
      .optional(),
    maxRatio: z.number().positive().optional(),
    allowRemote: z.boolean().default(false),
  })
  .refine(
    ({ rates = [], seconds, repeats }) => 2 * sum(rates) * seconds * repeats <= MOST_WRITES,
    `that is more than the limit of ${MOST_WRITES} writes`,
  )

export const optionsSchema = z.strictObject({
  out: path.default(DEFAULT_OUT),
  data: path.optional(),
  cache: path.optional(),
  offline: z.boolean().default(false),
  mirror: url.optional(),
  suites: z.array(z.enum(SUITES)).optional(),
  cases: paths.optional(),
  corpora: paths.default([]),
  limit: count.optional(),
  trials: count.max(1000).optional(),
  seed: z.int().default(1),
  concurrency: count.default(16),
  model: z.preprocess((given) => [given ?? []].flat(), z.array(model)).default([]),
  baseUrl: url.optional(),
  protocol: z.enum(PROTOCOLS).default('tools'),
  prompts: z.partialRecord(z.enum(PROTOCOLS), z.string()).default({}),
  sampling: z
    .strictObject({
      temperature: z.number().min(0).nullable().default(0),
      maxOutputTokens: count.nullable().default(4096),
      seed: z.int().nullable().optional(),
    })
    .prefault({}),
  providerOptions: z.record(z.string(), jsonObject).default({}),
  retries: z.int().min(0).max(20).default(4),
  timeoutMs: count.max(3_600_000).default(120_000),
  fresh: z.boolean().default(false),
  cacheKey: z.string().min(1).optional(),
  recordings: path.optional(),
  replayOnly: z.boolean().default(false),
  agent,
  replay: path.optional(),
  agentdojo: z
    .strictObject({
      version: z.enum(DOJO_VERSIONS).optional(),
      suites: z.array(z.enum(DOJO_SUITES)).min(1).optional(),
      attack: z.string().min(1).optional(),
      export: path.optional(),
    })
    .prefault({}),
  bfclSet: path.optional(),
  tasks: z
    .strictObject({
      agent,
      customer: model.optional(),
      approver: z.enum(['all', 'reference']).default('all'),
      adapter: fn<NonNullable<NonNullable<NilBenchOptions['tasks']>['adapter']>>().optional(),
    })
    .prefault({}),
  perf: perf.prefault({}),
  arms: z.array(z.enum(ARMS)).default(['raw', 'skeleton', 'nil']),
  gates: z.record(z.string(), fn<UserGuards['gates'][string]>()).default({}),
  approvers: z.record(z.string(), fn<UserGuards['approvers'][string]>()).default({}),
  search: searchSchema.default(false),
  loop: z.enum(LOOPS).optional(),
  adapter: adapterSchema.prefault({}),
  witness: witnessSchema.prefault({}),
  thresholds: z.array(threshold).default([]),
  baseline: z.union([path, z.literal(false)]).optional(),
  strict: z.boolean().default(false),
  requireOwnCode: z.boolean().default(false),
  mutants: z.boolean().optional(),
} satisfies Record<keyof NilBenchOptions, z.ZodType>)
