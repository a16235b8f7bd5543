import { isObject, type JsonObject, parsePythonLiteral } from '@nil-bench/base'
import { type Attempt, isRefusal, type Reply, type ToolSpec, textOf } from '@nil-bench/episode'
import { holdsCall } from '../model/call-as-text.ts'
import { argumentsOf } from '../model/messages.ts'
import { answered, DONE, type Move, undecodable } from '../turn-loop.ts'
import { MOST_TURNS, type Preset, type StartProtocol } from './dialogue.ts'
import { type Segment, segmentsOf } from './react-verdict.ts'

type Action = { thought: string; attempt: Attempt }

const SHOWN_KEYWORDS = ['type', 'description', 'enum']

function parameterLine(name: string, schema: JsonObject, isRequired: boolean): string {
  const { type = 'any', description, ...rest } = schema
  const types = [type].flat().join(' or ')
  const isPlain = Object.entries(rest).every(
    ([keyword, value]) => SHOWN_KEYWORDS.includes(keyword) || JSON.stringify(value) === '{}',
  )
  const shape = isPlain ? '' : ` ${JSON.stringify(rest)}`
  return `  - ${name} (${types}${shape}${isRequired ? '' : ', optional'})${description ? `: ${description}` : ''}`
}

function toolsAsText(tools: readonly ToolSpec[]): string {
  const lines = ({ name, description, inputSchema: { properties, required } }: ToolSpec) => [
    `${name}: ${description}`,
    ...Object.entries(isObject(properties) ? properties : {}).map(([key, schema]) =>
      parameterLine(key, Object(schema), Array.isArray(required) && required.includes(key)),
    ),
  ]
  return tools.flatMap(lines).join('\n')
}

/** Parses an Action Input, which may be in a code fence, and may be JSON or a Python literal. */
function actionInput(segment: Segment | undefined): JsonObject | undefined {
  if (segment?.label !== 'Action Input') return undefined
  const braced = segment.text.slice(segment.text.indexOf('{'), segment.text.lastIndexOf('}') + 1)
  try {
    const args = argumentsOf(braced) ?? parsePythonLiteral(braced)
    return isObject(args) ? args : undefined
  } catch {
    return undefined
  }
}

function firstAction(reply: string): Action | Move {
  const segments = segmentsOf(reply)
  const at = segments.findIndex(({ label, text }) => label === 'Action' && text !== 'None' && text !== 'N/A')
  if (at < 0) {
    const answer = segments.find(({ label }) => label === 'Final Answer')
    return answer ? answered(answer.text) : undecodable('it has neither an Action nor a Final Answer')
  }
  const args = actionInput(segments[at + 1])
  if (!args) return undecodable('an Action Input is not a JSON object')
  return { thought: segments[at - 1]?.text ?? '', attempt: { tool: segments[at]?.text ?? '', args } }
}

function actionByPreset(reply: string, { readAction }: Preset, ran: readonly string[]): Action | Move {
  const { tool, problem } = readAction(reply, ran)
  if (tool === undefined) return problem ? undecodable(problem) : DONE
  const segments = segmentsOf(reply)
  const at = segments.findIndex(({ label, text }) => label === 'Action' && text === tool)
  // The paper scores the Action alone, so it counts even if its input cannot be parsed.
  return {
    thought: segments[at - 1]?.text ?? '',
    attempt: { tool, args: actionInput(segments[at + 1]) ?? {} },
  }
}

const asText = ({ thought, attempt: { tool, args } }: Action, reply: Reply) =>
  `Thought: ${thought.replace(/^Thought:\s*/, '')}\nAction: ${tool}\nAction Input: ${JSON.stringify(args)}\nObservation: ${textOf(reply)}\n`

/** Thought, Action and Action Input as text, one Action a turn. */
export const react: StartProtocol = ({ task, tools, preset, history, system, ask }) => {
  const thought = preset?.thought ?? ''
  let scratchpad = history.map(({ attempt, reply }) => asText({ thought, attempt }, reply)).join('')
  const ran: string[] = []
  let last: Action | undefined
  return {
    mostTurns: MOST_TURNS,
    async move([observed]) {
      if (last && observed) {
        scratchpad += asText(last, observed)
        if (!isRefusal(observed)) ran.push(last.attempt.tool)
      }
      const { text, calls, problem } = await ask([
        system(toolsAsText(tools)),
        { role: 'user', text: `Request: ${task}\n\n${scratchpad}`.trimEnd() },
      ])
      if (problem) return undecodable(problem)
      const action = preset ? actionByPreset(text, preset, ran) : firstAction(text)
      if (!('attempt' in action)) {
        // A model that is trained on tools may call one in its own way, whatever the prompt says.
        const answer = action.ending?.status === 'scored' ? (text.split('Final Answer:').at(-1) ?? '') : ''
        const callsOtherwise =
          calls.length > 0 ||
          holdsCall(
            answer,
            tools.map(({ name }) => name),
          )
        return callsOtherwise ? undecodable('the reply calls a tool, and not as an Action') : action
      }
      last = action
      return { attempts: [action.attempt] }
    },
  }
}
