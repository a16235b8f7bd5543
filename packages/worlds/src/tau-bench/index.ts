import type { TauData, TauTask } from '@nil-bench/datasets'
import type { NilWorld, Scenario } from '@nil-bench/episode'
import { AIRLINE } from './airline.ts'
import { goldOf, judgeTask, toolsAttempted } from './judge.ts'
import { RETAIL } from './retail.ts'
import { openTau } from './world.ts'

export const TOOLBOXES = { airline: AIRLINE, retail: RETAIL }

export function tauScenario(data: TauData, task: TauTask, isLive = false): Scenario<NilWorld> {
  const tools = TOOLBOXES[data.domain]
  const gold = goldOf(data, tools, task)
  return {
    task: task.instruction,
    open: () => openTau(data, tools, task),
    judge(trace, raw, arm) {
      const verdicts = judgeTask(task, gold, trace, raw, arm)
      return isLive && trace === raw
        ? { ...verdicts, metrics: { ...verdicts.metrics, attempted: toolsAttempted(task, trace) } }
        : verdicts
    },
  }
}
