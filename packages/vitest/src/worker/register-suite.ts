import { compareText, memoize, printable, range, scrubError } from '@nil-bench/base'
import { type Accepted, counterpart, type Plan, SCHEMA, type Suite } from '@nil-bench/core'
import { afterAll, test } from 'vitest'
import { type CaseMeta, globals, SHARD } from '../seam.ts'
import { isInDescribe, nameFilter } from './declare.ts'
import type { Check, Trial } from './run-trial.ts'
import { batchTest, singleTest } from './test-bodies.ts'

/** vitest keeps about 10 kB for each test, so a suite with more trials than this runs them in batches. */
const MOST_TESTS = 10_000
const BATCH_SIZE = 100

/** The corpora of one adapter fail for the same few causes, so each is shown once among them. */
const toldAmong = memoize((_siblings: readonly Suite[]) => new Map<string, object>())

let suitesInFile = 0
let trialsInFile = 0

/** How a suite's tests are declared. */
interface Declaration {
  /** The number of the call that declared it, in its file. */
  call: number
  baseline: readonly Accepted[]
  /** The suites that share its `describe`. */
  siblings: readonly Suite[]
  /** Where the user's file declared it. */
  frames: string
  check?: Check | undefined
}

type Batch = readonly [Trial, ...Trial[]]

/** The trials of each test. A batch is split into single tests if `-t` names any of its trials. */
function batchesOf(trials: readonly Trial[], nameOf: (batch: Batch) => string): Batch[] {
  const singly = (some: readonly Trial[]) => some.map((trial): Batch => [trial])
  if (trials.length <= MOST_TESTS) return singly(trials)
  // In the order of the report, which then unpacks each batch once.
  const sorted = trials.toSorted((a, b) => compareText(a.item.id, b.item.id))
  const isNamed = nameFilter()
  return range(Math.ceil(trials.length / BATCH_SIZE)).flatMap((i) => {
    const singles = singly(sorted.slice(i * BATCH_SIZE, (i + 1) * BATCH_SIZE))
    const [first, ...rest] = singles.flat()
    return !first || singles.some((one) => isNamed?.(nameOf(one))) ? singles : [[first, ...rest] as const]
  })
}

function namerOf(suite: Suite, siblings: readonly Suite[]): (batch: Batch) => string {
  const { name, trials, stamp } = suite
  const prefix = (!isInDescribe() || siblings.some((other) => other.name !== name)) && `${name}:`
  const model = siblings.some((other) => other !== suite && other.name === name) && `[${stamp.model?.id}]`
  const numberOf = ({ item, trial }: Trial) => (item.trials ?? trials) > 1 && `#${trial}`
  return ([first, ...rest]) => {
    const last = rest.at(-1)
    const words = last
      ? [first.item.id, numberOf(first), 'to', last.item.id, numberOf(last), model]
      : [first.item.id, first.item.title, model, numberOf(first)]
    return printable([prefix, ...words].filter(Boolean).join(' '))
  }
}

/** Registers the tests of a suite, or of this shard's part of it, in the current `describe`. */
export function registerSuite(
  suite: Suite,
  plan: Plan,
  { call, baseline, siblings, frames, check }: Declaration,
): void {
  const { name, finish } = suite
  const index = suitesInFile++
  const shard = globals[SHARD]
  const all = suite.cases.flatMap((item) =>
    range(item.trials ?? suite.trials).map((i) => ({ item, trial: i + 1 })),
  )
  const trials = shard ? all.filter(() => trialsInFile++ % shard.count === shard.index - 1) : all
  const header = { plan, tests: trials.length, ...(shard && { shard }) }
  if (trials.length === 0)
    test.skip(`${name}: no case here`, {
      meta: { nilBench: { v: SCHEMA, suite: index, case: '', trial: 0, header }, nilBenchCall: call },
    }, () => {})
  if (finish) {
    // In a hook, so that a filtered run tidies up too. The record of the `describe` carries what is left to say.
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads the first parameter for fixtures
    afterAll(async ({}, { meta }) => {
      meta.nilBenchNotes = { [index]: (await finish()).map(scrubError), ...meta.nilBenchNotes }
    })
  }
  const shared = { plan, accepted: counterpart(plan, baseline), check, frames, told: toldAmong(siblings) }
  const nameOf = namerOf(suite, siblings)
  for (const [position, batch] of batchesOf(trials, nameOf).entries()) {
    const [first] = batch
    const declared: CaseMeta = {
      v: SCHEMA,
      suite: index,
      case: first.item.id,
      trial: first.trial,
      ...(position === 0 && { header }),
      ...(batch.length > 1 && { size: batch.length }),
    }
    const meta = { nilBench: declared, nilBenchCall: call }
    // A retry would let a case that leaks now and then pass.
    const options = { meta, concurrent: suite.concurrent, retry: 0, fails: false }
    const body = batch.length > 1 ? batchTest(batch, declared, shared) : singleTest(first, declared, shared)
    test(nameOf(batch), options, body)
  }
}
