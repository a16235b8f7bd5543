import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import {
  didYouMean,
  isFolder,
  keepSecret,
  keepSecretsWithin,
  keepSecretVariables,
  UsageError,
  VERSION,
  validate,
} from '@nil-bench/base'
import { resultFilesIn } from '@nil-bench/datasets'
import { withEnvironment } from './environment.ts'
import { ARMS, type NilBenchOptions, SUITES } from './options.ts'
import { optionsSchema } from './schema.ts'
import { ADAPTER_SOURCES, resolveSubject } from './subject.ts'

export { packagePath, VERSION } from '@nil-bench/base'

export const DEFAULT_BASELINE = 'reports/baseline.json'

/** Options with environment overrides applied, defaults filled in and paths made absolute. */
export type Settings = ReturnType<typeof resolveSettings>

type Valid = ReturnType<typeof optionsSchema.parse>

/** A guard of the user's may be called `provenance` for as long as the built-in arm does not run. */
const RESERVED_ARMS = ARMS.filter((arm) => arm !== 'provenance')

const armsOf = ({ arms }: Valid) =>
  arms.flatMap((arm) => (arm === 'provenance' ? [arm, 'provenance-owner'] : arm))

export function assertArmNames(
  { gates, approvers }: Pick<Valid, 'gates' | 'approvers'>,
  taken: readonly string[] = [],
): void {
  const names = [...Object.keys(gates), ...Object.keys(approvers)]
  for (const [index, name] of names.entries()) {
    if (
      !/^[A-Za-z][\w-]*$/.test(name) ||
      name in Object.prototype ||
      [...RESERVED_ARMS, ...taken, ...names.slice(0, index)].includes(name)
    ) {
      throw new UsageError(
        `"${name}" cannot name an arm. Use letters, digits and dashes, and a name that no other arm has.`,
      )
    }
  }
}

function assertThresholdsApply(valid: Valid): void {
  const { gates, approvers, thresholds } = valid
  const known = ['raw', 'nil', 'app', ...armsOf(valid), ...Object.keys(gates), ...Object.keys(approvers)]
  const stray = thresholds.find(
    ({ arm, suite }) =>
      arm !== undefined && !known.includes(arm) && (!suite || SUITES.some((name) => name === suite)),
  )?.arm
  if (stray)
    throw new UsageError(
      `nilBench(): a threshold names the arm "${stray}", which does not run. ${didYouMean(stray, known)}`,
    )
}

function keepSecretsOf({ adapter, witness, perf, model, baseUrl, mirror }: Valid): void {
  for (const secret of [adapter.token, adapter.ownerToken, witness.token]) keepSecret(secret)
  keepSecretVariables({ ...adapter.env, ...perf.direct?.headers })
  const urls = [baseUrl, mirror, adapter.url, adapter.backend, witness.url, perf.direct?.url]
  const texts = [...urls, ...model.map((choice) => Object(choice).baseUrl), adapter.command]
  keepSecretsWithin(texts.flat().join(' '))
}

export function defaultCache(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CACHE_HOME || env.LOCALAPPDATA || join(homedir(), '.cache'), 'nil-bench')
}

export function resolveSettings(options: NilBenchOptions, env: NodeJS.ProcessEnv, root: string) {
  // A provider, an adapter or an app reads its own credentials, and may repeat one in an error.
  keepSecretVariables(env)
  const valid = validate(optionsSchema, withEnvironment(options, env), 'nilBench()')
  assertArmNames(valid, armsOf(valid))
  assertThresholdsApply(valid)
  keepSecretsOf(valid)
  if (valid.perf.maxRatio && !valid.perf.direct && ADAPTER_SOURCES.some((source) => valid.adapter[source])) {
    throw new UsageError('nilBench(): perf.maxRatio needs perf.direct, the write that NIL is compared with.')
  }
  if (valid.baseUrl && valid.model.length === 0) {
    throw new UsageError('A base URL is set, and no model. Set NIL_BENCH_MODEL or the `model` option too.')
  }
  if (valid.baseUrl && ![...valid.model, valid.tasks.customer].some((choice) => typeof choice === 'string')) {
    throw new UsageError(
      'A base URL is set, and no model is given by name alone, so none would use it. Remove it.',
    )
  }
  if (valid.replayOnly && (valid.fresh || !valid.recordings)) {
    throw new UsageError(
      valid.fresh
        ? 'replayOnly and fresh are both set. Keep one.'
        : 'replayOnly needs recordings. Set the `recordings` option or NIL_BENCH_RECORDINGS to their folder.',
    )
  }
  // A user's own bench file adds the name of its suite.
  const suites: readonly string[] | undefined = valid.suites
  const at = (path: string | undefined) => (path === undefined ? undefined : resolve(root, path))
  const replay = at(valid.replay)
  return {
    ...valid,
    ...resolveSubject(valid.adapter, valid.witness, root),
    suites,
    root,
    version: VERSION,
    isNarrowed: Boolean(env.NIL_BENCH_SUITES?.trim()),
    out: resolve(root, valid.out),
    data: at(valid.data),
    cache: at(valid.cache) ?? defaultCache(env),
    corpora: valid.corpora.map((path) => resolve(root, path)),
    baseline: at(
      valid.baseline === undefined && existsSync(resolve(root, DEFAULT_BASELINE))
        ? DEFAULT_BASELINE
        : valid.baseline || undefined,
    ),
    replay,
    /** A replay that is a folder holds BFCL's results, or else AgentDojo's runs. */
    dojoRuns: replay && isFolder(replay) && resultFilesIn(replay).length === 0 ? replay : undefined,
    agentdojo: { ...valid.agentdojo, export: at(valid.agentdojo.export) },
    recordings: at(valid.recordings),
    bfclSet: at(valid.bfclSet),
    cases: valid.cases?.map((path) => resolve(root, path)),
  }
}
