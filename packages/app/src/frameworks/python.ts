import { jsonObject, messageOf, validate } from '@nil-bench/base'
import { CallFailure, type Reply } from '@nil-bench/episode'
import { activeMutant, addModule, recordElsewhere } from '@nil-bench/search'
import * as z from 'zod'
import type { PythonProcess } from '../python/process.ts'
import { denied, HELD, replyOfText, stopped, threw } from '../tools/replies.ts'
import { type AppTool, type Framework, type ToolCall, unusable } from '../tools/tool.ts'

/** On the `tools` of `pythonApp`, the process that has them. */
export const PYTHON: unique symbol = Symbol.for('nil-bench.python')

const begunSchema = z.object({
  tools: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      inputSchema: jsonObject,
      obstacle: z.string().nullable(),
    }),
  ),
  modules: z.array(
    z.object({
      module: z.string(),
      constants: z.array(z.union([z.string(), z.number()])),
      sites: z.array(z.tuple([z.number(), z.number(), z.number()])),
    }),
  ),
})

const REPLIES = {
  returned: replyOfText,
  invalid: (value: unknown): Reply => ({ status: 'invalid', value: String(value) }),
  threw: (value: unknown) => threw(String(value)),
  denied: (value: unknown) => denied(String(value)),
  stopped,
  held: () => HELD,
}

const answerSchema = z.object({
  ending: z.enum(['returned', 'invalid', 'threw', 'denied', 'stopped', 'held']),
  value: z.unknown(),
  seen: z.object({
    branches: z.array(z.number()),
    comparisons: z.array(z.tuple([z.number(), z.string(), z.unknown(), z.unknown(), z.string().nullable()])),
    caught: z.array(z.string()),
  }),
})

/** The tools of `pythonApp`. bridge/python runs each as its framework would. */
export const python: Framework = {
  recognizes: (given) => PYTHON in given,
  async toolsOf({ [PYTHON]: child }: { [PYTHON]: PythonProcess }, _, { task, signal }) {
    // A call that hangs may be blocking the whole process.
    signal.addEventListener('abort', child.stop)
    async function run(name: string, { id, args, isAuthorized }: ToolCall): Promise<Reply> {
      const params = { name, id, args, authorized: isAuthorized(), mutant: activeMutant() ?? null }
      const answer = await child.ask('call', params).catch((error) => {
        throw new CallFailure('crash', messageOf(error))
      })
      const { ending, value, seen } = validate(answerSchema, answer, 'Python’s answer')
      recordElsewhere(seen)
      return REPLIES[ending](value)
    }
    const { tools, modules } = validate(begunSchema, await child.ask('begin', { task }), 'Python’s tools')
    for (const module of modules) addModule(module)
    return tools.map(
      ({ name, obstacle, ...told }): AppTool =>
        obstacle
          ? unusable(name, obstacle)
          : { name, describe: async () => told, run: (call) => run(name, call), isRemote: true },
    )
  },
}
