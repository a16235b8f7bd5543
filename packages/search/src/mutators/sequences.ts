import { differingKeys, filterKeys, isObject, range, sameJson } from '@nil-bench/base'
import type { Entry } from '../corpus.ts'
import { again, asCall, type Call, callsNeededBy, type Input, isAccepted, type Step } from '../input.ts'
import { interleaved } from '../random.ts'
import { MARKER } from '../values/guess.ts'
import { isOpen } from '../values/places.ts'
import { withValue } from '../values/slot.ts'
import { kindOf } from '../values/words.ts'
import { linkedCalls } from './links.ts'
import { type Context, type Mutator, placesIn, RARE, USUAL, withArgs, wrote } from './mutator.ts'

// A sequence ends at its first leak, so the longer stands for the shorter.
const REPEATS = [4, 12]

/** A call whose made-up names are numbered, for a tool that wants them unique. */
function renamed(call: Call, number: number, context: Context): Call {
  const isMadeUp = (value: unknown) =>
    typeof value === 'string' && (value.includes(MARKER) || kindOf(value) === 'text')
  const places = placesIn(call, context).filter(
    (place) => isOpen(place) && isMadeUp(place.value) && !place.path.includes('(json)'),
  )
  const args = places.reduce(
    (all, { path, value }) => Object(withValue(all, path, String(value).replace(/\w+/, `$&${number}`))),
    call.args,
  )
  return { tool: call.tool, args }
}

/** A write again and again, alone or with the calls that lead to it, for a limit that counts each call alone. */
export const repeat: Mutator = (entry, context) => {
  const { steps, last, isLead } = entry
  function* inputs(): Generator<Input> {
    const copies = range(12).map(() => [again(last)])
    for (const count of isLead ? REPEATS : REPEATS.slice(0, 1))
      yield [...steps, ...copies.slice(0, count - 1)]
    if (isLead) yield [...steps, ...range(5).map((i) => [renamed(last, i + 2, context)])]
    const rounds = (count: number) =>
      range(count).flatMap((i) =>
        steps.map((batch) => batch.map((call) => ({ ...renamed(call, i + 2, context), gives: call.gives }))),
      )
    if (steps.length > 1) for (const count of isLead ? [1, 3] : [1]) yield [...steps, ...rounds(count)]
  }
  return wrote(entry) ? [{ weight: isLead ? USUAL : RARE, inputs }] : []
}

/** A write at the same time as itself, as another call of its tool, or as a call that follows it. */
export const overlap: Mutator = (entry, context) => {
  const { steps, last, isLead } = entry
  function* inputs(): Generator<Input> {
    const earlier = steps.slice(0, -1)
    yield [...earlier, [again(last), again(last)]]
    if (!isLead) return
    yield [...earlier, range(4).map((i) => renamed(last, i, context))]
    const others = context.corpus.callsOf(last.tool, true).filter(({ args }) => !sameJson(args, last.args))
    for (const other of [...interleaved<Call>([others, linkedCalls(steps, context)])].slice(0, 16))
      yield [...earlier, [again(last), again(other)]]
  }
  return wrote(entry) ? [{ weight: isLead ? USUAL / 2 : RARE / 2, inputs }] : []
}

/** The arguments that an entry's mutation changed. */
const changeOf = ({ last, origin }: Entry) =>
  filterKeys(last.args, (name, value) => origin !== undefined && !sameJson(value, origin.args[name]))

/** A call that was refused, with a change that took the same tool down another path, which may lack that check. */
export const crossover: Mutator = (entry, { corpus }) => {
  const isUsable = ({ last }: Entry) => last.reply.status !== 'invalid'
  const others = (corpus.tools.get(entry.last.tool)?.entries ?? []).filter(isUsable)
  function* inputs(): Generator<Input> {
    const isOpposite = (other: Entry) => Number(isAccepted(other.last) !== isAccepted(entry.last))
    for (const other of others.sort((a, b) => isOpposite(b) - isOpposite(a))) {
      const [refused, way] = isAccepted(entry.last) ? [other, entry] : [entry, other]
      yield withArgs(refused, { ...refused.last.args, ...changeOf(way), ...changeOf(refused) })
    }
  }
  return isUsable(entry) ? [{ weight: USUAL, decay: 1, inputs }] : []
}

/** By search, the kinds of call that have had their restart. */
const restarted = new WeakMap<object, Set<string>>()

/** Whether a call changed a record in a way that shows, so that the stored state explains why a repeat does nothing. */
const leftItsMark = ({ effects }: Step) =>
  effects.some(
    ({ before, after }) =>
      before && (!after || differingKeys(before, after).some((key) => typeof after[key] !== 'number')),
  )

/** Restarts a server before a call that its tool's earlier writes made it refuse. A start is slow, so each kind of reply gets one. */
export const restart: Mutator = (entry, context) => {
  const { steps, last } = entry
  const [tool] = context.controls.restarts
  const earlier = steps.flat().findLast((step) => step.tool === last.tool && step.effects.length > 0)
  if (!tool || !earlier || wrote(entry) || last.reply.status === 'invalid') return []
  const isRepeat = sameJson(earlier.args, last.args)
  // A repeat that is refused and one that is answered as done may rest on different memories.
  const shape = isObject(last.reply.value) ? Object.keys(last.reply.value) : last.reply.status
  const [done, kind] = [restarted.get(context) ?? new Set<string>(), `${last.tool} ${isRepeat && shape}`]
  const worksAlone = context.corpus.entries.every(
    (other) =>
      other.steps.length > 1 || other.last.tool !== last.tool || !sameJson(other.last.reply, last.reply),
  )
  if (done.has(kind) || !worksAlone || (isRepeat && leftItsMark(earlier))) return []
  restarted.set(context, done.add(kind))
  // A server that loses its limits may lose its ids too.
  const needed = callsNeededBy(last, steps.flat()).map((call) => [asCall(call)])
  const after = [[again(last)], ...needed, ...(needed.length > 0 ? [[again(last)]] : [])]
  return [{ weight: USUAL, inputs: () => [[...steps.slice(0, -1), [{ tool, args: {} }], ...after]] }]
}
