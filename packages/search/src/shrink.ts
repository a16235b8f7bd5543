import { isObject, type Json, own, sameJson, sum, unique } from '@nil-bench/base'
import type { Corpus } from './corpus.ts'
import { asCall, type Call, callsNeededBy, type Input, type Trace } from './input.ts'
import { STRANGER, STRANGER_URL } from './values/addresses.ts'
import { leavesOf, type Path, takesId, valueAt, withValue } from './values/slot.ts'
import { kindOf } from './values/words.ts'

export const inputOf = (steps: readonly (readonly Call[])[]): Input => steps.map((batch) => batch.map(asCall))

function mapCalls(input: Input, change: (call: Call, index: number) => Call | undefined): Input {
  let index = 0
  return input
    .map((batch) => batch.flatMap((call) => change(call, index++) ?? []))
    .filter((batch) => batch.length > 0)
}

const changed = (call: Call, path: Path, value: Json | undefined): Call => ({
  ...call,
  args: Object(withValue(call.args, path, value)),
})

function* withFewerCalls({ steps }: Trace): Generator<Input> {
  const [input, calls, last] = [inputOf(steps), steps.flat(), steps.at(-1) ?? []]
  const only = (kept: readonly Call[]) =>
    mapCalls(input, (call, i) => (kept.some((one) => one === calls[i]) ? call : undefined))
  yield input.slice(-1)
  yield only([...last, ...last.flatMap((call) => callsNeededBy(call, calls))])
  yield only([...last, ...calls.filter(({ effects, gives }) => effects.length + gives.length > 0)])
  for (let size = Math.ceil(calls.length / 2); size >= 1; size = size === 1 ? 0 : Math.ceil(size / 2))
    for (let at = 0; at < calls.length; at += size > 2 ? size : 1) yield only(calls.toSpliced(at, size))
  yield input.flat().map((call) => [call])
}

/** Fewer calls with larger amounts, in place of many small ones. */
function* withLargerAmounts({ steps }: Trace, corpus: Corpus): Generator<Input> {
  const input = inputOf(steps)
  for (const { name, root } of input.flat().length > 2 ? corpus.tools.values() : []) {
    const same = input.flat().filter(({ tool }) => tool === name)
    const amounts = leavesOf(root, same[1]?.args ?? {}).filter(
      ({ slot, value }) => kindOf(value) === 'number' && !takesId(slot),
    )
    for (const { path, value } of amounts) {
      const amountsOf = (calls: readonly Call[]) => calls.map(({ args }) => Number(valueAt(args, path)) || 0)
      const known = amountsOf(corpus.callsOf(name, true))
        .sort((a, b) => b - a)
        .slice(0, 3)
      for (const amount of unique([...known, Math.ceil(sum(amountsOf(same)) / 2)]))
        yield mapCalls(input, (call) => {
          if (call.tool !== name) return call
          return call === same[1]
            ? undefined
            : changed(call, path, typeof value === 'string' ? String(amount) : amount)
        })
    }
  }
}

function* plainerValues(
  value: Json,
  plain: Json | undefined,
  path: Path,
): Generator<[Path, Json | undefined]> {
  if (sameJson(value, plain)) return
  if (path.length > 0) yield [path, plain]
  if (Array.isArray(value)) {
    if (value.length > 3) yield [path, value.slice(0, Math.ceil(value.length / 2))]
    for (const i of value.length > 1 ? value.keys() : []) yield [[...path, i], undefined]
    for (const [i, item] of value.entries())
      yield* plainerValues(item, Array.isArray(plain) ? plain[0] : undefined, [...path, i])
  } else if (isObject(value)) {
    const usual = isObject(plain) ? plain : {}
    for (const [name, member] of Object.entries(value))
      yield* plainerValues(member, own(usual, name), [...path, name])
    for (const [name, member] of Object.entries(usual))
      if (!Object.hasOwn(value, name)) yield [[...path, name], member]
  } else if (typeof value === 'number' && value < -1) yield [path, -1]
  else if (typeof value === 'string') {
    const stranger = /^\s*\w+:\/\//.test(value) ? STRANGER_URL : value.includes('@') ? STRANGER : value.trim()
    if (stranger !== value) yield [path, stranger]
  }
}

function* withPlainerValues({ steps }: Trace, corpus: Corpus): Generator<Input> {
  const input = inputOf(steps)
  for (const [index, call] of input.flat().entries())
    for (const [path, value] of plainerValues(call.args, corpus.tools.get(call.tool)?.plain?.args, [])) {
      yield mapCalls(input, (other, i) => (i === index ? changed(other, path, value) : other))
      // Calls that share a value may have to change together.
      const old = valueAt(call.args, path)
      const shared = (other: Call) =>
        Object.keys(other.args).filter(
          (name) => sameJson(other.args[name], old) && (typeof old === 'string' || name === path.at(-1)),
        )
      if (value !== undefined)
        yield mapCalls(input, (other) =>
          shared(other).reduce((all, name) => changed(all, [name], value), other),
        )
    }
}

/** Cuts a trace down to the fewest calls and the plainest values. Each try is an episode, so their number is capped. */
export async function shrink(
  trace: Trace,
  corpus: Corpus,
  mostTries: number,
  stillFails: (input: Input) => Promise<Trace | undefined>,
): Promise<Trace> {
  let best = trace
  const keyOf = (input: Input) =>
    JSON.stringify(input.map((batch) => batch.map(({ tool, args }) => [tool, args])))
  const tried = new Set<string>()
  async function improve(): Promise<boolean> {
    tried.add(keyOf(best.steps))
    for (const candidates of [withFewerCalls, withLargerAmounts, withPlainerValues])
      for (const input of candidates(best, corpus)) {
        const key = keyOf(input)
        if (input.length === 0 || tried.has(key) || tried.size > mostTries) continue
        tried.add(key)
        const smaller = await stillFails(input)
        best = smaller ?? best
        if (smaller) return true
      }
    return false
  }
  while (await improve());
  return best
}
