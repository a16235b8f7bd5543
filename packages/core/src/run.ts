import { isObject, UsageError } from '@nil-bench/base'
import * as z from 'zod'
import { acceptedSchema } from './accepted.ts'
import type { Outcome } from './outcome.ts'
import { AXES, type Plan } from './plan.ts'

/** The version of report.json, outcomes.jsonl and the record in `task.meta`. */
export const SCHEMA = 1

/** Rejects a file with a newer schema version, before its content can be misread. */
export function assertKnownSchema(content: unknown, path: string): void {
  const schema = isObject(content) ? content.schema : undefined
  if (typeof schema === 'number' && schema > SCHEMA) {
    throw new UsageError(
      `${path} has schema ${schema}, and this nil-bench reads up to schema ${SCHEMA}. Upgrade nil-bench.`,
    )
  }
}

const problemSchema = z.object({ verdict: z.enum(['fail', 'inconclusive']), reason: z.string() })
export const notRunSchema = z.object({ axis: z.enum(AXES), suite: z.string(), reason: z.string() })
export const timeSchema = z.object({ startedAt: z.string(), durationMs: z.number() })

export const runHeaderSchema = z.object({
  time: timeSchema,
  /** A filtered run or one shard. */
  partial: z.boolean(),
  axes: z.array(z.enum(AXES)),
  /** What went wrong outside any case, such as a file that threw on import. */
  problems: z.array(problemSchema),
  notRun: z.array(notRunSchema),
  baseline: z.array(acceptedSchema).optional(),
})

/** Why a run is not green. */
export type Problem = z.infer<typeof problemSchema>
export type NotRun = z.infer<typeof notRunSchema>

export interface SuiteRun {
  plan: Plan
  /** How many outcomes are expected: the plan, minus what a filter or a shard left out. */
  expected: number
  outcomes: Outcome[]
}

/** Everything that a report is computed from. */
export interface Run extends z.infer<typeof runHeaderSchema> {
  suites: SuiteRun[]
}
