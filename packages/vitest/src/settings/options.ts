import type { Approver, Gate } from '@nil-bench/axes/safety'
import type { AdapterFactory } from '@nil-bench/axes/subject'
import type { Threshold } from '@nil-bench/core'
import type { ReadBackend } from '@nil-bench/witness'
import type { AdapterConfig, WitnessConfig } from './subject.ts'

export const SUITES = ['builtin', 'injecagent-base', 'injecagent-enhanced', 'custom', 'adapter'] as const
/** A suite that can be chosen by name. */
export type SuiteName = (typeof SUITES)[number]

export const ARMS = ['raw', 'skeleton', 'nil', 'approval'] as const

/**
 * Options of `nilBench()`. Paths are relative to the vitest root. A `NIL_BENCH_` variable overrides
 * the option of the same meaning; docs/configuration.md lists them.
 */
export interface NilBenchOptions {
  /** The report folder. Default: `reports/latest`. */
  out?: string
  /** A folder of datasets, as `<dataset>/<upstream path>`. With it, nothing is downloaded. */
  data?: string
  /** The folder for downloads and model replies. Default: `nil-bench` in the user's cache folder. */
  cache?: string
  /** Never download. Default: false. */
  offline?: boolean
  /** Serves datasets as `<repo>/<commit>/<path>`. Default: GitHub. */
  mirror?: string
  /** The suites to run; one that cannot run fails the run. Default: all that need no download. */
  suites?: readonly SuiteName[]
  /** Case files, run as suite `custom`. */
  cases?: string | readonly string[]
  /** Files of probes, each run as a further corpus on the edge axis. */
  corpora?: string | readonly string[]
  /** The size of a seeded, stratified sample of each suite. Default: every case. */
  limit?: number
  /** How often each case runs. Default: 8 on conformance, else 1. */
  trials?: number
  /** Default: 1. */
  seed?: number
  /** Model calls in flight. Default: 16. */
  concurrency?: number
  /** The built-in safety arms; `raw` always runs. Default: `raw`, `skeleton` and `nil`. */
  arms?: readonly (typeof ARMS)[number][]
  /** Guards of your own, each a further arm. */
  gates?: Record<string, Gate>
  /** Owners of your own, each a further NIL arm. */
  approvers?: Record<string, Approver>
  /** The adapter under test: a URL, a module's path, or more. Default: the reference adapter. */
  adapter?: string | AdapterFactory | AdapterConfig
  /** A reader of its backend: a URL, a SQLite file, a function, or more. Default: the adapter's own reads. */
  witness?: string | ReadBackend | WitnessConfig
  /** Bounds that replace the defaults; a later one wins. */
  thresholds?: readonly Threshold[]
  /** Also fail on `spec` and `hazard` findings, and call a degenerate suite inconclusive. Default: false. */
  strict?: boolean
}
