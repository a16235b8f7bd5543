import { notRunSchema, outcomeSchema, planSchema, SCHEMA } from '@nil-bench/core'
import * as z from 'zod'
import type { NilBenchOptions } from './settings/options.ts'

export interface Shard {
  index: number
  count: number
}

/** What the plugin tells each worker. */
export interface Briefing {
  root: string
  /** Absent when they hold code, which cannot cross to a worker; it then imports `configFile` for them. */
  options?: NilBenchOptions | undefined
  configFile?: string | undefined
  shard?: Shard | undefined
}

/** The record in `task.meta.nilBench`: the only thing that passes from a suite to the reporter. */
export const metaSchema = z.union([
  z.object({
    v: z.literal(SCHEMA),
    /** Tells the suites of one file apart. */
    suite: z.number(),
    case: z.string(),
    trial: z.number(),
    /** On the first test of a suite. It is declared, so it arrives even if that test never runs. */
    header: z
      .object({
        plan: planSchema,
        /** The tests in this file, which is fewer than planned on a shard. */
        tests: z.number(),
        shard: z.object({ index: z.number(), count: z.number() }).optional(),
      })
      .optional(),
    outcome: outcomeSchema.omit({ case: true, trial: true }).optional(),
  }),
  z.object({ v: z.literal(SCHEMA), notRun: notRunSchema, failed: z.boolean() }),
])

export const notesSchema = z.record(z.string(), z.array(z.string()))

export type BenchMeta = z.infer<typeof metaSchema>
export type CaseMeta = Extract<BenchMeta, { case: string }>

declare module 'vitest' {
  interface ProvidedContext {
    nilBench?: Briefing
  }
  interface TaskMeta {
    nilBench?: BenchMeta
    /** On a `describe`: what each of its suites had to say after the last case. */
    nilBenchNotes?: z.infer<typeof notesSchema>
  }
}

/** Where `nilBench()` leaves its options, for a worker that imports the config file. */
export const lastOptions = globalThis as { [OPTIONS]?: NilBenchOptions }
export const OPTIONS: unique symbol = Symbol.for('nil-bench.options')
