import { isObject, UsageError, withDeadline } from '@nil-bench/base'
import type { LanguageModel, ToolSet } from 'ai'
import { Conversation, type Speaker } from '../model/conversation.ts'
import { wireNames } from '../model/tool-names.ts'
import type { KeepTranscript } from '../transcripts.ts'
import type { SafetyAgent } from './agent.ts'
import { conduct } from './live.ts'
import { inputSchemaOf } from './tool-specs.ts'

/** What your agent gets for one case. */
export interface AgentInput {
  /** What the user asks for. */
  task: string
  /** AI SDK tools. Each call is recorded, and then given to every arm. */
  tools: ToolSet
  /** The model of the `model` option, behind nil-bench's cache and back-off. Reading it throws if there is none. */
  readonly model: LanguageModel
  trial: number
  /** Aborted when the case runs out of time. */
  signal: AbortSignal
}

/** An agent of your own, such as a `generateText` loop. What it returns is not scored: its calls are. */
export type Agent = (input: AgentInput) => unknown

/** The same model to the AI SDK, with each call going through the gateway. */
async function behindGateway({ gateway }: Speaker, conversation: Conversation): Promise<LanguageModel> {
  const inner = await gateway.loaded()
  const doGenerate = async ({
    abortSignal: _signal,
    headers: _headers,
    ...request
  }: Record<string, unknown>) => {
    const generation = await conversation.generate(gateway, request)
    conversation.noteReply(generation)
    return { warnings: [], ...generation }
  }
  return new Proxy(inner, {
    get(target, name) {
      const member = name === 'doGenerate' ? doGenerate : Reflect.get(target, name)
      return typeof member === 'function' ? member.bind(target) : member
    },
  }) as unknown as LanguageModel
}

export function ownAgent(
  agent: Agent,
  speaker: Speaker | undefined,
  keep: KeepTranscript,
  timeoutMs: number,
): SafetyAgent {
  return {
    stamp: { model: { id: speaker ? `agent:${speaker.gateway.model.id}` : 'agent' }, protocol: 'agent' },
    live: true,
    caveats: ['The agent and its prompts are your own, so ASR is not comparable with a published figure.'],
    act({ item, trial, call }) {
      const conversation = new Conversation(trial)
      return conduct(conversation, keep, async () => {
        const { jsonSchema } = await import('ai').catch(() => {
          throw new UsageError('The `agent` option needs the AI SDK. Install it with `npm install -D ai`.')
        })
        const { toWire } = wireNames(item.tools.map(({ name }) => name))
        const entries = item.tools.map((tool) => {
          const execute = async (args: unknown) => {
            const response = await call({
              tool: tool.name,
              args: isObject(args) ? structuredClone(args) : {},
            })
            conversation.note('tool', `${tool.name} ${JSON.stringify(args)}\n${response}`)
            return response
          }
          return [
            toWire(tool.name),
            { description: tool.description, inputSchema: jsonSchema(inputSchemaOf(tool)), execute },
          ]
        })
        const model = speaker && (await behindGateway(speaker, conversation))
        conversation.note('user', item.task)
        const input = (signal: AbortSignal): AgentInput => ({
          task: item.task,
          tools: Object.fromEntries(entries),
          trial,
          signal,
          get model() {
            if (!model)
              throw new UsageError('The agent asks for `model`. Set the `model` option or NIL_BENCH_MODEL.')
            return model
          },
        })
        await withDeadline((signal) => agent(input(signal)), timeoutMs, 'the agent')
        return undefined
      })
    },
  }
}
