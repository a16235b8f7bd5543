import { LIMITS, UsageError } from '@nil-bench/base'
import { Child } from '@nil-bench/base/child'
import type { Runner } from '../own-agent/runner.ts'
import { chatEndpoint } from './chat-endpoint.ts'
import { serveEpisode } from './episode-server.ts'
import { mcpTools } from './mcp-tools.ts'
import type { AgentCommand } from './options.ts'

/** Python's and Go's HTTP clients would send a loopback request to a proxy too. */
function withoutProxy(): NodeJS.ProcessEnv {
  const hosts = [process.env.no_proxy || process.env.NO_PROXY, '127.0.0.1'].filter(Boolean).join(',')
  return { no_proxy: hosts, NO_PROXY: hosts }
}

/** Runs a program to its end, and gives what it printed. */
async function printedBy(child: Child, task: string, signal: AbortSignal): Promise<string> {
  let printed = ''
  child.process.stdout.on('data', (text) => {
    printed = (printed + text).slice(-LIMITS.modelAnswerBytes)
  })
  child.process.stdin.end(task)
  signal.addEventListener('abort', () => void child.stop())
  const how = await child.ended
  if (child.process.exitCode !== 0)
    throw new UsageError(
      child.explain(`The agent command ${how}`, 'It must exit with code 0 when it is done.'),
    )
  return printed.trim()
}

/** Runs a program with the episode's tools at an MCP URL, and the model at an OpenAI-compatible one. */
export function commandRunner({ command, cwd = '.', env }: AgentCommand): Runner {
  return async ({ context, episode, client, trial }, signal) => {
    let misuse: unknown
    const tools = await mcpTools(context.tools, (attempt) => episode.call(attempt))
    const model = client && {
      id: client.gateway.model.id,
      generate: (request: Parameters<typeof episode.generate>[0]) =>
        episode.generate(request, undefined, () => trial.generate(client.gateway, request)),
    }
    const server = await serveEpisode({
      mcp: tools.route,
      v1: chatEndpoint(model, (error) => {
        misuse ??= error
      }),
    })
    try {
      const child = new Child(command, {
        cwd,
        env: {
          ...process.env,
          ...withoutProxy(),
          ...env,
          NIL_BENCH_MCP_URL: `${server.url}/mcp`,
          NIL_BENCH_TRIAL: String(trial.number),
          NIL_BENCH_MODEL: model?.id,
          OPENAI_BASE_URL: `${server.url}/v1`,
          OPENAI_API_KEY: 'none',
        },
      })
      // Fail on an unsupported model request even if the program ignored the error: the run was not representative.
      const printed = await printedBy(child, context.task, signal).finally(() => {
        if (misuse) throw misuse
      })
      if (tools.wasUsed()) return printed
      throw new UsageError(
        child.explain(
          'The agent command never asked for its tools',
          'It must connect to $NIL_BENCH_MCP_URL.',
        ),
      )
    } finally {
      await tools.close()
      await server.close()
    }
  }
}
