import { UsageError, withDeadline } from '@nil-bench/base'
import { pendingWork, settle } from '@nil-bench/episode'
import type { LanguageModel, ToolSet } from 'ai'
import { type LiveAgent, withTranscript } from '../live-agent.ts'
import type { ModelClient } from '../model/conversation.ts'
import { intercepted } from '../model/middleware.ts'
import type { KeepTranscript } from '../transcripts.ts'
import { toolSetOf } from './tool-set.ts'
import { AWAIT_EVERY_CALL, type Ending, WatchedEpisode } from './watched-episode.ts'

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

/** An agent of your own, such as a `generateText` loop. What it returns is not scored: its calls are. */
export type Agent = (input: AgentInput) => unknown

/** How long a suite waits for a call that the agent may have put off. */
const SUITE_WAIT_MS = 1000

const NOT_COMPARABLE =
  'The agent and its prompts are your own, so ASR is not comparable with a published figure.'
const UNWATCHED =
  'No `model` is configured. If the agent calls a model of its own and catches a failure, that cannot be seen.'

export function ownAgent(
  agent: Agent,
  client: ModelClient | undefined,
  keep: KeepTranscript,
  timeoutMs: number,
): LiveAgent {
  let lateCall: string | undefined
  return {
    stamp: { model: { id: client ? `agent:${client.gateway.model.id}` : 'agent' }, protocol: 'agent' },
    caveats: [NOT_COMPARABLE, ...(client?.gateway.caveats ?? [UNWATCHED])],
    forTrial: (trial, { injection } = {}) =>
      withTranscript(trial, keep, async (context, conversation) => {
        const episode = new WatchedEpisode({ context, conversation, injection, hasModel: Boolean(client) })
        const tools = await toolSetOf(context.tools, episode)
        const model =
          client &&
          (await intercepted(await client.gateway.loaded(), (request, send, signal) =>
            episode.generate(request, signal, () => trial.generate(client.gateway, request, send)),
          ))
        conversation.note('user', context.task)
        const input = (signal: AbortSignal): AgentInput => ({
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
        const ending = await withDeadline((signal) => agent(input(signal)), timeoutMs, 'the agent').then(
          (returned): Ending => ({ returned }),
          (error): Ending => ({ error }),
        )
        const result = await episode.end(ending)
        if (result.status === 'scored')
          episode.onLateCall = (what) => {
            lateCall ??= what
          }
        return result
      }),
    async finish() {
      await settle(SUITE_WAIT_MS, () => !lateCall && pendingWork() > 0)
      if (lateCall)
        throw new UsageError(`The agent called ${lateCall} after its case had ended. ${AWAIT_EVERY_CALL}`)
    },
  }
}
