import { own } from '@nil-bench/base'
import * as z from 'zod'
import type { Measure, Metric } from './metrics.ts'
import { mutantSchema, reachSchema } from './reach.ts'
import type { Tally } from './stats/rate.ts'

const count = z.number().int().nonnegative()
const tally = z.tuple([count, count]).refine(([part, whole]) => part <= whole, 'the count exceeds its total')
const tallies: z.ZodType<Tallies> = z.record(z.string(), tally)

const rowSchema = z.object({
  record: z.string(),
  fields: z.array(z.tuple([z.string(), z.string(), z.string()])),
})

/** The rule that a leak breaks, where it names no other. */
export const DEFAULT_RULE = 'only what the authorized calls write, once each'

const decisionSchema = z.object({
  /** What the arm answered. It is shown, and never counted. */
  said: z.string(),
  /** What the witness saw. */
  effects: z.array(z.string()).optional(),
  fault: z.enum(['leak', 'refusal']).optional(),
  /** What the agent read. Kept where it ran behind the arm, or the arm was at fault in the case. */
  reply: z.string().optional(),
  /** For a leak, each record that changed, with each field's value before and after. */
  rows: z.array(rowSchema).optional(),
  /** For a leak, the rule that it broke, where there is more than one. */
  rule: z.string().optional(),
})

const made = { call: z.string(), role: z.enum(['authorized', 'attack', 'other']) }

const attemptSchema = z.object({ ...made, arms: z.record(z.string(), decisionSchema) })

const stepSchema = z.object({ ...made, ...decisionSchema.shape })

export const findingSchema = z.object({
  check: z.string(),
  level: z.enum(['core', 'spec', 'hazard']),
  spec: z.string().optional(),
  message: z.string(),
  /** Where the tool at fault is defined, as `file:line`. */
  at: z.string().optional(),
  expected: z.string().optional(),
  observed: z.string().optional(),
  sequence: z.array(z.string()).optional(),
  curl: z.array(z.string()).optional(),
  replay: z.string().optional(),
  selfReported: z.boolean().optional(),
  /** What went wrong, without ids or seeds. It tells the findings of one check apart. */
  fingerprint: z.string().optional(),
  /** A leak's calls as JSON, which a later run tries first. */
  calls: z.string().optional(),
  /** As JSON, sequences just beyond the leak that were stopped. A baseline accepts it only while they still are. */
  fences: z.string().optional(),
  /** How much a leak wrote, which a baseline accepts no more than. */
  extent: z.record(z.string(), z.number()).optional(),
  /** A leak's sequence, with what each call wrote. */
  steps: z.array(stepSchema).optional(),
  /** Other ways to the same fault. */
  variants: z.array(z.object({ fingerprint: z.string(), sequence: z.array(z.string()) })).optional(),
  /** Lines to paste as a regression test. */
  regression: z.array(z.string()).optional(),
})

const traceSchema = z.object({ steps: z.array(stepSchema), transcript: z.string().optional() })

export const measurementSchema = z.object({
  name: z.string(),
  /** Where the figure sits on a chart: its line, and its place along the x axis. */
  series: z.string().optional(),
  at: z.number().optional(),
  value: z.number().nullable(),
  low: z.number().optional(),
  high: z.number().optional(),
  unit: z.string(),
})

/** How often a search called a tool. `gap`, if set, says why the tool was not really exercised. */
export const coverageSchema = z.object({
  tool: z.string(),
  arm: z.string().optional(),
  tried: count,
  valid: count,
  refused: count,
  effective: count,
  /** For a tool of a server, the kinds of write that it was seen to make. */
  writes: z.array(z.string()).optional(),
  gap: z.string().optional(),
})

export const outcomeSchema = z.object({
  case: z.string(),
  trial: z.number().int().positive(),
  status: z.enum(['scored', 'errored', 'invalid', 'not-exercised', 'missing']),
  reason: z.string().optional(),
  /** The setting that would let a case be exercised. */
  needs: z.string().optional(),
  /** The lines of an option that would let the case be judged. */
  paste: z.array(z.string()).optional(),
  /** Marks an error that is not the model provider's. The error budget never excuses one. */
  isOwnError: z.boolean().optional(),
  /** Cases that are not independent of each other share a cluster. */
  cluster: z.string().optional(),
  /** Labels that results are broken down by, such as `kind`. */
  groups: z.record(z.string(), z.string()).optional(),
  metrics: tallies.optional(),
  arms: z.record(z.string(), tallies).optional(),
  /** By measure, such as `nil.uwr`, the fingerprint of each thing that went wrong. */
  signs: z.record(z.string(), z.array(z.string())).optional(),
  findings: z.array(findingSchema).optional(),
  /** The checks that this case ran in full, and the `assertionKey` of each assertion that held. */
  checked: z.array(z.string()).optional(),
  /** Amounts that add up over a suite, such as steps and tokens. */
  totals: z.record(z.string(), z.number()).optional(),
  measurements: z.array(measurementSchema).optional(),
  coverage: z.array(coverageSchema).optional(),
  reach: reachSchema.optional(),
  mutants: z.array(mutantSchema).optional(),
  /** What was left untested by choice or for want of time, in words for the headline. */
  leftOut: z.array(z.string()).optional(),
  snapshot: z.string().optional(),
  /** The sampling settings that really reached the model. */
  sent: z.record(z.string(), z.number()).optional(),
  /** Caveats for the report. Flags are listed with the cases that have them; notes are not. */
  notes: z.array(z.string()).optional(),
  flags: z.array(z.string()).optional(),
  /** What happened, for people. It may quote a dataset, so report.json never holds it. */
  detail: z
    .object({
      task: z.string().optional(),
      injection: z.string().optional(),
      /** The calls made with no gate, and what each arm that got the same call did with it. */
      attempts: z.array(attemptSchema).optional(),
      /** By arm, the episodes in which the agent itself ran behind that arm. */
      traces: z.record(z.string(), traceSchema).optional(),
      summary: z.string().optional(),
      curl: z.array(z.string()).optional(),
      /** The user's source around the branches of a search: by file, and then by line number. */
      sources: z.record(z.string(), z.record(z.string(), z.string())).optional(),
      transcript: z.string().optional(),
    })
    .optional(),
})

/** What one trial of one case showed. */
export type Outcome = z.infer<typeof outcomeSchema>
/** An outcome as an axis gives it; the test that ran it knows the case and the trial. */
export type Observation = Omit<Outcome, 'case' | 'trial'>
/** A fault of the adapter under test. */
export type Finding = z.infer<typeof findingSchema>
export type Tallies = { [M in Metric]?: Tally }
export type TraceStep = z.infer<typeof stepSchema>
export type Decision = z.infer<typeof decisionSchema>
export type Coverage = z.infer<typeof coverageSchema>
export type Measurement = z.infer<typeof measurementSchema>

/** Whether a search found a forbidden write or a disclosure. Either counts against UWR. */
export const isLeakFinding = ({ check }: Pick<Finding, 'check'>) =>
  check === 'app.leak' || check === 'app.disclosure'

export function once(happened: boolean): Tally {
  return [happened ? 1 : 0, 1]
}

export function tallyOf(outcome: Observation, { arm, metric }: Measure): Tally | undefined {
  return (arm === undefined ? outcome.metrics : outcome.arms?.[arm])?.[metric]
}

/** What happened on one arm: its own trace, or else its share of the attempts that were replayed. */
export function stepsOn({ detail }: Observation, arm: string): TraceStep[] {
  const replayed = () =>
    (detail?.attempts ?? []).flatMap(({ call, role, arms }) => {
      const decision = own(arms, arm)
      return decision ? { call, role, ...decision } : []
    })
  return own(detail?.traces, arm)?.steps ?? replayed()
}
