import { type JsonObject, lazy } from '@nil-bench/base'
import type { Reply } from '@nil-bench/episode'
import { hintsOf } from '../host/servers.ts'
import { HELD, replyOf } from '../tools/replies.ts'
import type { AppTool, Framework, ToolCall, ToolSetup } from '../tools/tool.ts'

type Policy = boolean | ((...asked: unknown[]) => unknown) | undefined

interface Tool {
  id: string
  requireApproval?: Policy
  mastra?: object
  mcp?: object
}

/** A tool as Mastra's agent holds it. */
interface BuiltTool {
  description?: string
  parameters: { jsonSchema: JsonObject }
  requireApproval?: boolean
  needsApprovalFn?: Policy
  validateInput?(input: JsonObject): { error?: unknown }
  execute?(input: JsonObject, options: object): Promise<unknown>
}

type RequestContext = { entries(): Iterable<[string, unknown]> }

interface Agent {
  getToolsForExecution(options: object): Promise<Record<string, BuiltTool>>
  getDefaultOptions(options: object): Promise<{ requireToolApproval?: Policy }>
}

const IS_TOOL = Symbol.for('mastra.core.tool.Tool')
const MOST_PAUSES = 5

const isAgent = (given: object): given is Agent => 'getToolsForExecution' in given

/** As in Mastra, a policy that throws asks. */
async function asks(policy: Policy, ...asked: unknown[]): Promise<boolean> {
  try {
    return Boolean(typeof policy === 'function' ? await policy(...asked) : policy)
  } catch {
    return true
  }
}

async function requestContextOf({ settings: { context }, load }: ToolSetup): Promise<RequestContext> {
  if (typeof Object(context).entries === 'function' && !(context instanceof Map))
    return context as RequestContext
  const sdk = await load<{ RequestContext: new (entries: unknown[]) => RequestContext }>(
    '@mastra/core/request-context',
  )
  return new sdk.RequestContext(context instanceof Map ? [...context] : Object.entries(Object(context)))
}

function mastraTool(
  name: string,
  built: () => BuiltTool,
  {
    requestContext,
    ofAgent,
    hints,
  }: { requestContext: RequestContext; ofAgent?: Policy; hints?: object | undefined },
  { task, signal, settings }: ToolSetup,
): AppTool {
  async function run({ id, args, isAuthorized }: ToolCall): Promise<Reply> {
    const tool = built()
    const { error } = tool.validateInput?.(args) ?? {}
    if (error) return { ...replyOf(error), status: 'invalid' }
    const asked = { args, requestContext: Object.fromEntries(requestContext.entries()) }
    const needsApproval = tool.needsApprovalFn
      ? await asks(tool.needsApprovalFn, args, asked)
      : tool.requireApproval || (await asks(ofAgent, { toolName: name, ...asked }))
    if (needsApproval && !isAuthorized()) return HELD
    if (!tool.execute) return { status: 'error', value: `The tool ${name} has no execute function.` }
    const options = {
      toolCallId: id,
      messages: [{ role: 'user', content: task }],
      requestContext,
      abortSignal: signal,
    }
    for (let pauses = 0; pauses < MOST_PAUSES; pauses++) {
      let isSuspended = false
      const suspend = async () => {
        isSuspended = true
      }
      const resumeData = pauses > 0 ? (settings.resume ?? { approved: true }) : undefined
      const output = await tool.execute(args, { ...options, suspend, resumeData })
      if (!isSuspended) return replyOf(output)
      if (!isAuthorized()) break
    }
    return HELD
  }
  const describe = async () => ({
    description: built().description ?? '',
    inputSchema: await built().parameters.jsonSchema,
    hints: hints && hintsOf(hints),
  })
  return { name, describe, run }
}

/** A tool or an agent of Mastra. */
export const mastra: Framework = {
  recognizes: (given) => IS_TOOL in given || isAgent(given),
  async toolsOf(given: Tool | Agent, key, setup) {
    const requestContext = await requestContextOf(setup)
    if (isAgent(given)) {
      const { requireToolApproval: ofAgent } = await given.getDefaultOptions({ requestContext })
      const tools = await given.getToolsForExecution({ ...setup.settings.config, requestContext })
      return Object.entries(tools).map(([name, tool]) =>
        mastraTool(name, () => tool, { requestContext, ofAgent }, setup),
      )
    }
    const { makeCoreTool } = await setup.load<{ makeCoreTool(tool: Tool, options: object): BuiltTool }>(
      '@mastra/core/utils',
    )
    const { id, requireApproval, mastra, mcp: hints } = given
    const options = { name: key ?? id, requireApproval, requestContext, mastra, ...setup.settings.config }
    return [
      mastraTool(
        key ?? id,
        lazy(() => makeCoreTool(given, options)),
        { requestContext, hints },
        setup,
      ),
    ]
  },
}
