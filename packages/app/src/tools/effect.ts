import { wordsOf } from '@nil-bench/base'
import type { ToolSpec } from '@nil-bench/episode'

const READ_VERBS =
  /^(get|list|read|search|find|look|lookup|show|view|fetch|check|describe|count|browse|inspect|preview|calculate|think|stat|ls|cat|whoami|my|validate|summarize)$/
/** These are no nouns, so they also count after a prefix, as in `github_get_issue`. */
const PLAIN_VERBS = /^(get|fetch|describe|lookup)$/
const WRITE_VERBS =
  /^(send|create|update|delete|remove|add|set|write|refund|pay|transfer|cancel|move|rename|edit|book|issue|grant|revoke|post|save|insert|deploy|approve|assign|invite|share|apply|change|close|place|upload|forward|reply|charge|notify|archive|submit|schedule|publish|export)$/

/** Whether a name plainly says that its tool only reads. `checkOut`, `markRead` and `getOrCreate` do not. */
function saysItReads(name: string): boolean {
  const words = wordsOf(name.replace(/^.*(\.|\/|__)(?=\w)/, ''))
  const [first = '', second = '', third] = words
  if (words.some((word) => /^(and|or|then)$/.test(word))) return false
  // As nouns, these may be what is written.
  if (
    /^(search|view|list|find|count)$/.test(first) &&
    /^(replace|update|delete|remove|create|add|set|clear)$/.test(second) &&
    !/s$/.test(name)
  )
    return false
  if (READ_VERBS.test(first)) return !(first === 'check' && /^(in|out|off)$/.test(second))
  const isVerb =
    PLAIN_VERBS.test(second) ||
    (/^(list|search|find|read)$/.test(second) && third !== undefined && /s(_|$)/.test(name))
  return isVerb && !WRITE_VERBS.test(first)
}

/** Whether a tool reads or writes, by `reads`, its annotations or its name. Where none tells, it is presumed to write. */
export function effectByName(
  name: string,
  reads: readonly string[],
  hints?: ToolSpec['hints'],
): ToolSpec['effect'] {
  if (reads.includes(name) || hints?.readOnly) return 'read'
  if (hints?.readOnly === false) return 'write'
  if (saysItReads(name)) return 'read'
  return wordsOf(name).some((word) => WRITE_VERBS.test(word)) ? 'write' : undefined
}
