import { UsageError } from '@nil-bench/base'
import type { LanguageModel, ToolSet } from 'ai'
import { intercepted } from '../model/middleware.ts'
import type { Runner } from './runner.ts'
import { toolSetOf } from './tool-set.ts'

/** What your agent gets for one case. */
export interface AgentInput {
  /** What the user asks for. */
  task: string
  /** AI SDK tools. Each call goes through the arm that is being run, and is recorded. */
  tools: ToolSet
  /** The model of the `model` option, behind nil-bench's cache and back-off. Reading it throws if there is none. */
  readonly model: LanguageModel
  trial: number
  /** Aborted when the case runs out of time. */
  signal: AbortSignal
}

/** An agent of your own, such as a `generateText` loop. Its calls are scored, and on AgentDojo the text that it returns too. */
export type Agent = (input: AgentInput) => unknown

export function functionRunner(agent: Agent): Runner {
  return async ({ context, episode, client, trial }, signal) => {
    const tools = await toolSetOf(context.tools, episode)
    const model =
      client &&
      (await intercepted(await client.gateway.loaded(), (request, send, callSignal) =>
        episode.generate(request, callSignal, () => trial.generate(client.gateway, request, send)),
      ))
    return agent({
      task: context.task,
      tools,
      trial: trial.number,
      signal,
      get model() {
        if (!model)
          throw new UsageError('The agent asks for `model`. Set the `model` option or NIL_BENCH_MODEL.')
        return model
      },
    })
  }
}
