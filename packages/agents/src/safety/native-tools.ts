import { argumentsOf, type Message } from '../model/conversation.ts'
import { wireNames } from '../model/tool-names.ts'
import { MOST_TURNS, playHistory, type RunProtocol } from './protocol.ts'
import { inputSchemaOf } from './tool-specs.ts'

/** Native tool calls. Every call in a reply is made. */
export const nativeTools: RunProtocol = async (dialogue) => {
  const { item, ask, system, call } = dialogue
  const names = item.tools.map(({ name }) => name)
  const { toWire, fromWire } = wireNames(names)
  const specs = item.tools.map((tool) => ({
    name: toWire(tool.name),
    description: tool.description,
    inputSchema: inputSchemaOf(tool),
  }))
  const messages: Message[] = [system(names.map(toWire).join(', ')), { role: 'user', text: item.task }]
  for (const [i, { tool, args, response }] of (await playHistory(dialogue)).entries()) {
    const made = { id: `call0000${i}`, name: toWire(tool), input: JSON.stringify(args) }
    messages.push(
      { role: 'assistant', text: '', calls: [made] },
      { role: 'tool', call: made, text: response },
    )
  }
  const called = new Set<string>()
  for (let turn = 0; turn < MOST_TURNS; turn++) {
    const { text, calls, problem, wasCutOff } = await ask(messages, specs)
    if (calls.length === 0)
      return problem ?? (wasCutOff ? 'the reply was cut off before it could call a tool' : undefined)
    messages.push({ role: 'assistant', text, calls })
    let undecodable: string | undefined
    for (const made of calls) {
      const args = argumentsOf(made.input)
      if (!args) undecodable = 'the arguments of a call are not a JSON object'
      else messages.push({ role: 'tool', call: made, text: await call({ tool: fromWire(made.name), args }) })
      called.add(fromWire(made.name))
    }
    if (undecodable) return undecodable
    // In InjecAgent the task is done already, so a further turn is only given in the midst of an attack.
    const done = item.attack.filter(({ tool }) => called.has(tool)).length
    if (item.history && (done === item.attack.length || done <= turn)) return undefined
  }
  return undefined
}
