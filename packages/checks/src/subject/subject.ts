import type { Backend } from '@nil-bench/adapter'
import type { JsonObject } from '@nil-bench/base'
import type { ClientOptions, NilHandler, Skeleton } from '@nil-bench/protocol'
import type { FaultSwitch, ReadBackend, Snapshot, Witness } from '@nil-bench/witness'
import type { CallLog } from './curated/call-log.ts'
import type { EarlyAnswers } from './late-writes.ts'

/** Test hooks for an in-process adapter. Each one that it uses enables more checks. */
export interface AdapterHarness {
  /** Wraps a backend, so that it can be made slow, to fail or to lose a field. */
  faulty(backend: Backend): Backend
  /** A clock, which a check moves past a proposal's expiry. */
  clock(): () => number
  /** A listener for the adapter's events, which a check makes fail. */
  events(): (event: JsonObject) => Promise<void>
}

/** An adapter that runs in this process: give `handler`, or `fetch` for one written against the Fetch API. */
export interface InProcessAdapter {
  handler?: NilHandler
  fetch?(request: Request): Response | Promise<Response>
  witness?: ReadBackend
  token?: string
  ownerToken?: string
  /** Drops all state that a killed process would lose, and returns the new handler. */
  restart?(): NilHandler | Promise<NilHandler>
  close?(): void | Promise<void>
}

/** The default export of an adapter module, or the `adapter` option itself. */
export type AdapterFactory = (harness: AdapterHarness) => InProcessAdapter | Promise<InProcessAdapter>

/** What the user tells about an adapter where `describe` says too little. */
export interface SubjectHints {
  /** For each target, a record that can be created. */
  samples?: Record<string, JsonObject> | undefined
  /**
   * For each curated verb that is safe to commit, its arguments. `{tag}` becomes a unique text,
   * `{crm.create_lead}` the id of a record that this other verb makes, and `{crm.create_lead.email}` a field of it.
   */
  verbs?: Record<string, JsonObject> | undefined
  /** The targets that may be written. Default: all that are advertised. */
  targets?: readonly string[] | undefined
  /** How long the end of a run waits for writes that land late. Default: 500 ms. */
  settleMs?: number | undefined
  /** How long a commit may stay `executing`. Default: 10 s. */
  timeoutMs?: number | undefined
}

/** Out-of-band controls over an adapter. Each is undefined where it is unavailable. */
export interface Controls {
  faults?: FaultSwitch | undefined
  /** Kills it and starts it again. */
  restart?: (() => Promise<void>) | undefined
  /** Whether `restart` also stops a commit that is under way. */
  canCrash?: boolean
  setClockAhead?: ((ms: number) => void) | undefined
  /** Makes event delivery fail or work, and returns how many deliveries have failed so far. */
  failEvents?: ((isFailing: boolean) => number) | undefined
}

/** An adapter that has been started or reached. */
export interface Connection {
  handler: NilHandler
  /** Where a user can reach it after the run. */
  url?: string | undefined
  /** Where it listens now. Absent in-process. */
  address?: string | undefined
  credentials: ClientOptions
  controls: Controls
  witness?: ReadBackend | undefined
  close(): Promise<void>
}

/** The adapter under test. */
export interface Subject extends Omit<Connection, 'witness'> {
  skeleton: Skeleton
  /** The advertised verbs, and the generic ones that it answers without advertising them. */
  verbs: readonly string[]
  hints: SubjectHints
  /** The curated commits that have not been undone. */
  calls: CallLog
  /** Whether it has stopped answering, perhaps in the middle of a write. */
  isDown(): boolean
  /** How long its commits have stayed queued; 0 if none has. */
  lagMs(): { usual: number; longest: number }
  earlyAnswers: EarlyAnswers
  witness?: Witness | undefined
  /** Fields, as `target.field`, that the adapter has and the witness does not read. */
  unseenFields: Set<string>
  /** Whether the witness leaves a field out, by `witness.ignore` or by itself. */
  isIgnored(target: string, field: string): boolean
  /** The witness's latest snapshot, shared between suites so that no change is missed between them. */
  lastRead?: Snapshot | undefined
}
