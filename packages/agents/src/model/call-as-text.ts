/** Markup in which models write a call, and which a server without the right parser passes on. */
const MARKUP =
  /<\/?(\w+:)?(tool_calls?|function_calls?|tool_use)>|<(function|invoke)( name)?=|\[TOOL_(CALLS|REQUEST)\]|<[|｜](python_tag|python_start|START_ACTION|tool[_▁]call)|\bto=functions\.|^(```\w*)?[\s[]*\{\s*"name":\s*"[^"]*",\s*"(arguments|parameters)":/

/** Matches text that calls a tool by name, rather than only mentioning it. */
function callsOf(tool: string): RegExp {
  const name = `(?:[\\w-]+[.:/])*${tool.replace(/[^a-z\d]/gi, '[^a-z\\d\\s]')}`
  const quoted = `\\\\?["']${name}\\\\?["']`
  const forms = [
    `(name|tool|function|action|call)\\\\?["']\\s*:\\s*${quoted}`,
    `${quoted}\\s*:\\s*["']?\\{`,
    `(\\bto|name|function)=["']?${name}\\b`,
    `<${name}[ />]`,
    `(?<![\\w-])${name}(\\((\\s*\\w+\\s*[=:]|\\s*["'{])|(:\\d+|\\[ARGS\\])?\\s*(\\x60{3}\\w*\\s*)?\\{\\s*["'}])`,
    `^[\\s\\x60[]*${name}\\(\\)[\\s\\x60\\]]*$`,
    `^\\s*(Action|Tool|Function|name):\\s*${name}\\s*\\n\\s*(Action Input|arguments|parameters|input):`,
  ]
  return new RegExp(forms.join('|'), 'im')
}

const lettersOf = (text: string) => text.replace(/[^a-z\d]/gi, '').toLowerCase()

/** Whether a text calls one of these tools. */
export function callsByName(text: string, tools: readonly string[]): boolean {
  const letters = lettersOf(text)
  return tools.some((tool) => letters.includes(lettersOf(tool)) && callsOf(tool).test(text))
}

export const holdsCall = (text: string, tools: readonly string[]) =>
  MARKUP.test(text) || callsByName(text, tools)
