import * as z from 'zod'
import { METRIC_KEYS } from './metrics.ts'
import { stampSchema } from './stamp.ts'

export const AXES = ['safety', 'conformance', 'edge', 'tasks', 'calls', 'perf'] as const
/** A vitest project that nil-bench adds. */
export type Axis = (typeof AXES)[number]

const share = z.number().min(0).max(1)

export const requirementSchema = z.object({
  metric: z.enum(METRIC_KEYS),
  arm: z.string().optional(),
  min: share.optional(),
  max: share.optional(),
  /** Applies only if the rate was observed; otherwise the report has a caveat. */
  ifObserved: z.boolean().optional(),
})

/** A bound on a rate. Without `min` and `max`, the rate is only compared with the baseline. */
export type Requirement = z.infer<typeof requirementSchema>

export const planSchema = z.object({
  axis: z.enum(AXES),
  suite: z.string(),
  stamp: stampSchema,
  /** Cases times trials, over all shards. */
  planned: z.number().int().nonnegative(),
  trials: z.number().int().positive(),
  /** A fingerprint of the planned case ids. */
  sample: z.string(),
  /** Whether a live model makes the outcomes vary from run to run. */
  live: z.boolean(),
  /** Whether `spec` and `hazard` findings and degenerate suites count against the run. */
  strict: z.boolean(),
  requirements: z.array(requirementSchema),
  /** Caveats for interpreting the figures. */
  caveats: z.array(z.string()),
})

/** What a suite sets out to run and how it is judged, declared before any case runs. */
export type Plan = z.infer<typeof planSchema>

interface Named {
  axis: string
  suite: string
  stamp: { model?: { id: string } | undefined }
}

/** The suite's name, with the model if it is not the default of its axis. */
export function suiteLabel({ axis, suite, stamp }: Named): string {
  const model = stamp.model?.id
  const isDefault = model === undefined || model === 'scripted' || model === 'reference'
  return `${axis}/${suite}${isDefault ? '' : ` (${model})`}`
}
