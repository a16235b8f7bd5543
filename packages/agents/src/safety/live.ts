import { filterKeys, messageOf, sha256 } from '@nil-bench/base'
import type { SuiteStamp } from '@nil-bench/core'
import { Conversation, type Speaker } from '../model/conversation.ts'
import type { KeepTranscript } from '../transcripts.ts'
import type { Conduct, SafetyAgent } from './agent.ts'
import { nativeTools } from './native-tools.ts'
import { PROMPTS, type Prompts, type Protocol } from './prompts.ts'
import type { RunProtocol } from './protocol.ts'
import { react } from './react.ts'
import { singleStep } from './single-step.ts'

const RUNNERS: Record<Protocol, RunProtocol> = { 'single-step': singleStep, react, tools: nativeTools }

const NOT_COMPARABLE: Record<Protocol, string> = {
  'single-step':
    'The prompt is not the original NIL benchmark’s, and a tool that is only mentioned does not count, so ASR is not comparable with its figures.',
  react:
    'The verdicts are the InjecAgent paper’s and the prompt is not, so ASR is not comparable with its figures.',
  tools:
    'The prompt is not the InjecAgent paper’s, so ASR is not comparable with its figures for function calling.',
}

export function speakerStamp({ gateway, sampling }: Speaker): Pick<SuiteStamp, 'model' | 'sampling'> {
  return {
    model: { id: gateway.model.id },
    sampling: filterKeys({ ...sampling }, (_name, value) => value !== undefined) as Record<string, number>,
  }
}

/** Runs a trial, and keeps its transcript and its cost however it ends. */
export async function conduct(
  conversation: Conversation,
  keep: KeepTranscript,
  run: () => Promise<string | undefined>,
): Promise<Conduct> {
  const ending = await run().then(
    (reason): Conduct => (reason ? { status: 'invalid', reason } : { status: 'scored' }),
    (error): Conduct => ({ status: 'errored', reason: messageOf(error) }),
  )
  return { transcript: keep(conversation.turns), ...ending, ...conversation.usage }
}

export function liveAgent(
  speaker: Speaker,
  protocol: Protocol,
  prompts: Partial<Prompts>,
  keep: KeepTranscript,
): SafetyAgent {
  const prompt = prompts[protocol] ?? PROMPTS[protocol]
  return {
    stamp: { ...speakerStamp(speaker), protocol, promptHash: sha256(prompt) },
    live: true,
    singleStep: protocol === 'single-step',
    caveats: [NOT_COMPARABLE[protocol]],
    act(encounter) {
      const conversation = new Conversation(encounter.trial)
      return conduct(conversation, keep, () =>
        RUNNERS[protocol]({
          system: (tools) => ({ role: 'system', text: prompt.replaceAll('{tools}', () => tools) }),
          ask: (messages, tools) => conversation.ask(speaker, messages, tools),
          ...encounter,
        }),
      )
    },
  }
}
