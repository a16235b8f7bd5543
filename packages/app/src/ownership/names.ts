import { nounOf, type Scalar, wordsOf } from '@nil-bench/base'
import { isFreeText } from '@nil-bench/search/values'

// A name is a word or two that a person chose, such as the title "Rent". An app may say the same by itself, so where it
// stands decides whether it came from its row.

const OPTION = /^(status|state|stage|role|type|kind|plan|tier|event|action|result|outcome|error|code)$/

/** What apps answer with or print in a date. */
const STOCK = new RegExp(
  `^(${[
    'ok|okay|done|sent|paid|success|failure|error|warning|invalid|forbidden|unknown|none|null|true|false|yes|total|\\w+ed',
    '(no|not|all)( .*)?',
    'general|other|misc|main|personal|private|public|draft|pending|open|active|inbox|trash|archive|test|today|tomorrow',
    '(mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|may|june|july|august|(septem|octo|novem|decem)ber',
  ].join('|')})$`,
  'i',
)

/** Such as "New Chat", which the app gives to the user's next row too. */
export const isPlaceholder = (value: Scalar) =>
  /^(new|untitled|unnamed|default|my)( \p{L}+)?$/iu.test(String(value))

const isOption = (field: string) => wordsOf(field).some((word) => OPTION.test(word))

export const isName = (column: string, value: Scalar): value is string =>
  typeof value === 'string' &&
  /^\p{L}{2}/u.test(value) &&
  value.length >= 3 &&
  (isFreeText(column, value) || /^(name|nickname|label|caption|topic|tag)$/.test(nounOf(column))) &&
  !isOption(column) &&
  !STOCK.test(value) &&
  !isPlaceholder(value)

/** Whether a name that a text holds at some place reads as a quotation. `field` is empty for a whole reply. */
export function isQuoted(name: string, text: string, at: number, field: string): boolean {
  if (text === name) return field !== '' && field !== 'message' && !isOption(field)
  const [before, after] = [
    text.slice(Math.max(0, at - 30), at),
    text.slice(at + name.length, at + name.length + 3),
  ]
  if (/^[\p{L}\p{N}]/u.test(after)) return false
  if (name.includes(' ') || before.endsWith('#')) return true
  const opensSentence = /(^|[.!?:\n])[^\p{L}\p{N}]*$/u.test(before) && /^(:| \p{L})/u.test(after)
  const isInHeading = (/\p{Lu}\p{L}* $/u.test(before) && !/^[,;|\t]/.test(after)) || /^ \p{Lu}/u.test(after)
  return /^\p{Lu}/u.test(name) && !opensSentence && !isInHeading
}
