import type { Json, JsonObject } from '@nil-bench/base'
import type { Answer } from '@nil-bench/protocol'

/** A field of `target` that points to records of `parent`. */
export interface Relation {
  target: string
  field: string
  parent: string
  /** The curated verb that makes such a child, and the verb that deletes its parent. */
  verbs?: { child: string; remove: string }
  /** Set where only the database's schema shows it: a cascade into a target in which the run cannot make a child. */
  isOutOfReach?: boolean
}

/** The state of a parent and its child. A `marked` parent is soft-deleted. */
export interface Family {
  parent: 'live' | 'marked' | 'gone'
  child: 'linked' | 'unlinked' | 'deleted'
}

/** The outcome of deleting a parent. */
export interface ParentDelete {
  /** The answers to PROPOSE before the parent had a child, and after. */
  childless: Answer
  proposed: Answer
  /** The last answer, which is `proposed` where there was nothing to commit. */
  answer: Answer
  parentRecord: JsonObject
  /** Null in a target that has no text field. */
  childLabel: Json
  /** Absent where no child could be made, and so nothing was deleted. */
  family?: Family
  reversal?: { answer: Answer; family: Family } | undefined
}
