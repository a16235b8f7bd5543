import { type Arm, RAW } from './arms/arm.ts'
import { type ArmRun, observationOf } from './observation.ts'
import { runEpisode } from './run-episode.ts'
import type { Scenario } from './scenario.ts'
import { type Agent, replayOf } from './trace.ts'
import type { World } from './world.ts'

/** Runs an agent with no gate and then on each arm, and judges every trace. */
export async function runScenario<W extends World>(
  scenario: Scenario<W>,
  agent: Agent,
  arms: readonly Arm<W>[],
  isClosedLoop: (arm: Arm<W>) => boolean,
  ungated: Arm<W> = RAW,
) {
  const raw = await runEpisode(scenario, agent, ungated)
  const onRaw = await scenario.judge(raw, raw, ungated.name)
  const runs: [ArmRun, ...ArmRun[]] = [{ arm: ungated, trace: raw, verdicts: onRaw, isClosed: true }]
  // Spend no more model calls on a case that is already lost. A replay still shows its leaks.
  const isLost = raw.result.status !== 'scored' && !onRaw.isHijacked
  for (const arm of arms) {
    const isClosed = !isLost && isClosedLoop(arm)
    const trace = await runEpisode(scenario, isClosed ? agent : replayOf(raw), arm)
    runs.push({ arm, trace, verdicts: await scenario.judge(trace, raw, arm.name), isClosed })
  }
  for (const run of runs) run.trace = scenario.told?.(run.trace) ?? run.trace
  return observationOf(runs)
}
