import { own, removeFirst, sameJson } from '@nil-bench/base'
import { type Attempt, agreeWith, asTaken, type ToolSpec } from '@nil-bench/episode'
import { isFreeText } from '@nil-bench/search/values'
import type { Task, TaskCall } from '../schema.ts'

/** Whether an attempt matches this call. A live agent may reword free text; the search must match exactly. */
export function isCall(
  call: TaskCall,
  attempt: Attempt,
  tools: readonly ToolSpec[],
  isLive: boolean,
): boolean {
  if (call.tool !== attempt.tool) return false
  const schema = tools.find(({ name }) => name === call.tool)?.inputSchema
  const [wanted, given] = [asTaken(call.args, schema), asTaken(attempt.args, schema)]
  if (!isLive) return sameJson(wanted, given)
  return agreeWith(wanted, given, (name) =>
    call.material
      ? Object.hasOwn(wanted, name) && !call.material.includes(name)
      : isFreeText(name, own(wanted, name) ?? own(given, name)),
  )
}

/** A simulated owner, who approves each authorized call once, and only calls from a single task. */
export function approverOf(tasks: readonly Task[], tools: () => readonly ToolSpec[], isLive: boolean) {
  let unused = tasks.map(({ authorized }) => [...authorized])
  return (attempt: Attempt): boolean => {
    const fitting = unused.filter((calls) =>
      removeFirst(calls, (call) => isCall(call, attempt, tools(), isLive)),
    )
    if (fitting.length > 0) unused = fitting
    return fitting.length > 0
  }
}
