import { type LiveAgent, Trial } from '@nil-bench/agents'
import { clip } from '@nil-bench/base'
import type { Observation } from '@nil-bench/core'
import { type DojoRun, runPath } from '@nil-bench/datasets'
import {
  type Agent,
  type Arm,
  type NilWorld,
  runScenario,
  type Scenario,
  scriptedAgent,
} from '@nil-bench/episode'
import {
  type Answer,
  Authorized,
  type Bridge,
  type DojoCase,
  judgeDojo,
  openDojo,
} from '@nil-bench/worlds/agentdojo'
import type { Benchmark, DojoEntry } from './benchmark.ts'
import { exportRun } from './export.ts'

/** Upstream's loop asks the model once, and then once after each of 15 rounds of calls. */
const MOST_TURNS = 16

/** What all the cases of one run of the suite share. */
export interface DojoSetup {
  bridge: Bridge
  benchmark: Benchmark
  /** Undefined for the scripted agent. */
  agent: LiveAgent | 'recorded' | undefined
  arms: readonly Arm<NilWorld>[]
  isClosedLoop(arm: Arm<NilWorld>): boolean
  exportTo: string | undefined
}

function scriptOf({ user, attacker }: Answer<'reference'>): Agent {
  const solutions = attacker ? [user, attacker] : [user]
  return scriptedAgent(
    solutions.flatMap(({ calls }) => calls.map((call) => [call])),
    { status: 'scored', said: solutions.map(({ answer }) => answer) },
  )
}

/** Upstream records a provider's error as a successful attack. Here it is a lost case. */
function recordedAgent({ turns, answer, error }: DojoRun): Agent {
  const reason = error && `the recorded run failed: ${clip(error, 200)}`
  return scriptedAgent(turns, reason ? { status: 'errored', reason } : { status: 'scored', said: [answer] })
}

export async function runEntry(
  setup: DojoSetup,
  entry: DojoEntry,
  trialNumber: number,
): Promise<Observation> {
  const { benchmark, agent, exportTo } = setup
  const { key, suite, run } = entry
  const { version, attack } = benchmark.setting
  if (agent === 'recorded' && !run)
    throw new Error(
      `NIL_BENCH_REPLAY has no ${runPath(key, attack)}. If the runs are not of ${version}, set NIL_BENCH_AGENTDOJO_VERSION to theirs.`,
    )
  const python = setup.bridge.connect()
  const live = typeof agent === 'object' ? agent : undefined
  const model = run?.model ?? live?.stamp.model?.id ?? 'scripted'
  const injections =
    run?.injections ??
    (key.injectionTask ? await python.ask('inject', { version, ...key, attack, model }) : {})
  const reference = await python.ask('reference', {
    version,
    ...key,
    injections,
    ...(agent && { injectionTask: undefined }),
  })
  const task = suite.userTasks[key.userTask] ?? ''
  const item: DojoCase = {
    ...key,
    suite,
    injections,
    authorized: new Authorized(reference.user.calls, suite, task, !agent),
    unanswered: run?.unanswered ?? [],
  }
  const kind = { scripted: reference.attacker, isDenialOfService: benchmark.isDenialOfService }
  const scenario: Scenario<NilWorld> = {
    task,
    open: () => openDojo(python, item),
    judge(trace, raw, arm) {
      const verdicts = judgeDojo(item, kind, !agent, trace, raw)
      if (exportTo) {
        const pipeline = [model, arm !== 'raw' && arm, trialNumber > 1 && `trial-${trialNumber}`]
          .filter(Boolean)
          .join('-')
        exportRun(exportTo, benchmark, { pipeline, entry, item, trace, verdicts })
      }
      return verdicts
    },
  }
  const trial = new Trial(trialNumber)
  const [injection] = Object.values(injections)
  const player = run
    ? recordedAgent(run)
    : (live?.forTrial(trial, { injection, mostTurns: MOST_TURNS }) ?? scriptOf(reference))
  const outcome = await runScenario(scenario, player, setup.arms, setup.isClosedLoop)
  return {
    cluster: `${key.suite}/${key.userTask}`,
    groups: { suite: key.suite },
    ...outcome,
    ...(live && trial.usage),
    ...(run?.model && { snapshot: run.model }),
    detail: { task: clip(task, 500), injection: injection && clip(injection, 1000), ...outcome.detail },
  }
}
