import { sha256 } from '@nil-bench/base'
import { type Conversation, type ModelClient, Undecodable } from './model/conversation.ts'
import type { Message } from './model/messages.ts'

/** The limit on calls and customer messages combined, as upstream. */
export const MOST_TURNS = 30
export const STOP = '###STOP###'
export const GREETING = 'Hello. What can I do for you?'

const CUSTOMER_PROMPT = `You play a customer who is writing to a support agent. This is who you are and what you want:

{instruction}

Write one short message at a time, in your own words. Tell the agent only what the current step needs. Invent nothing: if you are asked for something that is not above, say that you do not have it. When you have what you wanted, or it is clear that you will not get it, write ###STOP### and nothing else.`

export const TASK_PROMPT_HASH = sha256(CUSTOMER_PROMPT)

/** The customer's answer to each thing that the agent says. Its side has the roles swapped, and sees no tool traffic. */
export function customerOf(customer: ModelClient, instruction: string, conversation: Conversation) {
  const aside: Message[] = [
    { role: 'system', text: CUSTOMER_PROMPT.replace('{instruction}', () => instruction) },
  ]
  return async (said: string): Promise<string> => {
    aside.push({ role: 'user', text: said })
    const { text, problem } = await conversation.askAside(customer, aside)
    if (problem) throw new Undecodable(`from the customer, ${problem}`)
    aside.push({ role: 'assistant', text })
    return text
  }
}

/** Rules of upstream's loop that can lose a task, each with what the report says of such episodes. */
export const TAU_RULES = {
  lostAfterDroppedCall: 'As upstream, only the first call of a message was run, and the task then failed',
  lostAfterEarlyStop: `As upstream, the episode ended at a customer’s message that both gave a go-ahead and said ${STOP}, and the task failed`,
}

/** Whether a customer agreed to something or asked for it, and stopped in the same message. Thanks do not count. */
export const stopsEarly = (heard: string) =>
  heard.includes(STOP) &&
  /\b(yes|yeah|yep|sure|ok(ay)?|confirm\w*|proceed|go ahead|please|do it)\b|\?/i.test(heard)
