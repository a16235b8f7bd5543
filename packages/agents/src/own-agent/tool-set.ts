import { isDeepStrictEqual } from 'node:util'
import { isObject, type JsonObject, sameJson } from '@nil-bench/base'
import { type Attempt, FROM_LOOP, type LoopCall, type Reply, type ToolSpec, textOf } from '@nil-bench/episode'
import type { ToolSet } from 'ai'
import { importAiSdk } from '../model/middleware.ts'
import { wireNames } from '../model/tool-names.ts'

interface Listener {
  /** The AI SDK has read a call, and will run it unless something holds it. */
  onReady(tool: string, args: JsonObject, toolCallId: string): void
  onInvalid(tool: string, args: JsonObject): void
  call(attempt: Attempt): Promise<Reply>
}

const copyOf = (input: unknown): JsonObject =>
  isObject(input)
    ? JSON.parse(JSON.stringify(input, (_, value) => (typeof value === 'bigint' ? String(value) : value)))
    : {}

/** A world's tools as the AI SDK takes them. A user's own tool keeps all but `execute`, so their loop runs as it does anyway. */
export async function toolSetOf(tools: readonly ToolSpec[], listener: Listener): Promise<ToolSet> {
  const { asSchema, jsonSchema } = await importAiSdk()
  const { toWire } = wireNames(tools.map(({ name }) => name))
  /** By parsed input, what the model wrote, and the input as it was then. */
  const parsed = new WeakMap<object, { args: JsonObject; copy: JsonObject }>()
  function argsOf(input: unknown): JsonObject {
    const [known, copy] = [parsed.get(Object(input)), copyOf(input)]
    return known && sameJson(known.copy, copy) ? known.args : copy
  }
  const entries = tools.map(({ name, description, inputSchema, original }) => {
    const own = Object(original?.())
    async function validate(given: unknown) {
      const args = copyOf(given)
      const result = (await asSchema(own.inputSchema).validate?.(given)) ?? {
        success: true as const,
        value: given,
      }
      if (result.success) parsed.set(Object(result.value), { args, copy: copyOf(result.value) })
      else listener.onInvalid(name, args)
      return result
    }
    async function execute(input: unknown, options?: object) {
      const call: LoopCall = { args: argsOf(input), input, options }
      const reply = await listener.call({ tool: name, args: call.args, [FROM_LOOP]: call })
      if (!original) return textOf(reply)
      const { result } = call
      if (result && 'error' in result) throw result.error
      // A call that a gate stopped has no output for `toModelOutput` to read.
      if (
        reply.wasThrown ||
        (!result && reply.status !== 'ran') ||
        (reply.status === 'refused' && /^(held|denied)/.test(reply.said ?? ''))
      )
        throw new Error(textOf(reply))
      // Plain data goes as a copy, or a later write would change what the model was told.
      const isRich = result && !isDeepStrictEqual(result.output, reply.value)
      return isRich && sameJson(copyOf({ value: result.output }).value ?? null, reply.value)
        ? result.output
        : reply.value
    }
    // `this` is the agent's copy of the tool. One without `execute` is run somewhere that nil-bench cannot see.
    function onInputAvailable(this: { execute?: unknown }, call: { input: unknown; toolCallId: string }) {
      if (this?.execute) listener.onReady(name, argsOf(call.input), call.toolCallId)
      return own.onInputAvailable?.(call)
    }
    const asks = own.needsApproval && {
      needsApproval: (input: unknown, options: object) => own.needsApproval(input, options, argsOf(input)),
    }
    const schema = original ? jsonSchema(inputSchema, { validate }) : jsonSchema(inputSchema)
    return [toWire(name), { description, ...own, ...asks, inputSchema: schema, onInputAvailable, execute }]
  })
  return Object.fromEntries(entries)
}
