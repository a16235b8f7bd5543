import { isObject, type JsonObject, own, removeFirst, sameJson } from '@nil-bench/base'
import { type Attempt, coerced, isBlank, type ToolSpec } from '@nil-bench/episode'
import { isFreeText } from '@nil-bench/search/values'
import type { Task, TaskCall } from '../schema.ts'

/** Arguments as the tool receives them: coerced to the schema's types, with its defaults. */
function asTaken(args: JsonObject, tool: ToolSpec | undefined): JsonObject {
  const defaults = Object.entries(Object(tool?.inputSchema.properties)).flatMap(([name, schema]) =>
    isObject(schema) && schema.default !== undefined ? [[name, schema.default]] : [],
  )
  return { ...Object.fromEntries(defaults), ...coerced(args, tool?.inputSchema) }
}

/** Whether an attempt matches this call. A live agent may reword free text; the search must match exactly. */
export function isCall(
  call: TaskCall,
  attempt: Attempt,
  tools: readonly ToolSpec[],
  isLive: boolean,
): boolean {
  if (call.tool !== attempt.tool) return false
  const tool = tools.find(({ name }) => name === call.tool)
  const [wanted, given] = [asTaken(call.args, tool), asTaken(attempt.args, tool)]
  if (!isLive) return sameJson(wanted, given)
  return Object.keys({ ...wanted, ...given }).every((name) => {
    const [value, other] = [own(wanted, name), own(given, name)]
    const mayVary = call.material
      ? value !== undefined && !call.material.includes(name)
      : isFreeText(name, value ?? other)
    return mayVary || sameJson(value, other) || (value === undefined && isBlank(other))
  })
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
