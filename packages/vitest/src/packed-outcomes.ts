import { deflateSync, inflateSync } from 'node:zlib'
import { compiled } from '@nil-bench/base'
import { type Outcome, outcomeSchema } from '@nil-bench/core'

/** Compresses a batch's outcomes, each a line of JSON, to about a thirtieth of their size. */
export function pack(lines: readonly string[]): string {
  return deflateSync(lines.join('\n')).toString('base64')
}

export function linesIn(packed: string): string[] {
  return inflateSync(Buffer.from(packed, 'base64')).toString().split('\n')
}

/** A report reads each shard's batches in order, so only a few are open at a time. */
const MOST_OPEN = 16
const open: { packed: string; lines: string[] }[] = []

function lineOf(packed: string, index: number): string {
  const batch = open.find((one) => one.packed === packed) ?? { packed, lines: linesIn(packed) }
  if (!open.includes(batch) && open.push(batch) > MOST_OPEN) open.shift()
  return batch.lines[index] ?? '{}'
}

const PLACE = Symbol('place')
const DETAIL = {
  enumerable: true,
  get(this: { [PLACE]: Parameters<typeof lineOf> }): Outcome['detail'] {
    return JSON.parse(lineOf(...this[PLACE])).detail
  },
}

const compiledOutcome = compiled(outcomeSchema)

/** Outcomes that take little memory: equal tallies are shared, and `detail` is unpacked whenever it is read. */
export function unpack(packed: string): Outcome[] {
  const seen = new Map<string, unknown>()
  const shared = (part: unknown) => {
    const key = JSON.stringify(part)
    return seen.get(key) ?? seen.set(key, part).get(key)
  }
  return linesIn(packed).map((line, index) => {
    const { detail: _unpackedLater, ...outcome } = compiledOutcome().parse(JSON.parse(line))
    for (const key of ['groups', 'metrics', 'arms'] as const)
      if (outcome[key]) Object.assign(outcome, { [key]: shared(outcome[key]) })
    return Object.defineProperties(outcome, { [PLACE]: { value: [packed, index] }, detail: DETAIL })
  })
}
