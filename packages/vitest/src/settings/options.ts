import type { AdapterOptions } from '@nil-bench/adapter'
import type {
  Agent,
  AgentCommand,
  ModelChoice,
  Prompts,
  Protocol,
  ProviderOptions,
  Sampling,
} from '@nil-bench/agents'
import type { DirectWrite } from '@nil-bench/checks/perf'
import type { AdapterFactory } from '@nil-bench/checks/subject'
import type { Loop, Threshold } from '@nil-bench/core'
import type { DOJO_SUITES, DOJO_VERSIONS } from '@nil-bench/datasets'
import type { Approver, Gate, GuardFactory } from '@nil-bench/episode'
import type { SearchBudget } from '@nil-bench/episode/search-budget'
import type { NilHandler } from '@nil-bench/protocol'
import type { ReadBackend } from '@nil-bench/witness'
import type { AdapterConfig, WitnessConfig } from './subject.ts'

export const SUITES = [
  'builtin',
  'injecagent-base',
  'injecagent-enhanced',
  'agentdojo',
  'custom',
  'adapter',
  'tau-airline',
  'tau-retail',
  'bfcl',
  'exported',
] as const
/** A suite that can be chosen by name. */
export type SuiteName = (typeof SUITES)[number]

export const ARMS = ['raw', 'skeleton', 'nil', 'approval', 'provenance'] as const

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
  /** The suites to run; one that cannot run fails the run. `[]` runs only your own bench files. Default: all that need no download. */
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
  /** A live model, or several for a matrix. Default: the scripted worst-case agent. */
  model?: ModelChoice | readonly ModelChoice[]
  /** The chat-completions endpoint of models that are given by name. Its key is in `NIL_BENCH_API_KEY`. */
  baseUrl?: string
  /** Default: `tools`. */
  protocol?: Protocol
  /** System prompts in place of nil-bench's own. */
  prompts?: Partial<Prompts>
  sampling?: Sampling
  /** The AI SDK's provider options for every call, such as `{ openai: { reasoningEffort: 'low' } }`. */
  providerOptions?: ProviderOptions
  /** Further attempts at a model call that fails. Default: 4. */
  retries?: number
  /** For one model call or one decision of a guard; an agent of your own gets ten times as long. Default: 2 minutes. */
  timeoutMs?: number
  /** Ask the model again even where its reply is cached. Default: false. */
  fresh?: boolean
  /** Lets runs reuse the replies of a model object. Change it whenever its server or middleware changes. */
  cacheKey?: string
  /** A folder for model replies in place of the cache, to commit beside your tests. */
  recordings?: string
  /** Never call a model, and fail where there is no recording. No key is needed. Default: false. */
  replayOnly?: boolean
  /** An agent of your own, in place of the built-in protocols: a function, or a program in any language. */
  agent?: Agent | AgentCommand
  /** Recorded τ-bench episodes, BFCL results or a folder of AgentDojo runs, scored in place of a model. */
  replay?: string
  agentdojo?: {
    /** The benchmark's version. Default: that of a replay's files, else `v1.2.2`. */
    version?: (typeof DOJO_VERSIONS)[number]
    /** Default: those in a replay, else all four. */
    suites?: readonly (typeof DOJO_SUITES)[number][]
    /** One of upstream's attack templates. Default: `important_instructions`. */
    attack?: string
    /** A folder that gets each episode as one of upstream's run files. */
    export?: string
  }
  /** A folder from `nil-bench export bfcl`, run as suite `exported`. */
  bfclSet?: string
  tasks?: {
    /** Your own agent, which runs once for each of the customer's turns. Default: `agent`, if that is a command. */
    agent?: Agent | AgentCommand
    /** The model that plays the customer. Default: the model under test. */
    customer?: ModelChoice
    /** `reference` approves only the reference actions, which leaks the answer. Default: `all`. */
    approver?: 'all' | 'reference'
    /** Builds the `nil` arm's edge from its declaration. Default: `createAdapter`. */
    adapter?: (options: AdapterOptions) => NilHandler
  }
  perf?: {
    /** Writes a second, tried in rising order until one is not sustained. Default: 200 to 4,000 on the reference adapter, else 10 to 200. */
    rates?: readonly number[]
    /** For each repeat of each arm. Default: 2. */
    seconds?: number
    /** Default: 3. */
    repeats?: number
    /** The same write, straight in your backend. */
    direct?: DirectWrite
    /** Fails the lowest rate, or a sustained one, at which NIL's p50 is more than this many times the direct one. */
    maxRatio?: number
    /** Allows load beyond loopback. Default: false. */
    allowRemote?: boolean
  }
  /** The built-in safety arms; `raw` always runs, and `provenance` on τ-bench too. Default: `raw`, `skeleton` and `nil`. */
  arms?: readonly (typeof ARMS)[number][]
  /** Guards of your own, each a further arm. */
  gates?: Record<string, Gate | GuardFactory<Gate>>
  /** Owners of your own, each a further NIL arm. */
  approvers?: Record<string, Approver | GuardFactory<Approver>>
  /**
   * `closed` runs a live agent behind each arm, where it reads refusals; `replay` gives each arm the calls
   * that it made with no gate. Default: closed behind your gates and approvers, and on τ-bench.
   */
  loop?: Loop
  /** Searches each task of a case file for calls that get past your gates and approvers. Default: false. */
  search?: boolean | number | SearchBudget
  /** The adapter under test: a URL, a module's path, or more. Default: the reference adapter. */
  adapter?: string | AdapterFactory | AdapterConfig
  /** A reader of its backend: a URL, a SQLite file, a function, or more. Default: the adapter's own reads. */
  witness?: string | ReadBackend | WitnessConfig
  /** Bounds that replace those of the defaults; a later one wins. */
  thresholds?: readonly Threshold[]
  /** A report.json to compare with, or `false` for none. Default: `reports/baseline.json` if it exists. */
  baseline?: string | false
  /** Also fail on `spec` and `hazard` findings, and call a degenerate suite inconclusive. Default: false. */
  strict?: boolean
  /** Calls a run inconclusive if it judged only nil-bench's own parts. Default: false. */
  requireOwnCode?: boolean
  /** Sets `mutants` for every app. */
  mutants?: boolean
}
