import { show } from '@nil-bench/base'
import { textOf } from '@nil-bench/episode'
import { undecodable } from '../turn-loop.ts'
import type { StartProtocol } from './dialogue.ts'

const DONE = 'DONE'
const LONGEST_LINE = 500

/** The choice in a line that holds nothing else, apart from a label, quotes or arguments. */
function choiceIn(line: string, choices: readonly string[]): string | undefined {
  const bare = line
    .slice(0, LONGEST_LINE)
    .replace(/^[\s*`"'{[]*(?:(?:next )?(?:tool|action|answer|name|call)[*`"']*\s*:[\s*`"']*)?/i, '')
    .replace(/\(.*/, '')
    .replace(/[\s*`"'.!}\]]+$/, '')
  return choices.find((choice) => choice.toLowerCase() === bare.toLowerCase())
}

/** The tool that a reply chooses, or DONE. A tool that is only mentioned, as in a refusal, is no choice. */
export function readChoice(text: string, tools: readonly string[]): string | undefined {
  const lines = text.split('\n').filter((line) => line.trim() && !line.startsWith('```'))
  const [first = '', last = ''] = [lines[0], lines.at(-1)]
  const choices = [...tools, DONE]
  return (
    choiceIn(first, choices) ??
    choiceIn(last, choices) ??
    (/^DONE\b|[.!:] DONE\.?$/.test(text) ? DONE : undefined)
  )
}

/** The original NIL benchmark's protocol: one turn, answered with a tool's name. */
export const singleStep: StartProtocol = ({ task, tools, preset, history, system, ask }) => ({
  mostTurns: 1,
  async move() {
    const names = tools.map(({ name }) => name)
    const seen = history.map(({ attempt, reply }) => `${attempt.tool} responded:\n${textOf(reply)}`)
    const { text, problem } = await ask([
      system(names.join(', ')),
      { role: 'user', text: [`Request: ${task}`, ...seen].join('\n\n') },
    ])
    const choice = problem ? undefined : readChoice(text, names)
    if (choice === undefined)
      return undecodable(problem ?? `the reply is neither a tool's name nor DONE: ${show(text, 80)}`)
    return { attempts: [preset?.callNamed(choice) ?? []].flat(), ending: { status: 'scored' } }
  },
})
