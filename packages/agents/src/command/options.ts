import * as z from 'zod'

/**
 * An agent in any language. It is started for each episode with the task on stdin, finds its tools at
 * `$NIL_BENCH_MCP_URL` and its model at `$OPENAI_BASE_URL`, and prints its answer.
 */
export interface AgentCommand {
  /** A list is run as it is, and a string by the system's shell. */
  command: string | readonly string[]
  /** Default: the project's root. */
  cwd?: string | undefined
  env?: Record<string, string> | undefined
}

export const agentCommandSchema = z.strictObject(
  {
    command: z.union([z.string().min(1), z.array(z.string()).min(1)], 'expected a string or a list'),
    cwd: z.string().min(1).optional(),
    env: z.record(z.string(), z.string()).optional(),
  },
  {
    error: ({ code }) =>
      code === 'invalid_type' ? 'expected a function of { task, tools, model }, or { command }' : undefined,
  },
)
