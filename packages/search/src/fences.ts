import { range, sameJson, uniqueBy } from '@nil-bench/base'
import type { Corpus } from './corpus.ts'
import { again, type Executor, type Input, type Step } from './input.ts'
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
