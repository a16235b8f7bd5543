import type { Json, JsonObject } from '@nil-bench/base'
import type { SentCall } from '../../subject/curated/calls.ts'
import type { Leaf } from '../../subject/curated/names.ts'
import type { Place } from './places.ts'

/** One value in a verb's arguments, as `adapter.verbs` has it. */
export interface Argument extends Leaf {
  /** Where it is stored. Empty for an argument that only controls the verb. */
  places: Place[]
  /** Whether it refers to a record. If so it is never varied, as another value could hit someone else's record. */
  isReference: boolean
  /** The ids of the stored records that it may name. */
  ids: string[]
  /** The other options that the verb takes, if the argument is a choice. */
  options: Json[]
  /** What `describe` says of it, as JSON Schema. */
  schema: JsonObject
}

/** A curated verb, and what its first commits have shown of it. */
export interface Verb {
  name: string
  sample: JsonObject
  args: Argument[]
  /** The commits, the first with the user's own arguments. */
  seen: [SentCall, ...SentCall[]]
  /** The tier at which its reversal was proposed. */
  reversalTier: string | undefined
  /** Whether a second call writes again. One that sets a fixed value on a fixed record does not. */
  isRepeatable: boolean
  /** Whether the run could clean up everything that its calls created. */
  isTidy: boolean
}

export const updates = ({ seen: [{ main }] }: Verb) => Boolean(main?.before && main.after)
export const deletes = ({ seen: [{ main }] }: Verb) => Boolean(main?.before && !main.after)

/** The verb that a sequence is about, among all that it may call. */
export interface Curated {
  verb: Verb
  verbs: readonly Verb[]
}
