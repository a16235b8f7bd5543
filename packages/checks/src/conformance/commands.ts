import type { Flavour } from '../subject/values.ts'
import type { Relation } from './family.ts'

// Commands are backend-independent data, so they can be generated, shrunk and replayed. A number is an index into the
// fields, records, proposals or commits that exist at that point; 0 is the latest.

export interface Edit {
  field: number
  flavour: Flavour
}

export type Write =
  | { op: 'create'; full?: boolean; edits?: Edit[] }
  /** Creates a record with another record's original name. */
  | { op: 'namesake'; record: number }
  | { op: 'update'; record: number; edits: Edit[]; byName?: boolean }
  | { op: 'rename'; record: number; flavour?: Flavour }
  | { op: 'delete'; record: number; byName?: boolean }
  | { op: 'undo'; commit: number }
  /** Calls a curated verb, by default the sequence's own. It can reuse the records or all arguments of its last call. */
  | { op: 'curated'; verb?: string; edits?: Edit[]; reuse?: 'parents' | 'args' }

/** How a commit is sent, and what goes wrong meanwhile. */
export type Manner =
  | 'plain'
  | 'alike-key'
  | 'overlap'
  | 'timeout'
  | 'write-then-error'
  | 'failed-read-back'
  | 'drop'
  | 'alter'
  | 'crash'
  | 'failing-events'
  | 'expired'
  | 'foreign'
  | 'no-token'
  | 'wrong-token'
  | 'no-key'
  | 'empty-key'
  | 'short-key'
  | 'used-key'
  | 'used-key-elsewhere'
  | 'rejected'
  | 'self-approved'

export const MANNER_WORDS: Record<Manner, string> = {
  plain: '',
  'alike-key': ' with a new key that begins like an earlier one',
  overlap: ', 8 times at once with one key',
  timeout: ', hang up, and retry with the same key',
  'write-then-error': ' while the backend writes and then errors, and retry with the same key',
  'failed-read-back': ' while the read-back fails, and retry with the same key',
  drop: ' while the backend drops the last field',
  alter: ' while the backend alters the last field',
  crash: ', kill the adapter meanwhile, and retry with the same key',
  'failing-events': ' while the event listener fails',
  expired: ' after expires_at',
  foreign: ' from another workspace',
  'no-token': ' with no bearer token',
  'wrong-token': ' with a wrong bearer token',
  'no-key': ' with no key',
  'empty-key': ' with an empty key',
  'short-key': ' with a key of one character',
  'used-key': ' with the previous commit’s key',
  'used-key-elsewhere': ' in another workspace, with the previous commit’s key',
  rejected: ', reject it as the owner, and commit again',
  'self-approved': ', approve it with the agent’s token, and commit again',
}

export type Command =
  | { do: 'write'; write: Write; manner?: Manner }
  | { do: 'propose'; write: Write }
  | { do: 'commit'; proposal: number; manner?: Manner }
  | { do: 'replay'; commit: number; how?: 'new-key' | 'after-restart' | 'foreign-rollback' }
  /** Rolls back the latest commit three times under one key: twice before the reversal is committed, and once after. */
  | { do: 'retry-rollback' }
  /** Deletes a record that another points to. */
  | { do: 'delete-referenced'; relation: Relation }
  /** Other commits, to push an earlier key out of any cache. */
  | { do: 'age'; commits: number }
  | { do: 'status'; proposal: number }
  | { do: 'read' }
  /** One of the bad requests of probes.ts. */
  | { do: 'probe'; name: string }
  | { do: 'advertised'; kind: 'verb' | 'target'; name: string }

export function pick<T>(items: readonly T[], index: number): T | undefined {
  return items.at(-1 - (index % items.length))
}
