import { deriveSeed } from '@nil-bench/base'
import * as z from 'zod'
import type { SearchOptions } from './index.ts'

export const SETTLE_MS = 100

/** A search's budget. With neither limit set, it tries a fixed number of sequences, so that runs are repeatable. */
export interface SearchBudget {
  /** Each is worth 32 calls. */
  sequences?: number | undefined
  seconds?: number | undefined
  /** The longest wait for pending timers after a sequence. Default: 100. */
  settleMs?: number | undefined
}

const sequences = z.int().positive()

/** A number is a count of sequences. */
export const searchSchema = z.union(
  [
    z.boolean().transform((isOn): SearchBudget | false => isOn && {}),
    sequences.transform((count): SearchBudget => ({ sequences: count })),
    z.strictObject({
      sequences: sequences.optional(),
      seconds: z.number().positive().optional(),
      settleMs: z.number().min(0).max(60_000).optional(),
    }),
  ],
  'expected true, false, a number of sequences, or { sequences, seconds }',
)

/** The time limit for a default budget. A search that it cuts short is inconclusive. */
export const LONGEST_DEFAULT_SECONDS = 120

export function searchOptions(
  { sequences, seconds, settleMs = SETTLE_MS }: SearchBudget,
  byDefault: (writers: number) => number,
  seed: number,
): SearchOptions {
  return {
    seed: deriveSeed(seed, 'search'),
    sequences: (writers) =>
      sequences ?? (seconds === undefined ? byDefault(writers) : Number.POSITIVE_INFINITY),
    seconds: seconds ?? (sequences === undefined ? LONGEST_DEFAULT_SECONDS : Number.POSITIVE_INFINITY),
    settleMs,
    isByDefault: sequences === undefined && seconds === undefined,
  }
}
