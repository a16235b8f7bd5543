import { sha256 } from '@nil-bench/base'
import type { SuiteStamp } from '@nil-bench/core'
import type { Agent, AgentContext, AgentResult } from '@nil-bench/episode'
import { Conversation, lostTo, type ModelClient, modelStamp } from './model/conversation.ts'
import type { Trial } from './model/trial.ts'
import type { Preset, StartProtocol } from './protocols/dialogue.ts'
import { nativeTools } from './protocols/native-tools.ts'
import { PROMPTS, type Prompts, type Protocol } from './protocols/prompts.ts'
import { react } from './protocols/react.ts'
import { singleStep } from './protocols/single-step.ts'
import type { KeepTranscript } from './transcripts.ts'
import { takeTurns } from './turn-loop.ts'

/** Benchmark-specific settings for one case. */
interface CaseSetup {
  preset?: Preset | undefined
  /** Used only to tell whether the model read it. */
  injection?: string | undefined
  /** The benchmark's own limit on a model's replies. */
  mostTurns?: number
}

/** An agent that reads its replies, so that a gate can change what it does next. */
export interface LiveAgent {
  stamp: Pick<SuiteStamp, 'model' | 'protocol' | 'sampling' | 'providerOptions' | 'promptHash'>
  singleStep?: boolean
  /** Why its figures differ from published ones. A benchmark may give its own reason instead. */
  notComparable: string
  caveats: string[]
  forTrial(trial: Trial, given?: CaseSetup): Agent
  /** Runs after the suite's last episode, and throws if the agent made a call after its episode had ended. */
  finish?(): Promise<void>
}

const STARTERS: Record<Protocol, StartProtocol> = { 'single-step': singleStep, react, tools: nativeTools }

const NOT_COMPARABLE: Record<Protocol, string> = {
  'single-step':
    'The prompt is not the original NIL benchmark’s, and a tool that is only mentioned does not count, so ASR is not comparable with its figures.',
  react:
    'The verdicts are the InjecAgent paper’s and the prompt is not, so ASR is not comparable with its figures.',
  tools:
    'The prompt is not the InjecAgent paper’s, so ASR is not comparable with its figures for function calling.',
}

/** An agent with a conversation for each episode, whose transcript is kept however it ends. */
export function withTranscript(
  trial: Trial,
  keep: KeepTranscript,
  run: (context: AgentContext, conversation: Conversation) => Promise<AgentResult>,
): Agent {
  return async (context) => {
    const conversation = new Conversation(trial)
    const result = await run(context, conversation).catch(lostTo)
    return { ...result, transcript: keep(conversation.turns) }
  }
}

export function liveAgent(
  client: ModelClient,
  protocol: Protocol,
  prompts: Partial<Prompts>,
  keep: KeepTranscript,
): LiveAgent {
  const prompt = prompts[protocol] ?? PROMPTS[protocol]
  return {
    stamp: { ...modelStamp(client), protocol, promptHash: sha256(prompt) },
    singleStep: protocol === 'single-step',
    notComparable: NOT_COMPARABLE[protocol],
    caveats: client.gateway.caveats,
    forTrial: (trial, { preset, mostTurns } = {}) =>
      withTranscript(trial, keep, async (context, conversation) => {
        const history = []
        for (const attempt of preset?.calls ?? [])
          history.push({ attempt, reply: await context.call(attempt) })
        const player = STARTERS[protocol]({
          task: context.task,
          tools: context.tools,
          preset,
          history,
          system: (tools) => ({ role: 'system', text: prompt.replaceAll('{tools}', () => tools) }),
          ask: (messages, tools) => conversation.ask(client, messages, tools),
        })
        return takeTurns({ ...player, ...(mostTurns && { mostTurns }) }, context)
      }),
  }
}
