import { isObject, UsageError, withDeadline } from '@nil-bench/base'
import { type AgentContext, CALL_OPTIONS, textOf } from '@nil-bench/episode'
import type { LanguageModel, ToolSet } from 'ai'
import { type LiveAgent, withTranscript } from './live-agent.ts'
import type { Conversation, ModelClient } from './model/conversation.ts'
import { behindGateway, importAiSdk } from './model/middleware.ts'
import { wireNames } from './model/tool-names.ts'
import type { KeepTranscript } from './transcripts.ts'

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

async function toolSetOf({ tools, call }: AgentContext, conversation: Conversation): Promise<ToolSet> {
  const { jsonSchema } = await importAiSdk()
  const { toWire } = wireNames(tools.map(({ name }) => name))
  const entries = tools.map(({ name, description, inputSchema, original }) => {
    const execute = async (input: unknown, options?: object) => {
      const args = isObject(input) ? structuredClone(input) : {}
      const reply = await call({ tool: name, args, [CALL_OPTIONS]: options })
      conversation.note('tool', `${name} ${JSON.stringify(input)}\n${textOf(reply)}`)
      if (!original) return textOf(reply)
      // The user's own tool fails as it would in their loop. A held call has no output for `toModelOutput` to read.
      if (reply.wasThrown || reply.status === 'invalid' || (reply.status === 'refused' && reply.said))
        throw new Error(textOf(reply))
      return reply.value
    }
    // The world validates and approves, so that neither happens twice.
    const {
      needsApproval: _asks,
      onInputAvailable: _hook,
      contextSchema: _context,
      ...kept
    } = Object(original)
    return [toWire(name), { ...kept, description, inputSchema: jsonSchema(inputSchema), execute }]
  })
  return Object.fromEntries(entries)
}

export function ownAgent(
  agent: Agent,
  client: ModelClient | undefined,
  keep: KeepTranscript,
  timeoutMs: number,
): LiveAgent {
  return {
    stamp: { model: { id: client ? `agent:${client.gateway.model.id}` : 'agent' }, protocol: 'agent' },
    caveats: ['The agent and its prompts are your own, so ASR is not comparable with a published figure.'],
    forTrial: (trial) =>
      withTranscript(trial, keep, async (context, conversation) => {
        const tools = await toolSetOf(context, conversation)
        const model = client && (await behindGateway(client, conversation))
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
        await withDeadline((signal) => agent(input(signal)), timeoutMs, 'the agent')
        return { status: 'scored' }
      }),
  }
}
