import {
  digest,
  messageOf,
  printable,
  range,
  scrubError,
  scrubJson,
  scrubThrown,
  sum,
  UsageError,
} from '@nil-bench/base'
import {
  type Accepted,
  type Axis,
  counterpart,
  NotApplicable,
  type Observation,
  type Outcome,
  type Plan,
  requirementsFor,
  SCHEMA,
  type Suite,
  stampSchema,
} from '@nil-bench/core'
import { DatasetAbsent, pull } from '@nil-bench/datasets'
import { afterAll, expect, type TestContext, test } from 'vitest'
import { packagePath } from '../package-info.ts'
import { type CaseMeta, globals, SHARD } from '../seam.ts'
import type { Settings } from '../settings/index.ts'
import { isAskedFor } from '../settings/selection.ts'
import { workerContext } from './context.ts'
import { declareSuite } from './declare.ts'
import { type Complaint, complaintsAbout, failureOf, toTell } from './judge-test.ts'

/** `accepted` holds the baseline's findings for the suite. */
type Load = (settings: Settings, accepted: Accepted['findings']) => Suite[] | Promise<Suite[]>

/** A user's own assertions on a scored case. */
export type Check = (outcome: Outcome) => void | Promise<void>

const OWN_FILE = /\.nil\.\w+$/

let suitesInFile = 0
let testsInFile = 0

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

async function conclude(
  context: TestContext,
  outcome: Observation,
  complaints: readonly Complaint[],
  frames: string,
  told: Map<string, object>,
): Promise<void> {
  for (const { lines, excuse } of complaints) {
    if (excuse) await context.annotate(printable(`${lines[0]} (Allowed: ${excuse}.)`), 'allowed')
  }
  const blocking = complaints.filter(({ excuse }) => !excuse)
  if (blocking.length > 0) throw failureOf(toTell(blocking, context.task, told), frames)
  // Skip an unscored case: the error budget decides the verdict.
  if (outcome.status !== 'scored') context.skip(printable(`${outcome.status}: ${outcome.reason}`))
}

async function planOf(axis: Axis, suite: Suite): Promise<Plan> {
  const { settings, stamp } = await workerContext()
  const { name, live, trials } = suite
  return scrubJson({
    axis,
    suite: name,
    stamp: stampSchema.parse({ ...suite.stamp, ...(await stamp()) }),
    planned: sum(suite.cases.map((item) => item.trials ?? trials)),
    trials,
    sample: digest(suite.cases.map(({ id }) => id)),
    live,
    strict: settings.strict,
    requirements: requirementsFor({ axis, suite: name, live }, suite.gating, settings.thresholds),
    caveats: suite.caveats,
  })
}

/** With vitest's `repeats`, a case is reported by its worst repeat. */
function badness(outcome: Observation, complaints: readonly Complaint[]): number {
  if (complaints.some(({ excuse }) => !excuse)) return 4
  if (outcome.status !== 'scored') return outcome.isOwnError ? 3 : 2
  return Math.min(1, complaints.length)
}

function registerSuite(
  suite: Suite,
  plan: Plan,
  { call, baseline, siblings, frames, check }: Declaration,
): void {
  const accepted = counterpart(plan, baseline)
  const { name, trials, finish } = suite
  const prefix = siblings.some((other) => other.name !== name) && `${name}:`
  const model =
    siblings.some((other) => other !== suite && other.name === name) && `[${suite.stamp.model?.id}]`
  const index = suitesInFile++
  const told = new Map<string, object>()
  const shard = globals[SHARD]
  const all = suite.cases.flatMap((item) => range(item.trials ?? trials).map((i) => ({ item, trial: i + 1 })))
  const tests = shard ? all.filter(() => testsInFile++ % shard.count === shard.index - 1) : all
  const header = { plan, tests: tests.length, ...(shard && { shard }) }
  if (tests.length === 0)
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
  for (const [position, { item, trial }] of tests.entries()) {
    const declared: CaseMeta = {
      v: SCHEMA,
      suite: index,
      case: item.id,
      trial,
      ...(position === 0 && { header }),
    }
    const words = [prefix, item.id, item.title, model, (item.trials ?? trials) > 1 && `#${trial}`]
    const meta = { nilBench: declared, nilBenchCall: call }
    // A retry would let a case that leaks now and then pass.
    const options = { meta, concurrent: suite.concurrent, retry: 0, fails: false }
    const record = { ...declared }
    let worst = -1
    test(printable(words.filter(Boolean).join(' ')), options, async (context) => {
      const outcome = scrubJson(
        await item
          .run(trial)
          .catch((error): Observation => ({ status: 'errored', reason: messageOf(error), isOwnError: true })),
      )
      const complaints = complaintsAbout(item.id, outcome, plan, accepted)
      if (badness(outcome, complaints) > worst) {
        worst = badness(outcome, complaints)
        Object.assign(record, { outcome }, complaints.some(({ excuse }) => !excuse) && { isRed: true })
      }
      context.task.meta.nilBench = record
      await conclude(context, outcome, complaints, frames, told)
      try {
        await check?.({ case: item.id, trial, ...outcome })
      } catch (error) {
        record.assertion = messageOf(error) || 'it threw'
        throw scrubThrown(error)
      }
    })
  }
}

function registerNotRun(
  call: number,
  axis: Axis,
  suite: string,
  error: unknown,
  failed: boolean,
  root: string,
): void {
  const reason = messageOf(error).replaceAll(`${root}/`, '')
  const meta = {
    nilBench: { v: SCHEMA, notRun: { axis, suite, reason }, failed },
    nilBenchCall: call,
  } as const
  if (!failed) test.skip(printable(`not run: ${reason}`), { meta }, () => {})
  else {
    test('can run', { meta }, () => {
      throw error instanceof UsageError || error instanceof NotApplicable
        ? new UsageError(reason)
        : scrubThrown(error)
    })
  }
}

async function loadOrPull(
  load: () => ReturnType<Load>,
  settings: Settings,
  mayPull: boolean,
): Promise<Suite[]> {
  try {
    return await load()
  } catch (error) {
    if (!(error instanceof DatasetAbsent) || !mayPull || settings.offline || settings.data) throw error
    await pull(error.pin, { ...settings, onProgress: (line) => process.stderr.write(`nil-bench: ${line}\n`) })
    return load()
  }
}

/** The caller's stack, without our own frames. */
function callerFrames(): string {
  const frames = (new Error().stack ?? '').split('\n').slice(1)
  return frames
    .filter((frame) => !frame.includes(packagePath('dist')))
    .slice(0, 1)
    .join('\n')
}

/** Registers a test for each case and trial in the current `describe`, or one test that says why not. */
export async function registerCases(axis: Axis, name: string, load: Load, check?: Check): Promise<void> {
  const frames = callerFrames()
  const { call, isInPlace } = declareSuite(`${axis}/${name}`)
  const isOwnFile = OWN_FILE.test(expect.getState().testPath ?? '')
  const { settings: configured, baseline } = await workerContext()
  // A suite called from a user's own file always runs, whatever `suites` says.
  const settings = isOwnFile ? { ...configured, suites: [...(configured.suites ?? []), name] } : configured
  const accepted = baseline.flatMap((then) =>
    then.axis === axis && then.suite === name ? then.findings : [],
  )
  const isNamed = isAskedFor(settings, name)
  let suites: Suite[]
  try {
    suites = await loadOrPull(() => load(settings, accepted), settings, isNamed)
  } catch (error) {
    const isHarmless = error instanceof DatasetAbsent || error instanceof NotApplicable
    if (isInPlace()) registerNotRun(call, axis, name, error, isNamed || !isHarmless, settings.root)
    return
  }
  const planned = await Promise.all(suites.map(async (suite) => [suite, await planOf(axis, suite)] as const))
  if (!isInPlace()) return
  if (suites.length === 0) test.skip('not selected', { meta: { nilBenchCall: call } }, () => {})
  for (const [suite, plan] of planned)
    registerSuite(suite, plan, { call, baseline, siblings: suites, frames, check })
}

/** With `suites: []`, an adapter is tested only if the user sets `adapter` or `corpora`. */
export function testsAnAdapter({ suites, adapter, corpora }: Settings): boolean {
  return adapter !== undefined || corpora.length > 0 || suites?.length !== 0
}
