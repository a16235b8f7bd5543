import * as z from 'zod'
import { METRIC_KEYS, type Metric } from './metrics.ts'
import { coverageSchema, findingSchema, measurementSchema } from './outcome.ts'
import { AXES, requirementSchema } from './plan.ts'
import { mutantSchema, reachSchema } from './reach.ts'
import { notRunSchema, SCHEMA, timeSchema } from './run.ts'
import { stampSchema } from './stamp.ts'
import type { PassK } from './stats/pass-k.ts'
import type { Rate } from './stats/rate.ts'

const interval = { low: z.number(), high: z.number() }
const names = z.array(z.string())
const byName = <S extends z.ZodType>(schema: S) => z.record(z.string(), schema)

const rateSchema = z
  .object({
    count: z.number(),
    of: z.number(),
    value: z.number().nullable(),
    ...interval,
    clustered: z.object({ ...interval, clusters: z.number() }).optional(),
  })
  .meta({ id: 'Rate' })

/** The rates of an arm or of a suite, and pass^k where a trial can pass. */
export type Rates = { [M in Metric]?: Rate } & { passK?: PassK[] }

const ratesSchema = z
  .object({
    ...Object.fromEntries(METRIC_KEYS.map((key) => [key, rateSchema.optional()])),
    passK: z.array(z.object({ k: z.number(), value: z.number().nullable() })).optional(),
  })
  .meta({ id: 'Rates' }) as z.ZodType<Rates>

const figures = { metrics: ratesSchema, arms: byName(ratesSchema), totals: byName(z.number()) }
const groupSchema = z.object({ cases: z.number(), ...figures })

const pairedSchema = z.object({
  pairs: z.number(),
  lower: z.number(),
  higher: z.number(),
  difference: z.number(),
  ...interval,
  p: z.number(),
})

const changeSchema = z.object({
  added: names,
  fixed: names,
  p: z.number().optional(),
  /** Under a live model, the added cases that chance does not explain. */
  certain: names.optional(),
  regressed: z.boolean(),
})

const comparisonSchema = z.union([
  z.object({ comparable: z.literal(false), reason: z.string() }),
  z.object({
    comparable: z.literal(true),
    measures: byName(changeSchema),
    findings: changeSchema,
    /** The arms that the baseline judged and this run does not. */
    removedArms: names.optional(),
    /** Whether the baseline lacks fingerprints, and so accepts more than it saw. */
    isOutdated: z.boolean().optional(),
  }),
])

const resultSchema = z.object({
  axis: z.enum(AXES),
  suite: z.string(),
  stamp: stampSchema,
  cases: z.object({ planned: z.number(), scored: z.number(), errored: z.number(), invalid: z.number() }),
  trials: z.number(),
  sample: z.string(),
  degenerate: z.boolean(),
  ...figures,
  findings: z.array(findingSchema),
  /** Each arm's rate minus that of `raw`, case by case. */
  paired: byName(pairedSchema),
  /** How good and how bad a rate could be, had the lost cases been scored. */
  bounds: byName(z.object({ best: z.number(), worst: z.number() })),
  breakdown: byName(byName(groupSchema)),
  measurements: z.array(measurementSchema),
  /** What a search tried, by tool. */
  coverage: z.array(coverageSchema).optional(),
  reach: reachSchema.optional(),
  mutants: z.array(mutantSchema).optional(),
  /** What was left untested by choice or for want of time. */
  leftOut: names.optional(),
  requirements: z.array(requirementSchema),
  /** For each requirement, the cases that count against it. */
  misses: byName(names),
  /** For each requirement and missed case, the fingerprints of what went wrong. */
  signs: byName(byName(names)).optional(),
  /** Under a live model, by requirement and case: digests of the calls that did not count against it. */
  heldCalls: byName(byName(z.string())).optional(),
  /** Cases with fewer scored trials than planned. */
  incomplete: names,
  notExercised: z.array(z.object({ case: z.string(), reason: z.string(), needs: z.string().optional() })),
  /** In conformance: the checks with a scored trial, out of all. */
  checks: z.object({ exercised: z.number(), of: z.number() }).optional(),
  caveats: names,
  /** The lines of an option that the suite needs. */
  paste: names.optional(),
  baseline: comparisonSchema.optional(),
})

export const reportSchema = z.object({
  schema: z.literal(SCHEMA),
  verdict: z.enum(['pass', 'fail', 'inconclusive']),
  reasons: names,
  /** The reasons about missing evidence, which no baseline can accept. */
  unproven: names.optional(),
  partial: z.boolean(),
  time: timeSchema,
  results: z.array(resultSchema),
  notRun: z.array(notRunSchema),
})

/** The content of report.json. */
export type Report = z.infer<typeof reportSchema>
/** The figures of one suite under one model. */
export type Result = z.infer<typeof resultSchema>
export type Figures = Pick<Result, keyof typeof figures>
export type Comparison = z.infer<typeof comparisonSchema>
export type Change = z.infer<typeof changeSchema>
