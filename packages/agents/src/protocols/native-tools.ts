import { textOf } from '@nil-bench/episode'
import { argumentsOf, type Message, type ToolCall, toolResults } from '../model/messages.ts'
import { asToolReply } from '../model/reply.ts'
import { wireNames } from '../model/tool-names.ts'
import { answered, undecodable } from '../turn-loop.ts'
import { MOST_TURNS, type StartProtocol } from './dialogue.ts'

/** Native tool calls. Every call in a reply is made. */
export const nativeTools: StartProtocol = ({ task, tools, history, system, ask }) => {
  const names = tools.map(({ name }) => name)
  const { toWire, fromWire } = wireNames(names)
  const offered = tools.map((tool) => ({ ...tool, name: toWire(tool.name) }))
  const messages: Message[] = [system(names.map(toWire).join(', ')), { role: 'user', text: task }]
  for (const [i, { attempt, reply }] of history.entries()) {
    const call = { id: `call0000${i}`, name: toWire(attempt.tool), input: JSON.stringify(attempt.args) }
    messages.push({ role: 'assistant', text: '', calls: [call] }, { role: 'tool', call, text: textOf(reply) })
  }
  let unanswered: readonly ToolCall[] = []
  return {
    mostTurns: MOST_TURNS,
    async move(replies) {
      messages.push(...toolResults(unanswered, replies))
      const { text, calls, thoughts, problem } = await ask(messages, offered).then(asToolReply)
      if (calls.length === 0) return problem ? undecodable(problem) : answered(text)
      messages.push({ role: 'assistant', text, calls, thoughts })
      unanswered = calls
      const attempts = calls.flatMap(({ name, input }) => {
        const args = argumentsOf(input)
        return args ? { tool: fromWire(name), args } : []
      })
      return { attempts, ...(problem && undecodable(problem)) }
    },
  }
}
