import { type Json, range, sameJson, withoutTimesAndRandomIds } from '@nil-bench/base'
import type { Finding } from '@nil-bench/core'
import type { ToolSpec, World } from '@nil-bench/episode'
import { sequenceOf, type WorldExecutor } from '@nil-bench/episode/search'
import { asCall, type Call, type Step, type Trace } from '@nil-bench/search'
import { kindOf, leavesOf, optionsOf, rootSlot, withValue } from '@nil-bench/search/values'

const AT_ONCE = 4
/** A race may not show in a single round. */
const ROUNDS = 3
const MOST_PLACES = 3

/** A call that wrote, and the earlier calls that it may depend on. */
export interface Example {
  earlier: Step[]
  call: Step
}

const MARKS = range(AT_ONCE).map((i) => `mark${i + 1}x`)

/** Sets of calls that differ only by a marker in one text argument. The last set repeats one call unchanged. */
function variantsOf({ name, inputSchema }: ToolSpec, { args }: Call): Call[][] {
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
      args: Object(withValue(args, path, String(value).replace(/[^/]*$/, `${mark}$&`))),
    })),
  )
  return [...marked, MARKS.map(() => ({ tool: name, args }))]
}

/** The records that some calls left changed, as they stand at the end. */
function leftBy(calls: readonly Step[]): Json[] {
  const records = new Map(
    calls.flatMap(({ effects }) => effects).map(({ target, id, after }) => [`${target}/${id}`, after]),
  )
  return [...records.values()].flatMap((record) => record ?? [])
}

const marksIn = (records: Json) => MARKS.filter((mark) => JSON.stringify(records).includes(mark)).length
const gistsOf = (records: readonly Json[]) =>
  records.map((record) => JSON.stringify(withoutTimesAndRandomIds(record))).sort()

/** Returns a finding if a write was lost, `kept` if all marked writes stayed, and undefined if inconclusive. */
async function race(
  tool: ToolSpec,
  stage: readonly Call[][],
  call: Step,
  executor: WorldExecutor<World>,
): Promise<Finding | 'kept' | undefined> {
  async function play(batches: Call[][]): Promise<(Trace & { own: Step[] }) | undefined> {
    const played = await executor.replay([...stage, ...batches])
    if (played.failure) throw new Error(played.failure)
    const own = played.steps.flat().slice(stage.length)
    return own.every(({ reply }) => reply.status === 'ran') ? { ...played, own } : undefined
  }
  for (const calls of variantsOf(tool, call)) {
    const inTurn = () => play(calls.map((one) => [one]))
    const expected = await inTurn()
    if (!expected?.own.every(({ effects }) => effects.length > 0)) continue
    const due = leftBy(expected.own)
    const isMarked = marksIn(due) === AT_ONCE
    const isAsDue = (played: { own: Step[] } | undefined) =>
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
        sequence: sequenceOf(played.steps),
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
  executor: WorldExecutor<World>,
): Promise<Finding | undefined> {
  for (const { earlier, call } of examples) {
    const stage = earlier
      .filter(({ effects, gives }) => effects.length + gives.length > 0)
      .map((one) => [asCall(one)])
    for (const before of stage.length > 0 ? [[], stage] : [stage]) {
      const result = await race(tool, before, call, executor)
      if (result) return result === 'kept' ? undefined : result
    }
  }
  return undefined
}
