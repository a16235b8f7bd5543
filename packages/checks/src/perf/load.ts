import type { JsonObject } from '@nil-bench/base'
import type { ClientOptions } from '@nil-bench/protocol'

/** Placeholder in a request for each write's unique label. */
export const LABEL = '{tag}'

/** One HTTP request that makes the write straight in the backend. `{tag}` in its body becomes a unique text. */
export interface DirectWrite {
  url: string
  /** Default: POST. */
  method?: string | undefined
  headers?: Record<string, string> | undefined
  body: JsonObject
}

export type Write =
  { direct: DirectWrite } | { url: string; credentials: ClientOptions; verb: string; args: JsonObject }

export interface Load {
  write: Write
  /** Writes per second, whether or not earlier ones have been answered. */
  rate: number
  seconds: number
  /** Begins the label of each write. */
  prefix: string
}

/** What became of each write, by its number. Times are in milliseconds. */
export interface Samples {
  /** The wall-clock time at which the first write was scheduled. */
  began: number
  /** From the scheduled send time to the last response. */
  latency: number[]
  /** How late the generator sent it. */
  lag: number[]
  acknowledged: boolean[]
  /** Failed at first, and acknowledged when its commit was sent again afterwards. */
  retried: number[]
  firstError?: string | undefined
}

export const labelOf = (prefix: string, index: number) => `${prefix}n${index}e`
