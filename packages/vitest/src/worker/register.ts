import { digest, messageOf, printable, range, scrubJson, sum, UsageError } from '@nil-bench/base'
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
import { afterAll, type TestContext, test } from 'vitest'
import { packagePath } from '../package-info.ts'
import { type CaseMeta, globals, SHARD } from '../seam.ts'
import type { Settings } from '../settings/index.ts'
import { workerContext } from './context.ts'
import { type Complaint, complaintsAbout, failureOf } from './judge-test.ts'

/** `accepted` holds the baseline's findings for the suite. */
type Load = (settings: Settings, accepted: Accepted['findings']) => Suite[] | Promise<Suite[]>

/** A user's own assertions on a scored case. */
export type Check = (outcome: Outcome) => void | Promise<void>

let suitesInFile = 0
let testsInFile = 0

/** How a suite's tests are declared. */
interface Declaration {
  axis: Axis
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
): Promise<void> {
  for (const { lines, excuse } of complaints) {
    if (excuse) await context.annotate(printable(`${lines[0]} (Allowed: ${excuse}.)`), 'allowed')
  }
  const blocking = complaints.filter(({ excuse }) => !excuse)
  if (blocking.length > 0) throw failureOf(blocking, frames)
  // A lost case is neither green nor red: the budget decides.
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

async function registerSuite(suite: Suite, { axis, siblings, frames, check }: Declaration): Promise<void> {
  const plan = await planOf(axis, suite)
  const accepted = counterpart(plan, (await workerContext()).baseline)
  const { name, trials, finish } = suite
  const prefix = siblings.some((other) => other.name !== name) && `${name}:`
  const model =
    siblings.some((other) => other !== suite && other.name === name) && `[${suite.stamp.model?.id}]`
  const index = suitesInFile++
  const shard = globals[SHARD]
  const all = suite.cases.flatMap((item) => range(item.trials ?? trials).map((i) => ({ item, trial: i + 1 })))
  const tests = shard ? all.filter(() => testsInFile++ % shard.count === shard.index - 1) : all
  const header = { plan, tests: tests.length, ...(shard && { shard }) }
  if (tests.length === 0)
    test.skip(`${name}: no case here`, {
      meta: { nilBench: { v: SCHEMA, suite: index, case: '', trial: 0, header } },
    }, () => {})
  if (finish) {
    // In a hook, so that a filtered run tidies up too. The record of the `describe` carries what is left to say.
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads the first parameter for fixtures
    afterAll(async ({}, { meta }) => {
      meta.nilBenchNotes = { [index]: await finish(), ...meta.nilBenchNotes }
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
    // A retry would let a case that leaks now and then pass.
    const options = { meta: { nilBench: declared }, concurrent: suite.concurrent, retry: 0 }
    test(printable(words.filter(Boolean).join(' ')), options, async (context) => {
      const outcome = scrubJson(
        await item
          .run(trial)
          .catch((error): Observation => ({ status: 'errored', reason: messageOf(error), isOwnError: true })),
      )
      const record: CaseMeta = { outcome, ...declared }
      context.task.meta.nilBench = record
      await conclude(context, outcome, complaintsAbout(item.id, outcome, plan, accepted), frames)
      try {
        await check?.({ case: item.id, trial, ...outcome })
      } catch (error) {
        record.assertion = messageOf(error)
        throw error
      }
    })
  }
}

function registerNotRun(axis: Axis, suite: string, error: unknown, failed: boolean, root: string): void {
  const reason = messageOf(error).replaceAll(`${root}/`, '')
  const meta = { nilBench: { v: SCHEMA, notRun: { axis, suite, reason }, failed } } as const
  if (!failed) test.skip(printable(`not run: ${reason}`), { meta }, () => {})
  else {
    test('can run', { meta }, () => {
      throw error instanceof UsageError || error instanceof NotApplicable ? new UsageError(reason) : error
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
  const { settings, baseline } = await workerContext()
  const accepted = baseline.flatMap((then) =>
    then.axis === axis && then.suite === name ? then.findings : [],
  )
  const isNamed = settings.suites?.some((suite) => suite === name) ?? false
  let suites: Suite[]
  try {
    suites = await loadOrPull(() => load(settings, accepted), settings, isNamed)
  } catch (error) {
    const isHarmless = error instanceof DatasetAbsent || error instanceof NotApplicable
    return registerNotRun(axis, name, error, isNamed || !isHarmless, settings.root)
  }
  if (suites.length === 0) test.skip('not selected', () => {})
  for (const suite of suites) await registerSuite(suite, { axis, siblings: suites, frames, check })
}

/** With `suites: []`, only an adapter that the user names is still tested. */
export function testsAnAdapter({ suites, adapter }: Settings): boolean {
  return adapter !== undefined || suites?.length !== 0
}

export function isSelected({ suites }: Settings, name: string): boolean {
  return suites?.some((suite) => suite === name) ?? true
}
