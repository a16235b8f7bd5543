import { notRunSchema, outcomeSchema, planSchema, SCHEMA } from '@nil-bench/core'
import * as z from 'zod'
import type { NilBenchOptions } from './settings/options.ts'

interface Shard {
  index: number
  count: number
}

/** What the plugin tells each worker. */
export interface WorkerConfig {
  root: string
  /** Whether nothing else runs beside this project. */
  isAlone: boolean
  isWatching: boolean
  /** Absent when they hold code, which cannot cross to a worker; it then imports `configFile` for them. */
  options?: NilBenchOptions | undefined
  /** The paths of the options that hold code, such as `gates.mine`. */
  code: string[]
  configFile?: string | undefined
  /** What the config file's function was called with. */
  mode: string
  /** The user's own, which run before their own bench files only. */
  setupFiles: string[]
}

/** The record in `task.meta.nilBench`: the only thing that passes from a suite to the reporter. */
export const metaSchema = z.union([
  z.object({
    v: z.literal(SCHEMA),
    /** Tells the suites of one file apart. */
    suite: z.number(),
    case: z.string(),
    trial: z.number(),
    /** For a batch, how many trials it has. `case` and `trial` are then those of the first. */
    size: z.number().optional(),
    /** On the first test of a suite. It is set at declaration, so it arrives even if that test never runs. */
    header: z
      .object({
        plan: planSchema,
        /** The trials in this file, which is fewer than planned on a shard. */
        tests: z.number(),
        shard: z.object({ index: z.number(), count: z.number() }).optional(),
      })
      .optional(),
    /** What a user's own `check` threw. */
    assertion: z.string().optional(),
    /** Whether its outcome is why the test failed. */
    isRed: z.boolean().optional(),
    outcome: outcomeSchema.omit({ case: true, trial: true }).optional(),
    /** For a batch, its outcomes. */
    packed: z.string().optional(),
  }),
  z.object({ v: z.literal(SCHEMA), notRun: notRunSchema, failed: z.boolean() }),
])

export const notesSchema = z.record(z.string(), z.array(z.string()))

export type BenchMeta = z.infer<typeof metaSchema>
export type CaseMeta = Extract<BenchMeta, { case: string }>

declare module 'vitest' {
  interface ProvidedContext {
    nilBench?: WorkerConfig
  }
  interface TaskMeta {
    nilBench?: BenchMeta
    /** On a `describe`: each suite's notes from `finish`. */
    nilBenchNotes?: z.infer<typeof notesSchema>
    /** On a file: the suites that it asked to register. */
    nilBenchCalls?: string[]
    /** On a test: the index of its suite in `nilBenchCalls`. */
    nilBenchCall?: number
  }
}

export const PLUGIN_NAME = 'nil-bench'

/** The places in the options that hold something other than plain data. */
export function codeIn(value: unknown, path: readonly string[] = []): string[] {
  if (typeof value !== 'object' || value === null) return typeof value === 'function' ? [path.join('.')] : []
  return Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype
    ? Object.entries(value).flatMap(([key, member]) => codeIn(member, [...path, key]))
    : [path.join('.')]
}

export const SHARD: unique symbol = Symbol.for('nil-bench.shard')
export const OWN_FILE: unique symbol = Symbol.for('nil-bench.file')

/** A shard's generated file passes its shard, and the user's file that it stands for, through these globals. */
export const globals = globalThis as { [SHARD]?: Shard; [OWN_FILE]?: string }
