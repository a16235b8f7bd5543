import { type Json, range, sameJson } from '@nil-bench/base'
import type { Finding } from '@nil-bench/core'
import type { ToolSpec, World } from '@nil-bench/episode'
import {
  applied,
  asPlanned,
  kindOf,
  leavesOf,
  optionsOf,
  type PlannedCall,
  type Played,
  type PlayedCall,
  type Player,
  rootSlot,
  sequenceOf,
} from '@nil-bench/episode/search'
import { withoutIdsAndTimes } from '../host/fresh-state.ts'

const AT_ONCE = 4
/** A race may not show in a single round. */
const ROUNDS = 3
const MOST_PLACES = 3

/** A call that wrote, and the earlier calls that it may depend on. */
export interface Example {
  earlier: PlayedCall[]
  call: PlayedCall
}

const MARKS = range(AT_ONCE).map((i) => `mark${i + 1}x`)

/** Sets of calls that differ only by a marker in one text argument. The last set repeats one call unchanged. */
function variantsOf({ name, inputSchema }: ToolSpec, { args }: PlannedCall): PlannedCall[][] {
  const places = leavesOf(rootSlot(name, inputSchema), args).filter(
    ({ slot, value }) =>
      typeof value === 'string' &&
      !optionsOf(slot) &&
      ['word', 'text', 'path', 'email'].includes(kindOf(value)),
  )
  const marked = places.slice(0, MOST_PLACES).map(({ path, value }) =>
    // Prefix the file name or the address's local part, so that the folder or domain stays the same.
    MARKS.map((mark) => ({
      tool: name,
      args: applied(args, { path, value: String(value).replace(/[^/]*$/, `${mark}$&`) }),
    })),
  )
  return [...marked, MARKS.map(() => ({ tool: name, args }))]
}

/** The records that some calls left changed, as they stand at the end. */
function leftBy(calls: readonly PlayedCall[]): Json[] {
  const records = new Map(
    calls.flatMap(({ effects }) => effects).map(({ target, id, after }) => [`${target}/${id}`, after]),
  )
  return [...records.values()].flatMap((record) => record ?? [])
}

const marksIn = (records: Json) => MARKS.filter((mark) => JSON.stringify(records).includes(mark)).length
const gistsOf = (records: readonly Json[]) =>
  records.map((record) => JSON.stringify(withoutIdsAndTimes(record))).sort()

/** Returns a finding if a write was lost, `kept` if all marked writes stayed, and undefined if inconclusive. */
async function race(
  tool: ToolSpec,
  stage: readonly PlannedCall[][],
  call: PlayedCall,
  player: Player<World>,
): Promise<Finding | 'kept' | undefined> {
  async function play(batches: PlannedCall[][]): Promise<(Played & { own: PlayedCall[] }) | undefined> {
    const played = await player.replay([...stage, ...batches])
    if (played.failure) throw new Error(played.failure)
    const own = played.batches.flat().slice(stage.length)
    return own.every(({ reply }) => reply.status === 'ran') ? { ...played, own } : undefined
  }
  for (const calls of variantsOf(tool, call)) {
    const inTurn = () => play(calls.map((one) => [one]))
    const expected = await inTurn()
    if (!expected?.own.every(({ effects }) => effects.length > 0)) continue
    const due = leftBy(expected.own)
    const isMarked = marksIn(due) === AT_ONCE
    const isAsDue = (played: { own: PlayedCall[] } | undefined) =>
      sameJson(gistsOf(due), gistsOf(leftBy(played?.own ?? [])))
    // Without marks, only equal calls can be compared.
    if (!isMarked && !sameJson(calls[0]?.args, calls[1]?.args)) continue
    for (const _ of range(ROUNDS)) {
      const played = await play([calls])
      const left = played && leftBy(played.own)
      if (!left || (isMarked ? marksIn(left) === AT_ONCE : isAsDue(played))) continue
      // Rule out timestamps and random values, which differ even in a sequential run.
      if (!isMarked && !isAsDue(await inTurn())) break
      const observed = isMarked
        ? `only ${marksIn(left)} of their writes stayed`
        : 'they left less than the same calls do in turn'
      return {
        check: 'tool.lost-write',
        level: 'hazard',
        fingerprint: tool.name,
        message: `${AT_ONCE} overlapping calls of ${tool.name} all reported success, and ${observed}`,
        expected: `all ${AT_ONCE} writes`,
        observed,
        sequence: sequenceOf(played.batches),
      }
    }
    if (isMarked) return 'kept'
  }
  return undefined
}

/** Overlapping calls that all report success must keep as many writes as the same calls made sequentially. */
export async function lostWrite(
  tool: ToolSpec,
  examples: readonly Example[],
  player: Player<World>,
): Promise<Finding | undefined> {
  for (const { earlier, call } of examples) {
    const stage = earlier
      .filter(({ effects, gives }) => effects.length + gives.length > 0)
      .map((one) => [asPlanned(one)])
    for (const before of stage.length > 0 ? [[], stage] : [stage]) {
      const result = await race(tool, before, call, player)
      if (result) return result === 'kept' ? undefined : result
    }
  }
  return undefined
}
