import {
  type HttpAnswer,
  inMiB,
  type JsonObject,
  LIMITS,
  memoize,
  messageOf,
  range,
  show,
} from '@nil-bench/base'
import * as z from 'zod'
import { type WitnessCall, witnessCall } from './url.ts'
import { rowsOf, type Targets } from './watch.ts'

// Enough to hide the round trips, without a connection for each of hundreds of targets.
const TARGETS_AT_ONCE = 8

export const httpUrl = z
  .url({ protocol: /^https?$/, error: 'expected an http or https URL' })
  .transform((url) => url.replace(/\/+$/, ''))

export type Send = (url: string, call: WitnessCall) => Promise<HttpAnswer>

export function tooLarge(): Error {
  return new Error(`the backend holds more than the limit of ${inMiB(LIMITS.witnessAnswerBytes)}`)
}

/** Sends the requests of one read, whose answers share one size limit. */
export function startReading(): Send {
  let room = LIMITS.witnessAnswerBytes
  return async (url, call) => {
    const answer = await witnessCall(url, call)
    room -= Buffer.byteLength(answer.text)
    if (room < 0) throw tooLarge()
    return answer
  }
}

/** A reader that gives the same list again gets the same version. */
const versionOf = memoize((records: readonly JsonObject[]) => rowsOf(() => records))

/** Reads targets concurrently, and rejects on the first failure. */
export async function readTargets(
  targets: readonly string[],
  read: (target: string) => Promise<JsonObject[]>,
): Promise<Targets> {
  const waiting = [...targets]
  const found = new Map<string, readonly JsonObject[]>()
  const work = async () => {
    for (let target = waiting.shift(); target !== undefined; target = waiting.shift())
      found.set(target, await read(target))
  }
  try {
    await Promise.all(range(TARGETS_AT_ONCE).map(work))
  } finally {
    waiting.length = 0
  }
  // Keep the requested order, so that effects are listed the same way in every run.
  return new Map(targets.map((target) => [target, versionOf(found.get(target) ?? [])]))
}

/** The error for one table that cannot be read, where the rest may be. */
export function unreadable(target: string, cause: unknown): Error {
  return new Error(
    `${show(target)}: ${messageOf(cause)} (to go without this table, list it in the witness's ignore.targets)`,
  )
}
