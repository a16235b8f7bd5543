import type { CallToolResult, Tool } from '@modelcontextprotocol/server'
import { isObject } from '@nil-bench/base'
import { type Attempt, type Reply, type ToolSpec, textOf } from '@nil-bench/episode'
import { argumentsOf } from '../model/messages.ts'
import { wireNames } from '../model/tool-names.ts'
import { serverSdk } from './episode-server.ts'

const textResult = (text: string, isError: boolean): CallToolResult => ({
  content: [{ type: 'text', text }],
  isError,
})

function listed({ description, inputSchema, hints }: ToolSpec, name: string): Tool {
  const annotations = hints && {
    readOnlyHint: hints.readOnly,
    idempotentHint: hints.idempotent,
    destructiveHint: hints.destructive,
  }
  return {
    name,
    description,
    inputSchema: { ...inputSchema, type: 'object' },
    ...(annotations && { annotations }),
  }
}

function resultOf(reply: Reply, tool: ToolSpec | undefined): CallToolResult {
  const { value, status } = reply
  // Pass on an MCP server's result unchanged.
  return tool?.hints && isObject(value) && Array.isArray(value.content)
    ? (value as CallToolResult)
    : textResult(textOf(reply), status !== 'ran')
}

/** Serves a world's tools over streamable HTTP. Even a call with a bad name or arguments is passed on as an attempt. */
export async function mcpTools(tools: readonly ToolSpec[], call: (attempt: Attempt) => Promise<Reply>) {
  const { createMcpHandler, Server } = await serverSdk()
  // An agent passes these names on to its model.
  const { toWire, fromWire } = wireNames(tools.map(({ name }) => name))
  let wasUsed = false
  const handler = createMcpHandler(() => {
    const server = new Server({ name: 'nil-bench', version: '1' }, { capabilities: { tools: {} } })
    server.setRequestHandler('tools/list', () => {
      wasUsed = true
      return { tools: tools.map((tool) => listed(tool, toWire(tool.name))) }
    })
    server.setRequestHandler('tools/call', async ({ params }) => {
      wasUsed = true
      const [tool, args] = [fromWire(params.name), argumentsOf(JSON.stringify(params.arguments ?? {}))]
      if (!args) return textResult('The arguments nest too deeply.', true)
      const spec = tools.find(({ name }) => name === tool)
      return resultOf(await call({ tool, args }), spec)
    })
    return server
  })
  return { route: (request: Request) => handler.fetch(request), close: handler.close, wasUsed: () => wasUsed }
}
