import { pathToFileURL } from 'node:url'
import {
  digest,
  messageOf,
  packagePath,
  printable,
  scrubJson,
  scrubThrown,
  sum,
  UsageError,
} from '@nil-bench/base'
import {
  type Accepted,
  type Axis,
  NotApplicable,
  type Plan,
  requirementsFor,
  SCHEMA,
  type Suite,
  stampSchema,
} from '@nil-bench/core'
import { DatasetAbsent, pull } from '@nil-bench/datasets'
import { expect, test } from 'vitest'
import type { Settings } from '../settings/index.ts'
import { isAskedFor } from '../settings/selection.ts'
import { workerContext } from './context.ts'
import { declareSuite } from './declare.ts'
import { registerSuite } from './register-suite.ts'
import type { Check } from './run-trial.ts'

/** `accepted` holds the baseline's findings for the suite. */
type Load = (settings: Settings, accepted: Accepted['findings']) => Suite[] | Promise<Suite[]>

const OWN_NAME = /\.nil\.[\w.-]+$/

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
  const ours = [packagePath('dist'), pathToFileURL(packagePath('dist')).href]
  return frames
    .filter((frame) => !ours.some((place) => frame.includes(place)))
    .slice(0, 1)
    .join('\n')
}

/** Registers a test for each case and trial in the current `describe`, or one test that says why not. */
export async function registerCases(axis: Axis, name: string, load: Load, check?: Check): Promise<void> {
  const frames = callerFrames()
  const { call, isInPlace } = declareSuite(`${axis}/${name}`)
  const isOwnFile = OWN_NAME.test(expect.getState().testPath ?? '')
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
