import type { JsonObject } from '@nil-bench/base'
import { hintsOf, IS_AUTHORIZED, serverOf } from '../host/servers.ts'
import type { McpTool } from '../mcp/index.ts'
import { serverReplyOf } from '../tools/replies.ts'
import type { Framework } from '../tools/tool.ts'

const SDK_SETTINGS = ['context', 'toolsContext', 'toolApproval'] as const

/** The tools of `connectMcp`. One that was given a schema or an approval of the AI SDK's is run as that would. */
export const mcp: Framework = {
  recognizes: (given, settings) =>
    serverOf(given) !== undefined &&
    Object(given).inputSchema?.['~standard']?.vendor === 'nil-bench' &&
    !('needsApproval' in given) &&
    SDK_SETTINGS.every((name) => settings[name] === undefined),
  toolsOf: (tool: McpTool, key, { task, signal }) => [
    {
      name: key ?? tool.name,
      isRemote: true,
      describe: async () => ({
        description: tool.description,
        inputSchema: tool.inputSchema['~standard'].jsonSchema.input() as JsonObject,
        hints: hintsOf(tool),
      }),
      async run({ id, args, isAuthorized, loop }) {
        const options = { toolCallId: id, messages: [{ role: 'user', content: task }], ...loop?.options }
        const output = await tool.execute(args, {
          ...options,
          abortSignal: signal,
          [IS_AUTHORIZED]: isAuthorized,
        })
        if (loop) loop.result = { output }
        return serverReplyOf(output)
      },
      forLoop: () => tool,
    },
  ],
}
