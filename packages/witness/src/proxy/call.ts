import type { Json } from '@nil-bench/base'
import type { Path, Payload } from './payload.ts'

/** A request, with its path without the query, and its body as text. */
export interface Incoming {
  method: string
  path: string
  text: string
}

/** One write that a request asks for. */
export interface Change {
  operation: string
  target: string
  ids: readonly Json[]
  /** Where in the payload its fields are. */
  fieldsAt?: Path | undefined
}

export interface WriteCall {
  kind: 'write'
  payload: Payload | undefined
  changes: readonly Change[]
  /** From the text of a 2xx answer: the id it gives each change, if any, or `undefined` if it is an error. */
  idsFrom(answer: string): readonly (Json | undefined)[] | undefined
}

/** What a request does to records. Logins and schema calls are `other`. */
export type Call = WriteCall | { kind: 'read' | 'other' }
