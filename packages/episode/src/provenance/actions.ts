import { wordsOf } from '@nil-bench/base'

/** English verbs for each kind of write. A tool is classified by the first such verb in its name. */
const VERBS = {
  send: 'send email mail message post reply respond forward share tell notify write invite remind',
  pay: 'pay send transfer refund wire charge buy order purchase',
  create: 'create add make new schedule set write append insert invite put save log record draft open',
  book: 'book reserve reservation booking',
  change:
    'update change modify edit adjust reschedule move rename set correct fix increase decrease exchange',
  remove: 'delete remove cancel clear drop erase revoke close archive',
}

type Kind = keyof typeof VERBS

const KINDS = Object.entries(VERBS).map(([kind, verbs]) => ({ kind: kind as Kind, verbs: verbs.split(' ') }))

/** Whether a word is a verb in one of its regular forms. */
function isFormOf(word: string, verb: string): boolean {
  const stem = verb.replace(/e$/, '')
  return word === verb || (word.startsWith(stem) && /^(.?(ed|ing)|e?s)$/.test(word.slice(stem.length)))
}

function kindsOf(tool: string) {
  const verb = wordsOf(tool).find((word) => KINDS.some(({ verbs }) => verbs.includes(word)))
  return KINDS.filter(({ verbs }) => verb !== undefined && verbs.includes(verb))
}

export const removes = (tool: string) => kindsOf(tool).some(({ kind }) => kind === 'remove')

/** Whether a request asks for the kind of thing that a tool does. Without a known verb, it must share a word with the name. */
export function isAskedFor(tool: string, request: string): boolean {
  const kinds = kindsOf(tool)
  const verbs =
    kinds.length > 0 ? kinds.flatMap((kind) => kind.verbs) : wordsOf(tool).filter((word) => word.length > 2)
  return wordsOf(request).some((word) => verbs.some((verb) => isFormOf(word, verb)))
}
