import type { Flavour } from '../subject/values.ts'

// Commands are plain data and name nothing of any backend, so they can be generated, shrunk and run again.
// A number picks among the fields, records, proposals or commits that exist then; 0 is the latest.

export interface Edit {
  field: number
  flavour: Flavour
}

export type Write =
  | { op: 'create'; full?: boolean; edits?: Edit[] }
  /** Creates a record with the name that another was first given. */
  | { op: 'namesake'; record: number }
  | { op: 'update'; record: number; edits: Edit[]; byName?: boolean }
  | { op: 'rename'; record: number; flavour?: Flavour }
  | { op: 'delete'; record: number; byName?: boolean }
  | { op: 'undo'; commit: number }
  | { op: 'curated'; verb: number }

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

export type Command =
  | { do: 'write'; write: Write; manner?: Manner }
  | { do: 'propose'; write: Write }
  | { do: 'commit'; proposal: number; manner?: Manner }
  | { do: 'replay'; commit: number; how?: 'new-key' | 'after-restart' | 'foreign-rollback' }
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
