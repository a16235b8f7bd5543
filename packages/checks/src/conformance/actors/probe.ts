import type { Json, JsonObject } from '@nil-bench/base'
import type { Answer } from '@nil-bench/protocol'
import type { CheckId } from '../checks.ts'
import type { Actor } from './actor.ts'

export interface Material {
  actor: Actor
  target: string
  /** A valid new record. */
  data: JsonObject
  /** A valid call: a create of that record, or the sequence's curated verb. */
  valid: { verb: string; args: JsonObject }
  post(route: string, body: Json, change?: JsonObject): Promise<Answer>
}

export interface Probe {
  check: CheckId
  /** The accepted refusal codes, the specification's first. If unset, any refusal passes. */
  codes?: readonly string[]
  /** Returns undefined when the target has no field to which this probe applies. */
  send(material: Material): Promise<Answer> | undefined
}
