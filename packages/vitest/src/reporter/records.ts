import { compiled, isObject, memoize } from '@nil-bench/base'
import type { Outcome } from '@nil-bench/core'
import { unpack } from '../packed-outcomes.ts'
import { type BenchMeta, type CaseMeta, metaSchema } from '../seam.ts'

export const compiledMeta = compiled(metaSchema)

const parseMeta = memoize((record: object) => compiledMeta().safeParse(record).data)

/** Memoised, so that each record is parsed while the workers are still busy and not again at the end. */
export function readMeta(record: unknown): BenchMeta | undefined {
  return isObject(record) ? parseMeta(record) : undefined
}

/** The outcomes in a record. A batch that cannot be unpacked has none, so its cases count as missing. */
export function outcomesIn({ packed, outcome, case: id, trial }: CaseMeta): Outcome[] {
  try {
    return packed ? unpack(packed) : outcome ? [{ case: id, trial, ...outcome }] : []
  } catch {
    return []
  }
}
