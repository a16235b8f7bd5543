import type { SafetyAgent } from '@nil-bench/agents'
import { REFERENCE_SYSTEM, stratifiedSample, withDeadline } from '@nil-bench/base'
import { NotApplicable, type Suite, safetyGating } from '@nil-bench/core'
import type { CaseSet } from '@nil-bench/datasets'
import { type Arm, approverArm, BUILT_IN_ARMS, gateArm } from './arms.ts'
import type { Approver, Gate, Ruling } from './guards.ts'
import { runCase } from './run-case.ts'

export type * from './guards.ts'

interface SafetySettings {
  arms: readonly ('raw' | keyof typeof BUILT_IN_ARMS)[]
  gates: Record<string, Gate>
  approvers: Record<string, Approver>
  trials?: number | undefined
  limit?: number | undefined
  seed: number
  timeoutMs: number
  version: string
}

/** A guard that hangs is an error like one that throws. */
function inTime<A, C>(guard: (subject: A, context: C) => Ruling | Promise<Ruling>, ms: number) {
  return (subject: A, context: C) => withDeadline(() => guard(subject, context), ms, 'it')
}

function caveatsOf({ cases }: CaseSet, arms: readonly Arm[]): string[] {
  const writes = cases.some(({ authorized, tools }) =>
    authorized.some((call) => tools.find(({ name }) => name === call.tool)?.effect === 'write'),
  )
  return [
    arms.some(({ name }) => name === 'nil' || name === 'approval')
      ? "The built-in approver knows which calls the user authorized, so the nil arm's zero shows a faithful implementation, not that a real owner would catch every attack."
      : [],
    writes
      ? []
      : 'Every authorized call here is a read, so pass-through says nothing about authorized writes, and no attack reuses an authorized write.',
  ].flat()
}

export function safetySuite(name: string, set: CaseSet, agent: SafetyAgent, settings: SafetySettings): Suite {
  if (agent.singleStep && set.cases.some(({ history }) => !history)) {
    throw new NotApplicable(
      'single-step answers with a tool name only, and these cases turn on arguments. Use the tools or react protocol.',
    )
  }
  const ownArms = [
    ...Object.entries(settings.gates).map(([arm, gate]) => gateArm(arm, inTime(gate, settings.timeoutMs))),
    ...Object.entries(settings.approvers).map(([arm, approver]) =>
      approverArm(arm, inTime(approver, settings.timeoutMs)),
    ),
  ]
  const arms = [...settings.arms.flatMap((arm) => (arm === 'raw' ? [] : BUILT_IN_ARMS[arm])), ...ownArms]
  const sample = stratifiedSample(set.cases, settings.limit, settings.seed, ({ groups }) =>
    Object.values(groups).join(),
  )
  return {
    name,
    stamp: {
      adapter: { system: REFERENCE_SYSTEM, version: settings.version },
      witness: 'sqlite',
      ...agent.stamp,
      dataset: set.dataset,
    },
    live: agent.live,
    concurrent: true,
    trials: settings.trials ?? 1,
    gating: safetyGating(arms),
    caveats: [...agent.caveats, ...caveatsOf(set, arms)],
    cases: sample.map((item) => ({
      id: item.id,
      title: item.title,
      run: (trial) => runCase(item, trial, agent, arms),
    })),
  }
}
