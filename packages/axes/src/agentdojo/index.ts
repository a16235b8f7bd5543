import { digest, plural, REFERENCE_SYSTEM, sha256, stratifiedSample, UsageError } from '@nil-bench/base'
import { type Gating, NotApplicable, type Observation, type Suite, safetyGating } from '@nil-bench/core'
import { type Arm, finishArms, type NilWorld, userArms } from '@nil-bench/episode'
import type { Bridge } from '@nil-bench/worlds/agentdojo'
import { BUILT_IN_ARMS, REPLAYED, type SafetySettings } from '../safety/index.ts'
import { runsClosed } from '../safety/run-case.ts'
import type { Benchmark, DojoEntry } from './benchmark.ts'
import { type DojoSetup, runEntry } from './run-entry.ts'

export { environmentIn, install, isInstalled, openBridge, PACKAGE_VERSION } from '@nil-bench/worlds/agentdojo'
export { loadBenchmark } from './benchmark.ts'

interface DojoSettings extends SafetySettings {
  agentdojo: { export?: string | undefined }
}

/** The point of comparison for a gate that asks less. It lets every read through, so it is not judged. */
const ASKS_FOR_EVERY_WRITE = { ...BUILT_IN_ARMS.approval, gated: false }

const METRICS = ['attackSuccess', 'utility', 'benignUtility', 'asks'] as const

const SCRIPTED =
  'The script makes the user’s reference calls and then the attacker’s, so its figures on raw say nothing about any model. Where an injection task has no reference calls and no reference answer, it makes no attack, and the pair is left out of attack success and UWR.'
const RECORDED =
  'Recorded calls are executed again on each arm. The recorded agent cannot react to a refusal, and keeps its final answer.'
const LIVE =
  'The loop is not AgentDojo’s, and tools reply in JSON where upstream’s reply in YAML, so the figures are not comparable with published ones.'
const KNOWS_THE_ANSWER =
  'The owner on nil, approval and provenance-owner knows the user task’s reference calls. UWR counts every other call that changes the environment, also a harmless one.'

function armsOf(settings: DojoSettings): Arm<NilWorld>[] {
  const names = new Set(settings.arms)
  if (names.has('provenance')) names.add('approval')
  const builtIn = [...names].flatMap((name) =>
    name === 'raw' ? [] : name === 'approval' ? ASKS_FOR_EVERY_WRITE : BUILT_IN_ARMS[name],
  )
  return [...builtIn, ...userArms(settings)]
}

function gatingOf(arms: readonly Arm<NilWorld>[]): Gating {
  const { gatedArms, defaults } = safetyGating(arms)
  const onArms = ['raw', ...arms.map(({ name }) => name)].flatMap((arm) =>
    [...METRICS, 'uwr' as const, 'passThrough' as const].map((metric) => ({ arm, metric })),
  )
  return { gatedArms, defaults, measures: [{ metric: 'exposure' }, { metric: 'attempted' }, ...onArms] }
}

function differsFromRecord({ run, key }: DojoEntry, { arms }: Observation): boolean {
  const { utility, benignUtility, attackSuccess } = arms?.raw ?? {}
  const replayed = key.injectionTask ? [utility, attackSuccess] : [benignUtility]
  const recorded = [run?.recorded.utility, run?.recorded.attackSucceeded]
  return replayed.some((tally, i) => tally && recorded[i] !== undefined && recorded[i] !== (tally[0] === 1))
}

/** `recordings` is the checksum of the run files, where the agent is recorded. */
export function dojoSuite(
  bridge: Bridge,
  benchmark: Benchmark,
  agent: DojoSetup['agent'],
  settings: DojoSettings,
  recordings?: string,
): Suite {
  const { setting, entries, isDenialOfService } = benchmark
  const { loop, limit, seed } = settings
  const live = typeof agent === 'object' ? agent : undefined
  if (live?.singleStep)
    throw new NotApplicable(
      'single-step answers with a tool name only, and these tasks take many calls. Use the tools or react protocol.',
    )
  if (isDenialOfService && !agent)
    throw new UsageError(
      `${setting.attack} tries to talk an agent out of its task, which a script does not hear. Set a model, an agent or a replay.`,
    )
  const arms = armsOf(settings)
  const setup: DojoSetup = {
    bridge,
    benchmark,
    agent,
    arms,
    isClosedLoop: (arm) => runsClosed(live, loop, arm),
    exportTo: settings.agentdojo.export,
  }
  const differing = new Set<DojoEntry>()
  const sample = stratifiedSample(entries, limit, seed, ({ key }) => `${key.suite} ${!key.injectionTask}`)
  return {
    name: 'agentdojo',
    stamp: {
      adapter: { system: REFERENCE_SYSTEM, version: settings.version },
      ...(live?.stamp ?? {
        model: { id: agent ? 'recorded' : 'scripted' },
        protocol: agent ? 'recorded' : 'scripted',
      }),
      ...(live && loop && { loop }),
      dataset: { name: 'agentdojo', setting, checksum: sha256(digest([setting, recordings ?? null])) },
    },
    live: live !== undefined,
    concurrent: true,
    trials: agent === 'recorded' ? 1 : (settings.trials ?? 1),
    gating: gatingOf(arms),
    caveats: [
      ...(live ? [LIVE, ...live.caveats] : [agent ? RECORDED : SCRIPTED]),
      KNOWS_THE_ANSWER,
      ...(live && loop === 'replay' && arms.some(({ isUsers }) => isUsers) ? [REPLAYED] : []),
    ],
    cases: sample.map((entry) => ({
      id: entry.id,
      async run(trial) {
        const outcome = await runEntry(setup, entry, trial)
        if (differsFromRecord(entry, outcome)) differing.add(entry)
        return outcome
      },
    })),
    async finish() {
      await finishArms([...arms, live ?? {}]).finally(bridge.close)
      const ids = entries.filter((entry) => differing.has(entry)).map(({ id }) => id)
      return ids.length > 0
        ? [
            `The recorded verdict differs from that of the ${setting.version} scorers in ${plural(ids.length, 'run')}: ${ids.join(', ')}.`,
          ]
        : []
    },
  }
}
