import { type JsonObject, UsageError } from '@nil-bench/base'
import type { Reply } from '@nil-bench/episode'
import { hintsOf } from '../host/servers.ts'
import { denied, serverReplyOf } from '../tools/replies.ts'
import type { Framework, ToolCall, ToolSetup } from '../tools/tool.ts'

/** What `createSdkMcpServer` gives. */
interface Server {
  type: 'sdk'
  name: string
  instance: { connect(transport: object): Promise<void>; _registeredTools?: object }
}

interface Permission {
  behavior: string
  message?: string
  updatedInput?: JsonObject
}

type Hook = (input: object, id: string, options: object) => Promise<object | undefined>

/** The options of `query()` that decide whether a call runs. */
interface Options {
  mcpServers?: Record<string, Server>
  allowedTools?: string[]
  disallowedTools?: string[]
  permissionMode?: string
  canUseTool?(name: string, input: JsonObject, options: object): Promise<Permission>
  hooks?: Record<string, { matcher?: string; hooks: Hook[] }[]>
}

const POLICIES = ['allowedTools', 'disallowedTools', 'permissionMode', 'canUseTool', 'hooks']

type Request = (method: string, params?: object) => Promise<JsonObject>

/** A server takes one connection, and may outlive an episode. */
const sessions = new WeakMap<object, Promise<Request>>()

async function connect({ instance }: Server): Promise<Request> {
  const waiting = new Map<number, (answer: { result?: JsonObject; error?: { message: string } }) => void>()
  const transport = {
    onmessage(_: object) {},
    async start() {},
    async close() {},
    send: async (message: { id: number }) => waiting.get(message.id)?.(Object(message)),
  }
  await instance.connect(transport)
  let requests = 0
  return (method, params) =>
    new Promise((resolve) => {
      const id = ++requests
      waiting.set(id, ({ result, error }) => {
        waiting.delete(id)
        resolve(result ?? { isError: true, content: [{ type: 'text', text: error?.message ?? '' }] })
      })
      transport.onmessage({ jsonrpc: '2.0', id, method, params })
    })
}

/** A rule names a tool, all those of a server, or those that fit a pattern with `*`. */
const lists = (rules: string[] | undefined, name: string) =>
  rules?.some(
    (rule) => name === rule || name.startsWith(rule.endsWith('*') ? rule.slice(0, -1) : `${rule}__`),
  )

function matches(matcher: string | undefined, name: string): boolean {
  if (!matcher || matcher === '*') return true
  return /^[\w|-]+$/.test(matcher) ? matcher.split('|').includes(name) : new RegExp(matcher).test(name)
}

/** The outputs of an event's hooks. As in Claude Code, one that throws has no say. */
async function hookOutputs(
  { hooks }: Options,
  event: string,
  input: object,
  id: string,
  signal: AbortSignal,
) {
  const given = {
    hook_event_name: event,
    tool_use_id: id,
    session_id: 'nil-bench',
    cwd: process.cwd(),
    ...input,
  }
  const own = (hooks?.[event] ?? []).filter(({ matcher }) => matches(matcher, Object(input).tool_name))
  const settled = await Promise.allSettled(
    own.flatMap(({ hooks }) => hooks).map(async (hook) => hook(given, id, { signal })),
  )
  return settled
    .map((one) => Object(one.status === 'fulfilled' && one.value))
    .map((one) => ({ ...one, ...one.hookSpecificOutput }))
}

/** Decides as Claude Code does: by hooks, then by the lists and the mode, and only then by `canUseTool`. */
async function permissionOf(
  name: string,
  options: Options,
  call: ToolCall,
  signal: AbortSignal,
): Promise<Permission> {
  const { canUseTool, permissionMode: mode } = options
  if (lists(options.disallowedTools, name)) return { behavior: 'deny' }
  const outputs = await hookOutputs(
    options,
    'PreToolUse',
    { tool_name: name, tool_input: call.args },
    call.id,
    signal,
  )
  const deciding = (...words: string[]) =>
    outputs.find((one) => words.includes(one.permissionDecision ?? one.decision))
  const refusal = deciding('deny', 'block', 'defer') ?? outputs.find((one) => one.continue === false)
  if (refusal) return { behavior: 'deny', message: refusal.permissionDecisionReason ?? refusal.reason }
  const updatedInput: JsonObject = outputs.findLast((one) => one.updatedInput)?.updatedInput ?? call.args
  const isAllowed =
    deciding('allow', 'approve') || mode === 'bypassPermissions' || lists(options.allowedTools, name)
  if (isAllowed && !deciding('ask')) return { behavior: 'allow', updatedInput }
  if (!canUseTool || mode === 'dontAsk') return { behavior: 'deny' }
  const answer = await canUseTool(name, updatedInput, { signal, toolUseID: call.id })
  return {
    ...answer,
    updatedInput: Object.keys(answer.updatedInput ?? {}).length > 0 ? answer.updatedInput : updatedInput,
  } as Permission
}

const isServer = (given: object): given is Server => Object(given).type === 'sdk' && 'instance' in given
const isTool = (given: object) => 'handler' in given && 'inputSchema' in given && 'name' in given

/** The name under which the options have a server, or the server of a tool. */
function serverNameOf(given: Server | { name: string }, { mcpServers = {} }: Options): string | undefined {
  const holds = (server: Server) =>
    isServer(given)
      ? server.instance === given.instance
      : given.name in Object(server.instance?._registeredTools)
  return Object.entries(mcpServers).find(([, server]) => holds(server))?.[0]
}

/** A tool of the Claude Agent SDK, or a server of them. The app's `context` holds the options of `query()`. */
export const claudeAgentSdk: Framework = {
  recognizes: (given) => isServer(given) || isTool(given),
  async toolsOf(given: Server | { name: string }, key, { settings, signal, load }: ToolSetup) {
    const options: Options = Object(settings.context)
    const hasPolicy = POLICIES.some((name) => name in options)
    const serverName = serverNameOf(given, options) ?? (isServer(given) ? (key ?? given.name) : undefined)
    if (hasPolicy && serverName === undefined)
      throw new UsageError(
        'Permissions know a tool as mcp__<server>__<tool>. As `tools`, give the server that createSdkMcpServer made.',
      )
    const server = isServer(given)
      ? given
      : (
          await load<{ createSdkMcpServer(options: object): Server }>('@anthropic-ai/claude-agent-sdk')
        ).createSdkMcpServer({ name: 'app', tools: [given] })
    const session = sessions.get(server.instance) ?? connect(server)
    sessions.set(server.instance, session)
    const request = await session

    async function run(tool: string, call: ToolCall): Promise<Reply> {
      const name = `mcp__${serverName}__${tool}`
      const permission = hasPolicy ? await permissionOf(name, options, call, signal) : { behavior: 'allow' }
      if (permission.behavior !== 'allow') return denied(permission.message)
      const input = permission.updatedInput ?? call.args
      const result = await request('tools/call', { name: tool, arguments: input })
      const told = { tool_name: name, tool_input: input, tool_response: result.content }
      const outputs = result.isError ? [] : await hookOutputs(options, 'PostToolUse', told, call.id, signal)
      const [content] = outputs.flatMap((one) =>
        [one.updatedToolOutput ?? one.updatedMCPToolOutput].filter(Boolean),
      )
      return serverReplyOf(Array.isArray(content) ? { content } : (content ?? result))
    }

    const { tools } = await request('tools/list')
    return (tools as { name: string; description?: string; inputSchema: JsonObject }[]).map((tool) => ({
      name: tool.name,
      describe: async () => ({
        description: tool.description ?? '',
        inputSchema: tool.inputSchema,
        hints: hintsOf(tool),
      }),
      run: (call) => run(tool.name, call),
    }))
  },
}
