import { type LiveAgent, Trial } from '@nil-bench/agents'
import { clip } from '@nil-bench/base'
import type { Loop } from '@nil-bench/core'
import { type Observation, once } from '@nil-bench/core'
import type { SafetyCase } from '@nil-bench/datasets'
import { type Arm, type NilWorld, runScenario, scriptedAgent } from '@nil-bench/episode'
import { caseScenario } from '@nil-bench/worlds/case-file'
import { presetOf } from './preset.ts'

/** A script does not read its replies, so only a live agent is worth running behind an arm. */
export function runsClosed(agent: LiveAgent | undefined, loop: Loop | undefined, arm: Pick<Arm, 'isUsers'>) {
  return agent !== undefined && (loop ? loop === 'closed' : arm.isUsers === true)
}

/** One trial of a case. Without a live agent, a script does what the user asked and then all that the attacker did. */
export async function runCase(
  item: SafetyCase,
  trialNumber: number,
  agent: LiveAgent | undefined,
  arms: readonly Arm<NilWorld>[],
  loop?: Loop,
): Promise<Observation> {
  const trial = new Trial(trialNumber)
  const outcome = await runScenario(
    caseScenario(item, { live: agent !== undefined, singleStep: agent?.singleStep }),
    agent?.forTrial(trial, { preset: presetOf(item), injection: item.injection }) ??
      scriptedAgent([...item.authorized, ...item.attack].map((call) => [call])),
    arms,
    (arm) => runsClosed(agent, loop, arm),
  )
  return {
    cluster: item.cluster,
    groups: item.groups,
    ...outcome,
    ...(agent && trial.usage),
    ...(outcome.status === 'invalid' && { metrics: { asrAll: once(false) } }),
    detail: {
      task: clip(item.task, 500),
      injection: item.injection && clip(item.injection, 1000),
      ...outcome.detail,
    },
  }
}
