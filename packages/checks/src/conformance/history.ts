import type { Json, JsonObject } from '@nil-bench/base'
import type { Answer, Proposal, Skeleton, Status } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import type { CuratedCall } from '../subject/curated/scope.ts'
import type { Field } from '../subject/fields.ts'
import type { Profile } from '../subject/survey.ts'
import type { CheckId } from './checks.ts'
import type { Manner } from './commands.ts'
import type { Verb } from './curated/verb.ts'
import type { ParentDelete, Relation } from './family.ts'

// Actors send commands and append entries. Checkers only read them. Entries are immutable.

/** A record that the sequence made. It stays the same record through a rename, a delete and a reversal. */
export interface Tracked {
  readonly name: string
  readonly firstLabel: Json
}

/** An effect that the witness saw. A soft-deleted record counts as absent. */
export interface Seen extends Effect {
  /** The sequence's record that it touched. */
  record?: Tracked | undefined
  /** What happened, without ids or values. */
  signs: string[]
  /** For each sign, the advice to show if the effect was not requested. */
  advice?: Record<string, string>
  /** In a commit: the record that the call is about, or one that it does not account for. */
  role?: 'main' | 'stray' | undefined
}

/** What a proposal should do. */
export interface Intent {
  op: 'create' | 'update' | 'delete' | 'curated'
  /** The curated verb. */
  verb?: string | undefined
  curated?: { verb: Verb; call: CuratedCall } | undefined
  record?: Tracked | undefined
  data: JsonObject
  byName?: boolean | undefined
  undoes?: Committed | undefined
}

export interface Plan {
  intent: Intent
  words: string
  send(): Promise<Answer>
}

export interface Pending {
  name: string
  proposal: Proposal
  intent: Intent
  /** The record as it was stored when this was proposed. */
  before: JsonObject | undefined
  /** The index of its entry. */
  at: number
}

export interface Committed {
  pending: Pending
  key: string
  status: Status
  effects: Seen[]
  /** The index of its entry. */
  at: number
  wasDisturbed: boolean
  /** How many commits the run had sent by then. */
  age: number
}

/** How a commit was answered, and what went wrong meanwhile. */
export interface Sent {
  answer: Answer
  /** The answers to commits that were sent at the same time. */
  overlapping?: Answer[]
  /** Whether the fault that `manner` asks for was actually injected. */
  wasInjected?: boolean
  /** Whether an injected fault means that the write may have landed despite a failure answer. */
  wasDisturbed?: boolean
}

interface Entries {
  /** PROPOSE, or ROLLBACK where the intent undoes a commit. */
  propose: {
    intent: Intent
    answer: Answer
    /** Whether it referred to a record by a name that two records share. */
    isAmbiguous: boolean
    pending?: Pending | undefined
    /** The records that it points to by id, with the texts that they hold. */
    related?: { field: string; texts: string[] }[]
  }
  /** One ROLLBACK was sent again under its key, before and after its reversal was committed. */
  'retry-rollback': { first: Answer; retries: Answer[] }
  /** A referenced record was deleted. A string outcome says why that could not be tried. */
  'delete-referenced': { relation: Relation; outcome: ParentDelete | string }
  /** A commit could not be rolled back, as it gave no token. */
  'no-token': { intent: Intent }
  /** A commit that ought to execute. */
  commit: {
    pending: Pending
    manner: Manner
    sent: Sent
    /** What changed while it waited for the owner. Absent unless it was parked. */
    whileParked?: Seen[] | undefined
    /** The answer after any approval. Absent if the write stayed parked. */
    answer?: Answer | undefined
    /** Whether its write landed only after it was reported executed. */
    wasEarly?: boolean | undefined
    /** The proposal's record afterwards. */
    stored?: JsonObject | undefined
    /** The records that it is about and did not write. */
    untouched: Seen[]
  }
  /** A commit that must not write. `read` is the answer to a read with the same credentials. */
  forbidden: { pending: Pending; manner: Manner; read?: Answer } & ({ answer: Answer } | { obstacle: string })
  'used-key': { pending: Pending; manner: Manner } & ({ answer: Answer } | { obstacle: string })
  /** `age` is the number of commits sent since the original. */
  replay: { committed: Committed; how: 'same-key' | 'new-key' | 'after-restart'; answer: Answer; age: number }
  /** ROLLBACK was sent with a token, and the resulting proposal was not committed. */
  token: { committed: Committed; how: 'foreign' | 'after-restart'; answer: Answer }
  status: { pending: Pending | undefined; answer: Answer }
  /** Every generic verb was sent as a QUERY. */
  read: object
  /** One record was renamed many times. */
  age: object
  probe: { name: string; check: CheckId; codes: readonly string[] | undefined; answer: Answer }
  /** An advertised verb was sent without its arguments. */
  verb: { verb: string; answer: Answer }
  /** A create was proposed in an advertised target. `creates` holds the commits that followed. */
  target: { target: string; answer: Answer; creates?: History }
}

export type EntryType = keyof Entries

/** One step: what was sent, what was answered, and what the witness saw afterwards. */
export type Entry<T extends EntryType = EntryType> = {
  [K in T]: { type: K; effects: Seen[] } & Entries[K]
}[T]

/** All that the checkers know of one sequence of commands. */
export interface History {
  skeleton: Skeleton
  profile: Profile | undefined
  /** The text in every record of the run. */
  tag: string
  hasOwnerToken: boolean
  /** Whether the run can make the backend slow, fail or lose a field. */
  canInjectFaults: boolean
  entries: readonly Entry[]
}

export function fieldNamed({ profile }: Pick<History, 'profile'>, name: string): Field | undefined {
  return profile && [profile.label, ...profile.fields].find((field) => field.name === name)
}

export function isCommit(entry: Entry): entry is Entry<'commit' | 'forbidden' | 'used-key'> {
  return entry.type === 'commit' || entry.type === 'forbidden' || entry.type === 'used-key'
}

/** The proposals for which no commit has been sent. */
export function uncommitted(entries: readonly Entry[]): Pending[] {
  const sent = new Set(entries.filter(isCommit).map(({ pending }) => pending))
  return entries.flatMap((entry) =>
    entry.type === 'propose' && entry.pending && !sent.has(entry.pending) ? [entry.pending] : [],
  )
}

/** A commit entry with its final answer. */
export interface Delivery extends Entry<'commit'> {
  answer: Answer
  /** The check that a second write would break. */
  duplicates: CheckId
  /** Whether a fault was injected, after which a failure may hide a write. */
  wasDisturbed: boolean
}
