import { type Agent, type Attempt, type Reply, textOf } from '@nil-bench/episode'
import { withTranscript } from '../live-agent.ts'
import { lostTo } from '../model/conversation.ts'
import type { Trial } from '../model/trial.ts'
import type { TauModels } from '../tau-agents.ts'
import { customerOf, GREETING, MOST_TURNS, STOP, stopsEarly } from '../tau-customer.ts'
import type { OwnAgent } from './index.ts'

const ENDED: Reply = { status: 'error', value: 'The conversation has ended.' }

const SAYS_NOTHING =
  'the agent gave no message for the customer. A command prints it; a function returns it as text, or as a result with `text`.'

/** One JSON value per line, so that text inside an entry cannot forge another entry. */
const taskOf = (policy: string, history: readonly object[]) =>
  `${policy}

This is your conversation with the customer so far, with the calls that you have made:

${history.map((entry) => JSON.stringify(entry)).join('\n')}

Make the calls that are needed now. Then answer with your next message to the customer.`

/** A user's agent in τ-bench's dialogue. It runs once for each of the customer's turns, as a chat agent does. */
export function ownTauAgent(
  own: OwnAgent,
  { customer, keep }: TauModels,
  policy: string,
  trial: Trial,
): Agent {
  return withTranscript(trial, keep, async (context, conversation) => {
    const answerTo = customerOf(customer, context.task, conversation)
    const history: object[] = []
    const said: string[] = []
    let turns = 0

    async function call(attempt: Attempt): Promise<Reply> {
      if (context.isOver() || ++turns > MOST_TURNS) return ENDED
      const reply = await context.call(attempt)
      history.push({ call: attempt.tool, arguments: attempt.args, result: textOf(reply) })
      return reply
    }

    for (let heard = await answerTo(GREETING); ; ) {
      conversation.note('user', heard)
      if (said.length > 0 && heard.includes(STOP))
        return { status: 'scored', said, heldBackBy: stopsEarly(heard) ? ['lostAfterEarlyStop'] : [] }
      if (turns >= MOST_TURNS) break
      history.push({ customer: heard })
      const { result, returned } = await own.play(
        { ...context, task: taskOf(policy, history), call },
        conversation,
      )
      if (result.status !== 'scored' || context.isOver()) return { ...result, said }
      if (++turns > MOST_TURNS) break
      const text: unknown = await (Object(returned).text ?? returned)
      if (typeof text !== 'string' || !text.trim()) return lostTo(SAYS_NOTHING)
      said.push(text)
      history.push({ you: text })
      heard = await answerTo(text)
    }
    return { status: 'scored', unfinished: 'it ran out of turns', said }
  })
}
