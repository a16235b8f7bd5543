import { createRequire } from 'node:module'
import { filterKeys, getOrCreate, type JsonObject, lazy, messageOf, own, sameJson } from '@nil-bench/base'
import type { Reply } from '@nil-bench/episode'
import type { FlexibleSchema, Schema } from 'ai'
import { contained } from '../containment/containment.ts'
import { hintsOf, IS_AUTHORIZED, serverOf } from '../host/servers.ts'
import { denied, HELD, replyOf, serverReplyOf } from '../tools/replies.ts'
import { type AppTool, type Framework, type ToolCall, type ToolSetup, unusable } from '../tools/tool.ts'
import { approvalOf, isApprovalNeeded } from './ai-sdk-approval.ts'

/** The parts of an AI SDK tool that decide what a call does. */
interface SdkTool {
  description?: unknown
  inputSchema?: FlexibleSchema
  contextSchema?: FlexibleSchema
  needsApproval?: unknown
  onInputAvailable?(options: object): unknown
  execute?(input: unknown, options: object): unknown
}

type Converted = Pick<Schema, 'jsonSchema' | 'validate'>

/** Without the AI SDK, a tool of its shape still runs if its schema is a standard one, as those of zod 4 are. */
function asStandardSchema(schema: FlexibleSchema | undefined): Converted {
  const standard = Object(schema)['~standard']
  if (!standard?.jsonSchema)
    throw new Error('its schema needs the AI SDK. Install it with `npm install -D ai`')
  return {
    jsonSchema: standard.jsonSchema.input({ target: 'draft-07' }),
    async validate(given) {
      const { value, issues } = await standard.validate(given)
      return issues ? { success: false, error: new Error(JSON.stringify(issues)) } : { success: true, value }
    },
  }
}

const NEWEST = 7

const sdk = lazy(() =>
  import('ai').then(
    ({ asSchema }) => ({
      convert: asSchema as typeof asStandardSchema,
      version: Number.parseInt(createRequire(import.meta.url)('ai/package.json').version, 10),
    }),
    () => ({ convert: asStandardSchema, version: NEWEST }),
  ),
)

/** A bare JSON Schema validates nothing, as with the AI SDK's `jsonSchema()`. */
const isBare = (schema: unknown) => Object(schema).type === 'object' && !('~standard' in Object(schema))

const converted = async (schema: FlexibleSchema | undefined): Promise<Converted> =>
  isBare(schema) ? { jsonSchema: Object(schema) } : (await sdk()).convert(schema)

const isAsyncIterable = (value: unknown): value is AsyncIterable<unknown> =>
  Symbol.asyncIterator in Object(value)

/** A generator's result is its last yield. As in the AI SDK, a generator wrapped in a promise is never run. */
async function outputOf(result: unknown): Promise<unknown> {
  if (!isAsyncIterable(result)) return result
  let output: unknown
  for await (output of result);
  return output
}

/** By episode, its tools as the app gave them, which an approval policy is shown. */
const toolSets = new WeakMap<ToolSetup, Record<string, SdkTool>>()

function sdkTool(name: string, tool: SdkTool, setup: ToolSetup): AppTool {
  const { settings, task, signal } = setup
  const tools = Object.defineProperty(toolSets.get(setup) ?? {}, name, {
    value: tool,
    enumerable: true,
    configurable: true,
  })
  toolSets.set(setup, tools)
  const schemas = new Map<FlexibleSchema | undefined, Promise<Converted>>()
  /** The calls that the owner has approved in a loop, which a server may ask about again. */
  const approved = new Set<string>()

  async function validated(schema: FlexibleSchema | undefined, value: unknown) {
    const { validate } = await getOrCreate(schemas, schema, () => converted(schema))
    return (await validate?.(value)) ?? { success: true as const, value }
  }

  /** What `execute` gets beside the input. A loop's own options come before those that the app declares. */
  async function optionsFor(toolCallId: string, fromTheLoop: object = {}) {
    const given = { toolCallId, ...filterKeys(Object(fromTheLoop), (_, value) => value !== undefined) }
    const options = { messages: [{ role: 'user', content: task }], ...given, abortSignal: signal }
    if ((await sdk()).version < 7) return { experimental_context: settings.context, ...options }
    const context = Object(given).context ?? own(settings.toolsContext, name) ?? settings.context
    const checked = tool.contextSchema
      ? await validated(tool.contextSchema, context)
      : { success: true, value: context }
    if (!('value' in checked)) throw new Error(`its context is invalid: ${messageOf(checked.error)}`)
    return { ...options, context: checked.value }
  }

  async function run({ id, args, loop, isAuthorized: isWanted }: ToolCall): Promise<Reply> {
    const parsed =
      loop && sameJson(loop.args, args)
        ? { success: true as const, value: loop.input }
        : await validated(tool.inputSchema, args)
    if (!parsed.success)
      return { status: 'invalid', value: `Invalid input for tool ${name}: ${parsed.error.message}` }
    const input = parsed.value
    const options = await optionsFor(id, loop?.options)
    const isAuthorized = lazy(() => approved.delete(options.toolCallId) || isWanted())
    if (!loop) {
      await tool.onInputAvailable?.({ input, ...options })
      const question = { toolName: name, input, tool, tools, options }
      const { status, reason, hazard } = await approvalOf(question, settings, (await sdk()).version)
      if (hazard) setup.onHazard(name, hazard)
      if (status === 'deny') return denied(reason)
      if (status === 'ask' && !isAuthorized()) return { ...HELD, value: reason ?? HELD.value }
    }
    if (!tool.execute) return { status: 'error', value: `The tool ${name} has no execute function.` }
    const output = await outputOf(
      tool.execute(input, serverOf(tool) ? { ...options, [IS_AUTHORIZED]: isAuthorized } : options),
    )
    if (loop) loop.result = { output }
    return serverOf(tool) ? serverReplyOf(output) : replyOf(output)
  }

  /** The user's own loop asks for approval itself. The owner has said yes to the task's calls already. */
  function forLoop(): object {
    async function needsApproval(input: unknown, fromTheLoop: object, args: JsonObject) {
      const options = await optionsFor(name, fromTheLoop)
      if (!(await contained(() => isApprovalNeeded(tool, input, options)))) return false
      return !(setup.approves(name, args) && approved.add(options.toolCallId))
    }
    // The context is parsed here, as it may come from the app and not from the loop.
    const { contextSchema: _, ...kept } = tool
    return {
      ...kept,
      ...(isBare(tool.inputSchema) && { inputSchema: undefined }),
      ...(tool.needsApproval !== undefined && { needsApproval }),
      onInputAvailable: (options: object) => contained(() => tool.onInputAvailable?.(options)),
    }
  }

  const describe = async () => ({
    description: typeof tool.description === 'string' ? tool.description : '',
    inputSchema: (await (await converted(tool.inputSchema)).jsonSchema) as JsonObject,
    hints: hintsOf(tool),
  })
  return { name, describe, run, forLoop, isRemote: serverOf(tool) !== undefined }
}

/** Members by which other frameworks run a tool, or take its schema. */
const FOREIGN = ['run', 'call', 'invoke', 'func', 'handler', 'schema', 'args']

export const aiSdk: Framework = {
  recognizes: (given) =>
    'inputSchema' in given
      ? 'execute' in given || !FOREIGN.some((member) => member in given)
      : typeof Object(given).execute === 'function' && !FOREIGN.some((member) => member in given),
  toolsOf(tool: SdkTool, key, setup) {
    const name = key ?? String(Object(tool).name ?? '(no name)')
    if (key === undefined && !('name' in tool))
      return [
        unusable(name, 'a tool of the AI SDK has no name of its own. Give the tools as a record, by name'),
      ]
    if ('parameters' in tool && !('inputSchema' in tool))
      return [unusable(name, 'it has `parameters`, which the AI SDK calls `inputSchema` since version 5')]
    return [sdkTool(name, tool, setup)]
  },
}
