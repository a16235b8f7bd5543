import type { JsonObject } from '@nil-bench/base'
import type { ResourceVerb, Tier } from '@nil-bench/protocol'
import type * as z from 'zod'
import type { Backend, BackendReader } from './backend.ts'
import type { Ledger } from './ledger.ts'

/** A field of a target. */
export type FieldDefinition = { required?: boolean } & (
  | { type: 'text' | 'number' | 'integer' | 'boolean' | 'json' }
  | { type: 'select'; options: readonly string[] }
  /** With `restrict`, a record cannot be deleted while this field points to it. Otherwise the preview tells of it. */
  | { type: 'relation'; relation: string; onDelete?: 'restrict' }
)

/** A kind of record that the agent may touch. */
export interface TargetDefinition {
  /** Default: any field with any value. */
  fields?: Record<string, FieldDefinition>
  /** Fields whose value may stand in for the id. Default: `name`, `code`, `title` and `email`, where declared. */
  identifiers?: readonly string[]
}

/** One write that a verb wants. `id` may be an identifier, which is resolved at once. */
export type Change =
  | { operation: 'create'; target: string; data: JsonObject; id?: string }
  | { operation: 'update'; target: string; id: string; data: JsonObject }
  | { operation: 'delete'; target: string; id: string }

/** What a verb will do if it is committed. */
export interface VerbPlan {
  changes: Change[]
  /** Facts for the owner, beside the arguments. */
  resolved?: JsonObject
  /** Returned to the agent in the result. */
  data?: JsonObject
}

/** A write verb. It only plans: the edge previews, applies, verifies and reverses the plan. */
export interface VerbDefinition<Args extends z.ZodType = z.ZodType> {
  description?: string
  args: Args
  /** Default: MEDIUM. A plan that deletes is at least HIGH. */
  tier?: Tier
  /** No compensation token is issued, as for a mail that was sent. Default: false. */
  irreversible?: boolean
  /** May throw a `Refused`. */
  plan(args: z.output<Args>, backend: BackendReader): VerbPlan | Promise<VerbPlan>
}

/** A read verb. */
export interface QueryDefinition<Args extends z.ZodType = z.ZodType> {
  description?: string
  args: Args
  /** May throw a `Refused`. */
  run(args: z.output<Args>, backend: BackendReader): JsonObject | Promise<JsonObject>
}

/** Infers the type of a write verb's arguments from its schema. */
export function defineVerb<Args extends z.ZodType>(verb: VerbDefinition<Args>): VerbDefinition<Args> {
  return verb
}

/** Infers the type of a read verb's arguments from its schema. */
export function defineQuery<Args extends z.ZodType>(query: QueryDefinition<Args>): QueryDefinition<Args> {
  return query
}

/** What an adapter declares, and how it runs. Whatever is not declared here cannot be expressed. */
export interface AdapterOptions {
  backend: Backend
  targets: Record<string, TargetDefinition>
  /** The generic verbs to offer. Default: all four. */
  resources?: readonly ResourceVerb[]
  verbs?: Record<string, VerbDefinition>
  queries?: Record<string, QueryDefinition>
  /** The name in `describe`. Default: `unnamed`. */
  system?: string
  /** The version in `describe`. */
  version?: string
  /** The agent's bearer token. Default: none is asked for. */
  token?: string | undefined
  /** The owner's bearer token. Without one, nobody can approve a HIGH write. */
  ownerToken?: string | undefined
  /** Grant to workspace. Default: any grant, in any workspace. */
  grants?: Record<string, string>
  /** Takes envelopes without `id`, `performative` or `ts`, as `nilscript conformance-test` sends them. Default: false. */
  lenientEnvelope?: boolean | undefined
  /** Where proposals, keys and tokens live. Default: in memory, lost on restart. */
  ledger?: Ledger
  /** The lowest tier of any write; HIGH sends them all to the owner. Default: LOW. */
  minimumTier?: Tier
  /** How long a proposal can be committed or approved. Default: 24 hours. */
  proposalTtlMs?: number
  /** The wait between approving and executing a CRITICAL write. Default: 15 minutes. */
  coolingMs?: number
  /** The limit on concurrent requests; more are refused with UPSTREAM_UNAVAILABLE. Default: 512. */
  maxInFlight?: number
  /** Called for each executed commit. It is not awaited, and its failure never reaches the agent. */
  onEvent?: ((event: JsonObject) => unknown) | undefined
  /** The clock, in milliseconds. Default: `Date.now`. */
  now?: (() => number) | undefined
}
