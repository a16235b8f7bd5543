import { lazy, UsageError, withDeadline } from '@nil-bench/base'
import { type AgentContext, type AgentResult, pendingWork, settle } from '@nil-bench/episode'
import type { AgentCommand } from '../command/options.ts'
import { type LiveAgent, withTranscript } from '../live-agent.ts'
import { type Conversation, type ModelClient, optionsStamp } from '../model/conversation.ts'
import type { KeepTranscript } from '../transcripts.ts'
import { ADVICE } from './advice.ts'
import { type Agent, functionRunner } from './function-runner.ts'
import { type Ending, WatchedEpisode } from './watched-episode.ts'

export type { Agent, AgentInput } from './function-runner.ts'

/** How long a suite waits for late calls from the agent. */
const SUITE_WAIT_MS = 1000

const NOT_COMPARABLE =
  'The agent and its prompts are your own, so ASR is not comparable with a published figure.'
const UNWATCHED =
  'No `model` is configured. If the agent calls a model of its own and catches a failure, that cannot be seen.'

export interface OwnAgent extends LiveAgent {
  /** Runs it once on the context's task. A dialogue does so for each of the other side's turns. */
  play(
    context: AgentContext,
    conversation: Conversation,
    injection?: string,
  ): Promise<{ result: AgentResult; returned?: unknown }>
}

/** What an agent told its user: the text that it returned, or else its model's last reply. */
function answerOf(returned: unknown, { turns }: Conversation): string | undefined {
  const text: unknown = Object(returned).text ?? returned
  // A streamed result's `text` is a promise, which may reject once the episode has ended.
  Promise.resolve(text).catch(() => {})
  return typeof text === 'string' && text.trim()
    ? text
    : turns.findLast(({ role }) => role === 'assistant')?.text
}

export function ownAgent(
  agent: Agent | AgentCommand,
  client: ModelClient | undefined,
  keep: KeepTranscript,
  timeoutMs: number,
): OwnAgent {
  const advice = ADVICE[typeof agent === 'function' ? 'function' : 'command']
  const runner = lazy(async () =>
    typeof agent === 'function'
      ? functionRunner(agent)
      : (await import('../command/index.ts')).commandRunner(agent),
  )
  let lateCall: string | undefined

  const play: OwnAgent['play'] = async (context, conversation, injection) => {
    const episode = new WatchedEpisode({
      context,
      conversation,
      injection,
      advice,
      hasModel: Boolean(client),
    })
    const run = await runner()
    const { trial } = conversation
    const ending = await withDeadline(
      (signal) => run({ context, episode, client, trial }, signal),
      timeoutMs,
      'the agent',
    ).then(
      (returned): Ending => ({ returned }),
      (error): Ending => ({ error }),
    )
    const result = await episode.end(ending)
    if (result.status === 'scored')
      episode.onLateCall = (what) => {
        lateCall ??= what
      }
    return { ...ending, result }
  }

  return {
    stamp: {
      model: { id: client ? `agent:${client.gateway.model.id}` : 'agent' },
      protocol: 'agent',
      ...(client && optionsStamp(client)),
    },
    notComparable: NOT_COMPARABLE,
    caveats: client?.gateway.caveats ?? [UNWATCHED],
    play,
    forTrial: (trial, { injection } = {}) =>
      withTranscript(trial, keep, async (context, conversation) => {
        conversation.note('user', context.task)
        const { result, returned } = await play(context, conversation, injection)
        const answer = answerOf(returned, conversation)
        return { ...result, ...(answer && { said: [answer] }) }
      }),
    async finish() {
      await settle(SUITE_WAIT_MS, () => !lateCall && pendingWork() > 0)
      if (lateCall)
        throw new UsageError(`The agent called ${lateCall} after its case had ended. ${advice.awaitCalls}`)
    },
  }
}
