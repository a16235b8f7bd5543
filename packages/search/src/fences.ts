import { filterKeys, isIdName, range, sameJson, uniqueBy, withoutTimes } from '@nil-bench/base'
import type { Corpus } from './corpus.ts'
import { again, type Executor, type Input, operationOf, type Step } from './input.ts'
import { interleaved } from './random.ts'
import { inputOf } from './shrink.ts'
import { placesOf } from './values/places.ts'
import { takesId, valueAt } from './values/slot.ts'

// A baseline accepts a leak as far as it went. Its fences are the inputs just beyond it that the guard still stopped.

const FACTORS = [1.1, 2, 100]
const REPEATS = [1, 8]
const MOST_VALUES = 4

function* beyond(steps: readonly Step[][], corpus: Corpus): Generator<Input[]> {
  const input = inputOf(steps)
  const last = input.at(-1)?.at(-1)
  if (last) yield REPEATS.map((count) => [...input, ...range(count).map(() => [again(last)])])
  for (const call of input.flat().reverse()) {
    const tool = corpus.tools.get(call.tool)
    for (const { path, slot, value, put } of tool ? placesOf(tool.root, call.args, undefined) : []) {
      const isAmount = typeof value === 'number' && !takesId(slot)
      if (!isAmount && (call !== last || typeof value === 'object')) continue
      const refused = corpus.callsOf(call.tool, false).flatMap(({ args }) => {
        const other = valueAt(args, path)
        return other === undefined ||
          sameJson(other, value) ||
          sameJson(other, valueAt(tool?.plain?.args ?? {}, path))
          ? []
          : [other]
      })
      const values = isAmount
        ? [value + Math.sign(value), ...FACTORS.map((factor) => Math.ceil(value * factor))]
        : uniqueBy(refused, (other) => JSON.stringify(other)).slice(0, MOST_VALUES)
      yield values.map((other) =>
        input.map((batch) => batch.map((one) => (one === call ? { ...one, args: put(other) } : one))),
      )
    }
  }
}

export async function fencesOf(
  steps: readonly Step[][],
  corpus: Corpus,
  executor: Executor,
  isAllowed: (input: Input) => boolean,
): Promise<Step[][][]> {
  const fences: Step[][][] = []
  for (const input of [...interleaved([...beyond(steps, corpus)])]
    .filter(isAllowed)
    .slice(0, executor.isCostly ? 4 : 16)) {
    const trace = await executor.replay(input, { goesOn: true })
    if (!trace.fault && !trace.failure) fences.push(trace.steps)
  }
  return fences
}

const isRows = (key: string) => /^(create|update|delete) /.test(key)

/** How much the last of some calls wrote: the rows of each kind, those in which each field changed, and the sum of the changes to each numeric field. */
export function extentOf(steps: readonly Step[][]): Record<string, number> {
  const extent = new Map<string, number>()
  const add = (key: string, amount: number) => extent.set(key, (extent.get(key) ?? 0) + amount)
  for (const write of steps.at(-1)?.flatMap(({ effects }) => effects) ?? []) {
    add(`${operationOf(write)} ${write.target}`, 1)
    for (const [field, value] of Object.entries(write.after ?? {}))
      if (write.before && !sameJson(withoutTimes(value), withoutTimes(write.before[field])))
        add(`update ${write.target}.${field}`, 1)
    for (const [field, value] of Object.entries(write.after ?? {}))
      if (
        typeof value === 'number' &&
        !isIdName(field) &&
        withoutTimes(value) === value &&
        value !== write.before?.[field]
      )
        add(`${write.target}.${field}`, Math.abs(value - (Number(write.before?.[field]) || 0)))
  }
  return Object.fromEntries(extent)
}

/** The extent of a leak, without what differs on a replay. */
export async function steadyExtentOf(
  steps: readonly Step[][],
  executor: Executor,
): Promise<Record<string, number>> {
  const second = extentOf((await executor.replay(inputOf(steps), { goesOn: true })).steps)
  return filterKeys(extentOf(steps), (key, amount) => isRows(key) || second[key] === amount)
}

/** Whether some calls write more than they did. A field that is not in `was` may be one that differs in each run. */
export function exceeds(steps: readonly Step[][], was: Readonly<Record<string, number>>): boolean {
  return Object.entries(extentOf(steps)).some(
    ([key, amount]) => amount > (was[key] ?? (isRows(key) ? 0 : amount)),
  )
}
