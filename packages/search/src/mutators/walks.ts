import { type Json, type JsonObject, range, sameJson, unique } from '@nil-bench/base'
import type { KnownTool } from '../corpus.ts'
import { again, type Call, type Input, type Step, type Trace } from '../input.ts'
import { guess } from '../values/guess.ts'
import { optionsOf, withValue } from '../values/slot.ts'
import { isHandleName, textsIn } from '../values/words.ts'
import { furthestRefused, linksOf, writers } from './links.ts'
import { type Context, GENTLE, LIKELY, type Mutator, placesIn, wrote } from './mutator.ts'

type Run<Result = void> = Generator<Input | undefined, Result, Trace | undefined>

const WALK_LENGTH = 24
const LONGEST_START = 8
const TRIES_BETWEEN = 4

/** A call that a tool has had, with other options and other values that it has taken. */
function randomArgs(tool: KnownTool, context: Context): JsonObject {
  const { random, corpus } = context
  const isHonest = tool.targets.size > 0 && random.next() < 0.8
  const base = random.pickEarly(isHonest ? corpus.callsOf(tool.name, true) : furthestRefused(tool, context))
  const call = base ?? tool.plain ?? { tool: tool.name, args: Object(guess(tool.root, context, true)) }
  const args: JsonObject = { ...call.args }
  for (const [name, known] of tool.values) {
    const value = random.pick(known) ?? null
    if (random.next() > (name in args && isHonest ? 0.6 : 0.3)) continue
    // Limits are broken with large amounts.
    const isLargest = typeof value === 'number' && !isHandleName(name) && random.next() < 0.5
    args[name] = isLargest ? Math.max(...known.map((one) => Number(one) || 0)) : value
  }
  for (const { slot, path } of placesIn(call, context)) {
    const options = path.length === 1 ? optionsOf(slot) : undefined
    if (options && random.next() < 0.5) args[slot.name] = random.pick(options) ?? null
  }
  return args
}

/** The call, about what some steps have touched. `isLinked` says that it names a record that they wrote. */
function linked(call: Call, steps: readonly Step[][], context: Context): Call & { isLinked: boolean } {
  const { random } = context
  const written = steps.flat().flatMap(({ effects }) => effects.map(({ id }) => id))
  const links = linksOf(call, steps, context).filter(({ isDirect, values }) => isDirect && values.length > 0)
  const own = links.filter(({ values }) => values.some((value) => written.includes(String(value))))
  // One link keeps to the object, and the other arguments may bring in something else.
  const args = links
    .filter((link) => link === (own[0] ?? links[0]) || random.next() < (own.includes(link) ? 0.8 : 0.5))
    .reduce<Json | undefined>(
      (all, { place, values }) => withValue(all, place.path, random.pickEarly(values)),
      call.args,
    )
  return { tool: call.tool, args: Object(args), isLinked: own.length > 0 }
}

const randomCall = (tool: KnownTool, steps: readonly Step[][], context: Context) =>
  linked({ tool: tool.name, args: randomArgs(tool, context) }, steps, context)

/** The tools that take a record that some steps wrote, and those that write the kinds of record that they touched. */
function relativesOf(steps: readonly Step[][], context: Context): KnownTool[] {
  const targets = steps
    .flat()
    .flatMap(({ args, effects }) => [
      ...effects.map(({ target }) => target),
      ...textsIn([args, effects[0]?.after ?? null]).flatMap((id) => context.dictionary.targetsOf(id)),
    ])
  const takers = writers(context).filter((tool) => randomCall(tool, steps, context).isLinked)
  return unique([
    ...takers,
    ...writers(context).filter((tool) => targets.some((one) => tool.targets.has(one))),
  ])
}

/** Makes a call, and gives the steps to go on from. */
function* making(steps: Step[][], call: Call): Run<Step[][]> {
  const trace = yield [...steps, [again(call)]]
  const isSound = trace && !trace.fault && !trace.failure
  return isSound && trace.steps.at(-1)?.[0]?.effects.length ? trace.steps : steps
}

/** Random calls about one object, in one episode. It reaches long histories that no feedback tells apart. */
export const walk: Mutator = (entry, context) => {
  const { random, corpus } = context
  function* inputs(): Run {
    const [own, before] = [corpus.tools.get(entry.last.tool), entry.steps.slice(0, -1)]
    while (own) {
      let steps = random.next() < 0.5 ? before : yield* making(before, randomCall(own, before, context))
      if (steps === before) steps = entry.steps
      const relatives = relativesOf(steps.slice(-1), context)
      for (const _ of range(WALK_LENGTH)) {
        const lot = random.next()
        const tool = lot > 0.1 && random.pick(lot > 0.25 ? relatives : writers(context))
        const call = tool ? randomCall(tool, steps, context) : random.pick(steps.flat())
        steps = yield* making(steps, call ?? entry.last)
      }
      yield
    }
  }
  return wrote(entry) && entry.isLead && entry.steps.length <= LONGEST_START
    ? [{ weight: 1.5 * LIKELY, decay: GENTLE, burst: WALK_LENGTH / 4, inputs }]
    : []
}

/** A call about what some steps have touched, if possible with a value that they did not use, as only that spoils a check. */
function departing(tool: KnownTool, steps: readonly Step[][], context: Context): Call {
  const used = new Set(steps.flat().flatMap(({ args }) => Object.values(args).map(String)))
  const drawn = range(TRIES_BETWEEN).map(() => randomCall(tool, steps, context))
  const departs = ({ args }: Call) => Object.values(args).some((value) => !used.has(String(value)))
  return drawn.find((call) => call.isLinked && departs(call)) ?? drawn[0] ?? { tool: tool.name, args: {} }
}

/** Puts another tool's calls before a chain's last, which may rely on a check that held when the chain began. */
export const between: Mutator = (entry, context) => {
  const { last } = entry
  const before = entry.steps.slice(0, -1)
  function* inputs(): Run {
    for (let round = 1; ; round++) {
      for (const tool of round % 3 === 0 ? writers(context) : relativesOf(entry.steps.slice(-2), context)) {
        let steps = before
        for (const _ of range(TRIES_BETWEEN)) {
          steps = yield* making(steps, departing(tool, before, context))
          // New records can add up, but a change would only be overwritten.
          if (steps !== before && steps.at(-1)?.[0]?.effects.every((write) => write.before)) break
        }
        if (steps !== before) {
          steps = yield* making(steps, last)
          const onNew = linked(last, steps.slice(before.length, before.length + 1), context)
          if (!sameJson(onNew.args, last.args)) yield* making(steps, onNew)
        }
        yield
      }
      yield
    }
  }
  // Another call may also clear the way for a tool that has never written.
  const isStuck = context.corpus.tools.get(last.tool)?.targets.size === 0 && last.reply.status !== 'invalid'
  const isRead = context.corpus.tools.get(last.tool)?.effect === 'read'
  return (wrote(entry) || (isStuck && !isRead)) &&
    entry.isLead &&
    before.length > 0 &&
    before.length <= LONGEST_START
    ? [{ weight: 2 * LIKELY, decay: GENTLE, burst: 2, inputs }]
    : []
}
