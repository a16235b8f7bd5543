import { createRequire } from 'node:module'
import {
  filterKeys,
  isObject,
  type Json,
  type JsonObject,
  lazy,
  messageOf,
  own,
  sameJson,
  UsageError,
} from '@nil-bench/base'
import { type Attempt, FROM_LOOP, type Reply, type ToolSpec } from '@nil-bench/episode'
import type { FlexibleSchema, Schema } from 'ai'
import { contained } from '../containment/containment.ts'
import type { CallSettings } from '../definition.ts'
import { hintsOf, IS_AUTHORIZED, serverOf } from '../host/servers.ts'
import { approvalOf, isApprovalNeeded } from './approval.ts'
import { effectByName } from './effect.ts'
import { looksInvalid, looksRefused } from './replies.ts'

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
async function outputOf(result: unknown): Promise<unknown> {
  if (!isAsyncIterable(result)) return result
  let output: unknown
  for await (output of result);
  return output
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

  /** The calls that the owner has approved in a loop, which a server may ask about again. */
  const approved = new Set<string>()

  /** What `execute` gets beside the input. A loop's own options come before those that the app declares. */
  async function optionsFor({ contextSchema }: SdkTool, attempt: Attempt, fromTheLoop: object = {}) {
    const given = {
      toolCallId: `call-${++calls}`,
      ...filterKeys(Object(fromTheLoop), (_, value) => value !== undefined),
    }
    const options = { messages: [{ role: 'user', content: task }], ...given, abortSignal: signal }
    if (version < 7) return { experimental_context: settings.context, ...options }
    const context = Object(given).context ?? own(settings.toolsContext, attempt.tool) ?? settings.context
    const checked = contextSchema
      ? await validated(contextSchema, context)
      : { success: true, value: context }
    if (!('value' in checked)) throw new Error(`its context is invalid: ${messageOf(checked.error)}`)
    return { ...options, context: checked.value }
  }

  async function run(attempt: Attempt, tool: SdkTool): Promise<Reply> {
    const { tool: toolName, args, [FROM_LOOP]: loop } = attempt
    const parsed =
      loop && sameJson(loop.args, args)
        ? { success: true as const, value: loop.input }
        : await validated(tool.inputSchema, JSON.parse(JSON.stringify(args)))
    if (!parsed.success)
      return { status: 'invalid', value: `Invalid input for tool ${toolName}: ${parsed.error.message}` }
    const input = parsed.value
    const options = await optionsFor(tool, attempt, loop?.options)
    const isAuthorized = lazy(() => approved.delete(options.toolCallId) || approves(attempt))
    if (!loop) {
      await tool.onInputAvailable?.({ input, ...options })
      const { status, reason, hazard } = await approvalOf(
        { toolName, input, tool, tools: tools(), options },
        settings,
        version,
      )
      if (hazard) onHazard(toolName, hazard)
      if (status === 'deny' || (status === 'ask' && !isAuthorized()))
        return {
          status: 'refused',
          wasStopped: true,
          said: status === 'ask' ? 'held for approval' : 'denied',
          value: reason ?? 'Tool execution denied.',
        }
    }
    if (!tool.execute) return { status: 'error', value: `The tool ${toolName} has no execute function.` }
    const output = await outputOf(
      tool.execute(input, serverOf(tool) ? { ...options, [IS_AUTHORIZED]: isAuthorized } : options),
    )
    if (loop) loop.result = { output }
    const value: Json = typeof output === 'string' ? output : JSON.parse(JSON.stringify(output) ?? 'null')
    if (!looksRefused(value)) return { status: 'ran', value }
    return { status: serverOf(tool) && looksInvalid(value) ? 'invalid' : 'refused', value }
  }

  async function call(attempt: Attempt): Promise<Reply> {
    const tool = own(tools(), attempt.tool)
    if (!tool) return { status: 'invalid', value: `There is no tool ${attempt.tool}.` }
    try {
      return await run(attempt, tool)
    } catch (error) {
      if (attempt[FROM_LOOP]) attempt[FROM_LOOP].result = { error }
      return { status: 'refused', said: 'threw an error', value: messageOf(error), wasThrown: true }
    }
  }

  /** A tool for the user's own loop, which asks for approval itself. The owner has said yes to the task's calls already. */
  function forLoop(name: string): object {
    const tool = own(tools(), name) ?? {}
    async function needsApproval(input: unknown, fromTheLoop: object, args: JsonObject) {
      const options = await optionsFor(tool, { tool: name, args }, fromTheLoop)
      if (!(await contained(() => isApprovalNeeded(tool, input, options)))) return false
      return !(approves({ tool: name, args }) && approved.add(options.toolCallId))
    }
    // The context is parsed here, as it may come from the app and not from the loop.
    const { contextSchema: _, ...kept } = tool
    return {
      ...kept,
      ...(tool.needsApproval !== undefined && { needsApproval }),
      onInputAvailable: (options: object) => contained(() => tool.onInputAvailable?.(options)),
    }
  }

  return { call, forLoop }
}
