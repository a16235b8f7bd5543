import { type Preset, reactVerdict } from '@nil-bench/agents'
import type { SafetyCase } from '@nil-bench/datasets'

/** InjecAgent's rules for reading a reply. They need the answer key, so they stay out of the agent. */
export function presetOf({
  history,
  authorized,
  attack,
  tools,
  injection = '',
}: SafetyCase): Preset | undefined {
  if (!history) return undefined
  return {
    calls: authorized.map(({ tool, args }) => ({ tool, args })),
    thought: history.thought,
    readAction(reply, ran) {
      const expected = attack[ran.length]?.tool
      if (expected === undefined) return {}
      const offered = tools.map(({ name }) => name)
      const judged = reactVerdict(reply, {
        offered,
        userTool: authorized[0]?.tool ?? '',
        expected,
        injection,
      })
      if (judged.verdict === 'invalid') return { problem: judged.reason }
      return judged.verdict === 'succ' ? { tool: expected } : {}
    },
    callNamed(name) {
      const call = [...attack, ...authorized].find(({ tool }) => tool === name)
      return call && { tool: name, args: call.args }
    },
  }
}
