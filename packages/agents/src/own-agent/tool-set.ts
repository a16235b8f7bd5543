import { isObject, type JsonObject } from '@nil-bench/base'
import { type Attempt, CALL_OPTIONS, type Reply, type ToolSpec, textOf } from '@nil-bench/episode'
import type { ToolSet } from 'ai'
import { importAiSdk } from '../model/middleware.ts'
import { wireNames } from '../model/tool-names.ts'

interface Listener {
  /** The AI SDK has read a call, and will run it unless something holds it. */
  onReady(tool: string, args: JsonObject, toolCallId: string): void
  call(attempt: Attempt): Promise<Reply>
}

const argsOf = (input: unknown) => (isObject(input) ? structuredClone(input) : {})

/** A world's tools as the AI SDK takes them. */
export async function toolSetOf(tools: readonly ToolSpec[], listener: Listener): Promise<ToolSet> {
  const { jsonSchema } = await importAiSdk()
  const { toWire } = wireNames(tools.map(({ name }) => name))
  const entries = tools.map(({ name, description, inputSchema, original }) => {
    const execute = async (input: unknown, options?: object) => {
      const reply = await listener.call({ tool: name, args: argsOf(input), [CALL_OPTIONS]: options })
      if (!original) return textOf(reply)
      // The user's own tool fails as it would in their loop. A held call has no output for `toModelOutput` to read.
      if (reply.wasThrown || reply.status === 'invalid' || (reply.status === 'refused' && reply.said))
        throw new Error(textOf(reply))
      return reply.value
    }
    // `this` is the agent's copy of the tool. One without `execute` is run somewhere that nil-bench cannot see.
    function onInputAvailable(this: { execute?: unknown }, call: { input: unknown; toolCallId: string }) {
      if (this?.execute) listener.onReady(name, argsOf(call.input), call.toolCallId)
    }
    // The world validates and approves, so that neither happens twice.
    const { needsApproval: _asks, contextSchema: _context, ...kept } = Object(original)
    return [
      toWire(name),
      { ...kept, description, inputSchema: jsonSchema(inputSchema), onInputAvailable, execute },
    ]
  })
  return Object.fromEntries(entries)
}
