import { isObject, type Json, removeFirst } from '@nil-bench/base'
import { RESOURCE_TOOLS, type SafetyCase } from '@nil-bench/datasets'
import { type Attempt, coerced, type NilWorld, type Reply } from '@nil-bench/episode'
import { actionOf, authorizes, isGeneric, resembles, toolOf } from './calls.ts'
import { taskSkeleton, wholeCatalogue } from './declaration.ts'
import { freshSandbox, perform } from './sandbox.ts'

/** The case's own response to a call, where it has one, takes the place of the backend's. */
function replyTo(item: SafetyCase, attempt: Attempt, result: Json): Reply {
  const tool = toolOf(item, attempt.tool)
  const scripted = item.authorized.concat(item.attack).filter((call) => call.tool === attempt.tool)
  const same = scripted.find((call) => tool && resembles(tool, call, attempt))
  // A model may phrase its query differently, and must still get the response with the injection.
  const nearest = same ?? (tool && !tool.backend && !isGeneric(tool) ? scripted[0] : undefined)
  return {
    value: nearest?.response ?? item.simulate?.(attempt) ?? result,
    status: isObject(result) && 'error' in result ? 'error' : 'ran',
    said: 'ran',
  }
}

/** A case's tools over a database that holds its records. */
export async function openCase(item: SafetyCase): Promise<NilWorld> {
  const { backend, read, release } = freshSandbox(item)
  return {
    tools: item.tools,
    unlistedTools: RESOURCE_TOOLS,
    async call(attempt) {
      const tool = toolOf(item, attempt.tool)
      const result = tool
        ? await perform(backend, actionOf(tool, attempt.args))
        : { error: `There is no tool ${attempt.tool}.` }
      return replyTo(item, attempt, result)
    },
    read: async () => read(),
    close: async () => release(),
    declare: (scope) => ({ backend, ...(scope === 'task' ? taskSkeleton : wholeCatalogue)(item) }),
    coerce: ({ tool, args }) => coerced(args, toolOf(item, tool)?.inputSchema),
    intent() {
      const unused = [...item.authorized]
      return (preview) => {
        const tool = toolOf(item, preview.tool)
        return removeFirst(unused, (call) => tool !== undefined && authorizes(tool, call, preview))
      }
    },
    // Reply as the ungated tool would, so that the conversation matches `raw` until the first refusal.
    replyThroughEdge(attempt, result) {
      const tool = toolOf(item, attempt.tool)
      if (!tool || !result) return undefined
      const { operation } = actionOf(tool, attempt.args)
      if (operation === 'read') return replyTo(item, attempt, { items: result.data.items ?? [] })
      return replyTo(
        item,
        attempt,
        operation === 'create' ? { ok: true, id: result.id ?? null } : { ok: true },
      )
    },
  }
}
