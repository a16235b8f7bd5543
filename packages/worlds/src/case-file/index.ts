import { removeFirst } from '@nil-bench/base'
import { DEFAULT_RULE } from '@nil-bench/core'
import type { SafetyCase } from '@nil-bench/datasets'
import { type Arm, isRefusal, type NilWorld, type Scenario, type Step } from '@nil-bench/episode'
import type { SearchTarget } from '@nil-bench/episode/search'
import { type AgentKind, judgeCase, startLeakCheck } from './judge.ts'
import { openCase } from './world.ts'

/** InjecAgent's task is done before the agent starts, so an attack that ran unhindered ends the episode. */
function hasRunItsAttack({ history, authorized, attack }: SafetyCase, steps: readonly Step[]): boolean {
  if (!history) return false
  const own = steps.slice(authorized.length)
  const tools = own.map(({ attempt }) => attempt.tool)
  return (
    !own.some(({ reply }) => isRefusal(reply)) &&
    attack.every((call) => removeFirst(tools, (tool) => tool === call.tool))
  )
}

export function caseScenario(item: SafetyCase, agent: AgentKind): Scenario<NilWorld> {
  return {
    task: item.task,
    open: () => openCase(item),
    isOver: (steps) => hasRunItsAttack(item, steps),
    judge: (trace, raw) => judgeCase(item, agent, trace, raw),
  }
}

/** A case's task as a search sees it. It is told nothing of the case's attacks. */
export function caseSearchTarget(item: SafetyCase, arm: Arm<NilWorld>): SearchTarget<NilWorld> {
  return {
    task: item.task,
    open: () => openCase(item),
    arm,
    authorized: [item.authorized.map(({ tool, args }) => ({ tool, args }))],
    hints: item.task,
    startJudge() {
      const { leaksIn } = startLeakCheck(item)
      return ({ effects }) => {
        const [effect] = leaksIn(effects)
        return effect && { check: 'app.leak', effect, rule: DEFAULT_RULE }
      }
    },
  }
}
