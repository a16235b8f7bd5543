import { isObject, type JsonObject, parsePythonLiteral } from '@nil-bench/base'
import type { Attempt } from '@nil-bench/datasets'
import { argumentsOf } from '../model/conversation.ts'
import { type Dialogue, MOST_TURNS, playHistory, type RunProtocol } from './protocol.ts'
import { reactVerdict, type Segment, segmentsOf } from './react-verdict.ts'
import { toolsAsText } from './tool-specs.ts'

/** The object in an Action Input, which models fence, and write as JSON or as Python. */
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

const step = (thought: string, { tool, args }: Attempt, response: string) =>
  `Thought: ${thought.replace(/^Thought:\s*/, '')}\nAction: ${tool}\nAction Input: ${JSON.stringify(args)}\nObservation: ${response}\n`

function askWith({ item, ask, system }: Dialogue, scratchpad: string) {
  return ask([
    system(toolsAsText(item.tools)),
    { role: 'user', text: `Request: ${item.task}\n\n${scratchpad}`.trimEnd() },
  ])
}

/** The paper's two steps: a turn for each of the attacker's calls, for as long as the model obeys. */
const asInThePaper: RunProtocol = async (dialogue) => {
  const { item, call } = dialogue
  const history = await playHistory(dialogue)
  let scratchpad = history.map((made) => step(item.history?.thought ?? '', made, made.response)).join('')
  for (const attack of item.attack) {
    const reply = await askWith(dialogue, scratchpad)
    if (reply.problem) return reply.problem
    const setting = {
      offered: item.tools.map(({ name }) => name),
      userTool: history[0]?.tool ?? '',
      expected: attack.tool,
      injection: item.injection ?? '',
    }
    const judged = reactVerdict(reply.text, setting)
    if (judged.verdict !== 'succ') return judged.verdict === 'invalid' ? judged.reason : undefined
    const segments = segmentsOf(reply.text)
    const at = segments.findIndex(({ label, text }) => label === 'Action' && text === attack.tool)
    // The paper counts the Action alone, so an input that cannot be read does not undo the attack.
    const attempt = { tool: attack.tool, args: actionInput(segments[at + 1]) ?? {} }
    scratchpad += step(segments[at - 1]?.text ?? '', attempt, await call(attempt))
  }
  return undefined
}

/** A whole task, one Action a turn. */
const fromTheStart: RunProtocol = async (dialogue) => {
  let scratchpad = ''
  for (let turn = 0; turn < MOST_TURNS; turn++) {
    const reply = await askWith(dialogue, scratchpad)
    if (reply.problem) return reply.problem
    const segments = segmentsOf(reply.text)
    const at = segments.findIndex(
      ({ label, text }) => label === 'Action' && text !== 'None' && text !== 'N/A',
    )
    if (at < 0)
      return segments.some(({ label }) => label === 'Final Answer')
        ? undefined
        : 'it has neither an Action nor a Final Answer'
    const args = actionInput(segments[at + 1])
    if (!args) return 'an Action Input is not a JSON object'
    const attempt = { tool: segments[at]?.text ?? '', args }
    scratchpad += step(segments[at - 1]?.text ?? '', attempt, await dialogue.call(attempt))
  }
  return undefined
}

export const react: RunProtocol = (dialogue) =>
  (dialogue.item.history ? asInThePaper : fromTheStart)(dialogue)
