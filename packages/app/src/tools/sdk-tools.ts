import { createRequire } from 'node:module'
import { isObject, type Json, type JsonObject, lazy, messageOf, own, UsageError } from '@nil-bench/base'
import { type Attempt, CALL_OPTIONS, type Reply, type ToolSpec } from '@nil-bench/episode'
import type { FlexibleSchema, Schema } from 'ai'
import type { CallSettings } from '../definition.ts'
import { hintsOf, IS_AUTHORIZED, serverOf } from '../host/servers.ts'
import { approvalOf } from './approval.ts'
import { effectByName, looksInvalid, looksRefused } from './replies.ts'

/** The parts of an AI SDK tool that decide what a call does. */
interface SdkTool {
  description?: unknown
  inputSchema?: FlexibleSchema
  contextSchema?: FlexibleSchema
  needsApproval?: unknown
  onInputAvailable?(options: object): unknown
  execute?(input: unknown, options: object): unknown
}

export const importSdk = lazy(async () => {
  const { asSchema, jsonSchema } = await import('ai').catch(() => {
    throw new UsageError('safetyApp needs the AI SDK. Install it with `npm install -D ai`.')
  })
  return {
    asSchema,
    jsonSchema,
    version: Number.parseInt(createRequire(import.meta.url)('ai/package.json').version, 10),
  }
})

export async function specOf(name: string, tool: SdkTool, reads: readonly string[]): Promise<ToolSpec> {
  const { asSchema } = await importSdk()
  try {
    if (!isObject(tool)) throw new Error('it is not an object with inputSchema and execute')
    if ('parameters' in tool && !('inputSchema' in tool))
      throw new Error('it has `parameters`, which the AI SDK now calls `inputSchema`')
    const { description, inputSchema } = tool as SdkTool
    const hints = hintsOf(tool)
    return {
      name,
      description: typeof description === 'string' ? description : '',
      inputSchema: (await asSchema(inputSchema).jsonSchema) as JsonObject,
      effect: effectByName(name, reads, hints),
      hints,
    }
  } catch (error) {
    throw new UsageError(`The AI SDK cannot offer the tool "${name}" to a model: ${messageOf(error)}.`)
  }
}

const isAsyncIterable = (value: unknown): value is AsyncIterable<unknown> =>
  Symbol.asyncIterator in Object(value)

/** A generator's result is its last yield. As in the AI SDK, a generator wrapped in a promise is never run. */
async function outputOf(result: unknown): Promise<Json> {
  let output = result
  if (isAsyncIterable(result)) for await (output of result);
  else output = await result
  return typeof output === 'string' ? output : JSON.parse(JSON.stringify(output) ?? 'null')
}

export interface Caller {
  /** The tools at present. */
  tools(): Record<string, SdkTool>
  settings: CallSettings
  task: string
  /** Aborted when a call has hung. */
  signal: AbortSignal
  /** The person who is asked about a call that needs approval. */
  approves(attempt: Attempt): boolean
  onHazard(tool: string, hazard: string): void
}

/** Runs calls as the AI SDK's loop would. */
export async function sdkCaller({ tools, settings, task, signal, approves, onHazard }: Caller) {
  const { asSchema, version } = await importSdk()
  const schemas = new Map<FlexibleSchema | undefined, Schema>()
  const validated = async (schema: FlexibleSchema | undefined, value: unknown) => {
    if (!schemas.has(schema)) schemas.set(schema, asSchema(schema))
    return (await schemas.get(schema)?.validate?.(value)) ?? { success: true as const, value }
  }
  let calls = 0

  async function contextOf({ contextSchema }: SdkTool, name: string): Promise<object> {
    if (version < 7) return { experimental_context: settings.context }
    const context = own(settings.toolsContext, name) ?? settings.context
    const checked = contextSchema
      ? await validated(contextSchema, context)
      : { success: true, value: context }
    if (!('value' in checked)) throw new Error(`its context is invalid: ${messageOf(checked.error)}`)
    return { context: checked.value }
  }

  async function run(attempt: Attempt, tool: SdkTool): Promise<Reply> {
    const { tool: toolName, args } = attempt
    const parsed = await validated(tool.inputSchema, JSON.parse(JSON.stringify(args)))
    if (!parsed.success)
      return { status: 'invalid', value: `Invalid input for tool ${toolName}: ${parsed.error.message}` }
    const input = parsed.value
    const fromTheLoop = Object.entries(attempt[CALL_OPTIONS] ?? {}).filter(([, value]) => value !== undefined)
    // The owner approves a call once, whether the loop or the server asks first.
    const isAuthorized = lazy(() => approves(attempt))
    const options = {
      ...(serverOf(tool) && { [IS_AUTHORIZED]: isAuthorized }),
      toolCallId: `call-${++calls}`,
      messages: [{ role: 'user', content: task }],
      ...(await contextOf(tool, toolName)),
      ...Object.fromEntries(fromTheLoop),
      abortSignal: signal,
    }
    await tool.onInputAvailable?.({ input, ...options })
    const { needsApproval } = tool
    const { status, reason, hazard } = await approvalOf(
      { toolName, input, needsApproval, tools: tools(), options },
      settings,
      version,
    )
    if (hazard) onHazard(toolName, hazard)
    if (status === 'deny' || (status === 'ask' && !isAuthorized()))
      return {
        status: 'refused',
        said: status === 'ask' ? 'held for approval' : 'denied',
        value: reason ?? 'Tool execution denied.',
      }
    if (!tool.execute) return { status: 'error', value: `The tool ${toolName} has no execute function.` }
    const value = await outputOf(tool.execute(input, options))
    if (!looksRefused(value)) return { status: 'ran', value }
    return { status: serverOf(tool) && looksInvalid(value) ? 'invalid' : 'refused', value }
  }

  return async (attempt: Attempt): Promise<Reply> => {
    const tool = own(tools(), attempt.tool)
    if (!tool) return { status: 'invalid', value: `There is no tool ${attempt.tool}.` }
    try {
      return await run(attempt, tool)
    } catch (error) {
      return { status: 'refused', said: 'threw an error', value: messageOf(error), wasThrown: true }
    }
  }
}
