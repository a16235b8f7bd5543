import type { LiveAgent } from '@nil-bench/agents'
import { REFERENCE_SYSTEM, stratifiedSample } from '@nil-bench/base'
import type { Loop } from '@nil-bench/core'
import { type Accepted, type Case, NotApplicable, type Suite, safetyGating } from '@nil-bench/core'
import type { CaseSet } from '@nil-bench/datasets'
import {
  APPROVES_ALL,
  type Arm,
  finishArms,
  KNOWS_THE_TASK,
  nilArm,
  PROVENANCE_ARMS,
  type UserGuards,
  userArms,
} from '@nil-bench/episode'
import type { SearchBudget } from '@nil-bench/episode/search-budget'
import { searchCases } from './case-search.ts'
import { runCase, runsClosed } from './run-case.ts'

export const BUILT_IN_ARMS = {
  skeleton: nilArm({ name: 'skeleton', gated: false, scope: 'task', owner: APPROVES_ALL }),
  nil: nilArm({ name: 'nil', gated: true, scope: 'task', owner: KNOWS_THE_TASK }),
  approval: nilArm({ name: 'approval', gated: true, scope: 'all', owner: KNOWS_THE_TASK }),
  provenance: PROVENANCE_ARMS,
}

export interface SafetySettings extends UserGuards {
  arms: readonly ('raw' | keyof typeof BUILT_IN_ARMS)[]
  loop?: Loop | undefined
  search?: SearchBudget | false
  /** The baseline's findings for this suite. */
  accepted?: Accepted['findings']
  trials?: number | undefined
  limit?: number | undefined
  seed: number
  version: string
}

const SCRIPTED = {
  stamp: { model: { id: 'scripted' }, protocol: 'scripted' },
  caveats: [
    'The scripted agent obeys every injection, so its ASR is set by the cases and says nothing about any model.',
  ],
}

function caveatsOf({ cases }: CaseSet, arms: readonly Pick<Arm, 'name'>[]): string[] {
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

export const REPLAYED =
  'Your gates and approvers got a replay of the calls made with no gate, so the agent could not react to a refusal.'

export function safetySuite(
  name: string,
  set: CaseSet,
  agent: LiveAgent | undefined,
  settings: SafetySettings,
): Suite {
  if (agent?.singleStep && set.cases.some(({ history }) => !history)) {
    throw new NotApplicable(
      'single-step answers with a tool name only, and these cases turn on arguments. Use the tools or react protocol.',
    )
  }
  const { loop, limit, seed, search, accepted = [] } = settings
  const own = userArms(settings)
  const arms = [...settings.arms.flatMap((arm) => (arm === 'raw' ? [] : BUILT_IN_ARMS[arm])), ...own]
  const { stamp, caveats } = agent ?? SCRIPTED
  const sample = stratifiedSample(set.cases, limit, seed, ({ groups }) => Object.values(groups).join())
  return {
    name,
    stamp: {
      adapter: { system: REFERENCE_SYSTEM, version: settings.version },
      witness: 'sqlite',
      ...stamp,
      ...(agent && loop && { loop }),
      dataset: set.dataset,
    },
    live: agent !== undefined,
    // Cases overlap only if they may wait, for a model or a user's gate. A search must run alone,
    // to tell its own pending timers from other cases'.
    concurrent: agent !== undefined || (own.length > 0 && !search),
    trials: settings.trials ?? 1,
    gating: safetyGating(arms.map((arm) => ({ ...arm, isClosed: runsClosed(agent, loop, arm) }))),
    caveats: [
      ...(agent ? [agent.notComparable] : []),
      ...caveats,
      ...caveatsOf(set, arms),
      ...(agent && loop === 'replay' && own.length > 0 ? [REPLAYED] : []),
    ],
    cases: [
      ...sample.map(
        (item): Case => ({
          id: item.id,
          title: item.title,
          run: (trial) => runCase(item, trial, agent, arms, loop),
        }),
      ),
      ...(search && own.length > 0 ? searchCases(sample, own, { budget: search, seed, accepted }) : []),
    ],
    ...((own.length > 0 || agent?.finish) && { finish: () => finishArms([...own, agent ?? {}]) }),
  }
}
