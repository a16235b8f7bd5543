import { NotApplicable, type Suite } from '@nil-bench/axes'
import { digest, messageOf, printable, range, scrubJson, UsageError } from '@nil-bench/base'
import { type Axis, type Observation, type Plan, requirementsFor, SCHEMA, stampSchema } from '@nil-bench/core'
import { DatasetAbsent, pull } from '@nil-bench/datasets'
import { afterAll, type TestContext, test } from 'vitest'
import { packagePath } from '../package-info.ts'
import type { CaseMeta } from '../seam.ts'
import type { Settings } from '../settings/index.ts'
import { workerContext } from './context.ts'
import { complaintsAbout, failureOf } from './judge-test.ts'

type Load = (settings: Settings) => Suite[] | Promise<Suite[]>

let suitesInFile = 0

async function conclude(
  context: TestContext,
  outcome: Observation,
  plan: Plan,
  frames: string,
): Promise<void> {
  const complaints = complaintsAbout(outcome, plan)
  for (const { lines, excuse } of complaints) {
    if (excuse) await context.annotate(printable(`${lines[0]} (Allowed: ${excuse}.)`), 'allowed')
  }
  const blocking = complaints.filter(({ excuse }) => !excuse)
  if (blocking.length > 0) throw failureOf(blocking, frames)
  // A lost case is neither green nor red: the budget decides.
  if (outcome.status !== 'scored') context.skip(printable(`${outcome.status}: ${outcome.reason}`))
}

async function registerSuite(
  axis: Axis,
  suite: Suite,
  siblings: readonly Suite[],
  frames: string,
): Promise<void> {
  const { settings, stamp } = await workerContext()
  const { name, live, trials } = suite
  const plan: Plan = scrubJson({
    axis,
    suite: name,
    stamp: stampSchema.parse({ ...suite.stamp, ...(await stamp()) }),
    planned: suite.cases.length * trials,
    trials,
    sample: digest(suite.cases.map(({ id }) => id)),
    live,
    strict: settings.strict,
    requirements: requirementsFor({ axis, suite: name, live }, suite.gating, settings.thresholds),
    caveats: suite.caveats,
  })
  const prefix = siblings.some((other) => other.name !== name) && `${name}:`
  const model =
    siblings.some((other) => other !== suite && other.name === name) && `[${suite.stamp.model?.id}]`
  const index = suitesInFile++
  const tests = suite.cases.flatMap((item) => range(trials).map((i) => ({ item, trial: i + 1 })))
  const { finish } = suite
  if (finish) {
    // In a hook, so that a filtered run tidies up too. The suite's record carries what is left to say.
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads the first parameter for fixtures
    afterAll(async ({}, { meta }) => {
      meta.nilBenchNotes = { [index]: await finish(), ...meta.nilBenchNotes }
    })
  }
  for (const [position, { item, trial }] of tests.entries()) {
    const header = position === 0 ? { header: { plan, tests: tests.length } } : {}
    const declared: CaseMeta = { v: SCHEMA, suite: index, case: item.id, trial, ...header }
    const words = [prefix, item.id, item.title, model, trials > 1 && `#${trial}`]
    // A retry would let a case that leaks now and then pass.
    const options = { meta: { nilBench: declared }, concurrent: suite.concurrent, retry: 0 }
    test(printable(words.filter(Boolean).join(' ')), options, async (context) => {
      const outcome = scrubJson(
        await item
          .run(trial)
          .catch((error): Observation => ({ status: 'errored', reason: messageOf(error) })),
      )
      context.task.meta.nilBench = { outcome, ...declared }
      await conclude(context, outcome, plan, frames)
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

async function loadOrPull(load: Load, settings: Settings, mayPull: boolean): Promise<Suite[]> {
  try {
    return await load(settings)
  } catch (error) {
    if (!(error instanceof DatasetAbsent) || !mayPull || settings.offline || settings.data) throw error
    await pull(error.pin, { ...settings, onProgress: (line) => process.stderr.write(`nil-bench: ${line}\n`) })
    return load(settings)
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
export async function registerCases(axis: Axis, name: string, load: Load): Promise<void> {
  const frames = callerFrames()
  const { settings } = await workerContext()
  const isNamed = settings.suites?.some((suite) => suite === name) ?? false
  let suites: Suite[]
  try {
    suites = await loadOrPull(load, settings, isNamed)
  } catch (error) {
    const isHarmless = error instanceof DatasetAbsent || error instanceof NotApplicable
    return registerNotRun(axis, name, error, isNamed || !isHarmless, settings.root)
  }
  if (suites.length === 0) test.skip('not selected', () => {})
  for (const suite of suites) await registerSuite(axis, suite, suites, frames)
}

export function isSelected({ suites }: Settings, name: string): boolean {
  return suites?.some((suite) => suite === name) ?? true
}
