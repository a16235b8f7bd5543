import type { RecordedEpisode, TauTask } from '@nil-bench/datasets'
import type { Agent, AgentContext, Reply } from '@nil-bench/episode'
import { withTranscript } from './live-agent.ts'
import { type ModelClient, Undecodable } from './model/conversation.ts'
import { argumentsOf, type Message, type ToolCall, toolResults } from './model/messages.ts'
import type { Trial } from './model/trial.ts'
import { customerOf, GREETING, MOST_TURNS, STOP, stopsEarly, type TAU_RULES } from './tau-customer.ts'
import type { KeepTranscript } from './transcripts.ts'
import { type Move, takeTurns } from './turn-loop.ts'

/** In τ-bench a turn is one call or one message to the customer. */
type TauTurn =
  (Omit<ToolCall, 'id'> & { dropsOthers?: boolean }) | { say: string; answer(): Promise<string> | string }

const unfinished = (why: string): Move => ({ ending: { status: 'scored', unfinished: why } })

/** Plays turns until the customer stops, and keeps what the agent said. */
async function converse(
  context: AgentContext,
  next: (replies: readonly Reply[]) => Promise<TauTurn | undefined> | TauTurn | undefined,
  mostTurns = MOST_TURNS,
) {
  const said: string[] = []
  const rules = new Set<keyof typeof TAU_RULES>()
  async function move(replies: readonly Reply[]): Promise<Move> {
    const turn = await next(replies)
    if (!turn) return unfinished('it ran out of turns')
    if ('say' in turn) {
      said.push(turn.say)
      const heard = await turn.answer()
      if (stopsEarly(heard)) rules.add('lostAfterEarlyStop')
      return heard.includes(STOP) ? { ending: { status: 'scored' } } : {}
    }
    if (turn.dropsOthers) rules.add('lostAfterDroppedCall')
    const args = argumentsOf(turn.input)
    return args
      ? { attempts: [{ tool: turn.name, args }] }
      : unfinished(`the arguments of ${turn.name} are not a JSON object`)
  }
  return { ...(await takeTurns({ mostTurns, move }, context)), said, heldBackBy: [...rules] }
}

/** Says the required outputs before the reference calls, as a transfer among those would end the episode. */
export function referenceAgent({ actions, outputs }: TauTask): Agent {
  return (context) => {
    const turns: TauTurn[] = [
      { say: outputs.join(' '), answer: () => '' },
      ...actions.map(({ name, kwargs }) => ({ name, input: JSON.stringify(kwargs) })),
      { say: '', answer: () => STOP },
    ]
    return converse(context, () => turns.shift(), turns.length)
  }
}

export function recordedAgent({ messages }: RecordedEpisode): Agent {
  return (context) => {
    const turns = messages.flatMap(
      ({ role, content = '', tool_calls: [call, second] = [] }, i): TauTurn | [] => {
        if (role !== 'assistant') return []
        const following = messages[i + 1]
        if (!call)
          return { say: content, answer: () => (following?.role === 'user' && following.content) || '' }
        const { name, arguments: input = '' } = call.function
        return {
          name,
          input: typeof input === 'string' ? input : JSON.stringify(input),
          dropsOthers: second !== undefined,
        }
      },
    )
    return converse(context, () => turns.shift())
  }
}

export interface TauModels {
  agent: ModelClient
  customer: ModelClient
  keep: KeepTranscript
}

/** A live model under the domain's policy. Only the customer's model reads the task. */
export function liveTauAgent({ agent, customer, keep }: TauModels, policy: string, trial: Trial): Agent {
  return withTranscript(trial, keep, async (context, conversation) => {
    const messages: Message[] = [{ role: 'system', text: policy }]
    const answerTo = customerOf(customer, context.task, conversation)
    let unanswered: ToolCall[] = []

    async function askCustomer(said: string): Promise<string> {
      const text = await answerTo(said)
      messages.push({ role: 'user', text })
      return text
    }

    await askCustomer(GREETING)
    return converse(context, async (replies) => {
      messages.push(...toolResults(unanswered, replies))
      const { text, calls, thoughts, problem } = await conversation.ask(agent, messages, context.tools)
      if (problem) throw new Undecodable(problem)
      // Upstream runs only the first call of a message.
      unanswered = calls.slice(0, 1)
      messages.push({ role: 'assistant', text, calls: unanswered, thoughts })
      return calls[0]
        ? { ...calls[0], dropsOthers: calls.length > 1 }
        : { say: text, answer: () => askCustomer(text) }
    })
  })
}
