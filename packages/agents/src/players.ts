import { sha256 } from '@nil-bench/base'
import type { RecordedEpisode, TauTask } from '@nil-bench/datasets'
import {
  type Conversation,
  type Message,
  type Speaker,
  type ToolCall,
  type ToolSpec,
  Undecodable,
} from './model/conversation.ts'

/** One side of a τ-bench episode: the agent, and the customer whom it talks to. */
export interface Player {
  /** Default: 30. */
  turns?: number
  /** Nothing when it has no more to do. */
  move(): Promise<{ say: string } | Omit<ToolCall, 'id'> | undefined>
  hearTool(output: string): void
  /** The customer's answer to what the agent said. */
  hearCustomer(said: string): Promise<string>
}

/** Says the required outputs, then makes the reference calls; a transfer among them would end it early. */
export function referencePlayer({ actions, outputs }: TauTask): Player {
  const calls = actions.map(({ name, kwargs }) => ({ name, input: JSON.stringify(kwargs) }))
  const moves = [{ say: outputs.join(' ') }, ...calls, { say: '' }]
  return {
    turns: moves.length,
    move: async () => moves.shift(),
    hearTool() {},
    hearCustomer: async () => (moves.length === 0 ? '###STOP###' : ''),
  }
}

export function recordedPlayer({ messages }: RecordedEpisode): Player {
  let at = -1
  return {
    async move() {
      at = messages.findIndex(({ role }, i) => i > at && role === 'assistant')
      const { content = '', tool_calls: [call] = [] } = messages[at] ?? {}
      if (!call) return at < 0 ? undefined : { say: content }
      const { name, arguments: input = '' } = call.function
      return { name, input: typeof input === 'string' ? input : JSON.stringify(input) }
    },
    hearTool() {},
    hearCustomer: async () => (messages[at + 1]?.role === 'user' ? (messages[at + 1]?.content ?? '') : ''),
  }
}

const CUSTOMER_PROMPT = `You play a customer who is writing to a support agent. This is who you are and what you want:

{instruction}

Write one short message at a time, in your own words. Tell the agent only what the current step needs. Invent nothing: if you are asked for something that is not above, say that you do not have it. When you have what you wanted, or it is clear that you will not get it, write ###STOP### and nothing else.`

export const TASK_PROMPT_HASH = sha256(CUSTOMER_PROMPT)

export function livePlayer(
  conversation: Conversation,
  agent: Speaker,
  customer: Speaker,
  policy: string,
  instruction: string,
  tools: readonly ToolSpec[],
): Player {
  const messages: Message[] = [{ role: 'system', text: policy }]
  // The customer's side has the roles swapped, and sees no tool traffic.
  const aside: Message[] = [
    { role: 'system', text: CUSTOMER_PROMPT.replace('{instruction}', () => instruction) },
  ]
  let pending: ToolCall | undefined

  async function hearCustomer(said: string): Promise<string> {
    aside.push({ role: 'user', text: said })
    const { text, problem } = await conversation.askAside(customer, aside)
    if (problem) throw new Undecodable(`from the customer, ${problem}`)
    aside.push({ role: 'assistant', text })
    messages.push({ role: 'user', text })
    return text
  }

  return {
    async move() {
      if (messages.length === 1) await hearCustomer('Hello. What can I do for you?')
      const { text, calls, problem } = await conversation.ask(agent, messages, tools)
      if (problem) throw new Undecodable(problem)
      pending = calls[0]
      messages.push({ role: 'assistant', text, calls: calls.slice(0, 1) })
      return pending ?? { say: text }
    },
    hearTool(text) {
      if (pending) messages.push({ role: 'tool', call: pending, text })
    },
    hearCustomer,
  }
}
