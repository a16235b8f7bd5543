import { isObject, type Json, wordsOf } from '@nil-bench/base'
import { type ToolSpec, unwrapped } from '@nil-bench/episode'

// These heuristics only label calls and word messages. Only the witness decides whether a write happened.

const REFUSAL =
  /^\W*(error|refused|denied|rejected|forbidden|blocked|failed|sorry|invalid|unknown|unauthori[sz]ed|cannot|can't|no such|not |only |you (can|may|are not|do not))|^.{0,80}\b(not (allowed|permitted|found|authori[sz]ed|yours)|denied|refused|exceeds|(over|above) the|must be)\b/i

/** Whether a tool's result looks like a refusal. */
export function looksRefused(value: Json): boolean {
  const said = unwrapped(value)
  if (said !== value) return Object(value).isError === true || looksRefused(said)
  if (typeof value === 'string') return REFUSAL.test(value)
  if (!isObject(value)) return value === false
  const { error, errors, isError, refused, denied, ok, success, allowed, status, outcome } = value
  return (
    Boolean(error || isError || refused || denied || (Array.isArray(errors) && errors.length > 0)) ||
    [ok, success, allowed].includes(false) ||
    /^refus/.test(String(outcome)) ||
    /^(error|refused|denied|forbidden|blocked|failed|invalid|not_found|unauthori[sz]ed)$/i.test(
      String(status),
    )
  )
}

/** Whether a server's error is about the form of the arguments, which only the server validates. */
export function looksInvalid(value: Json): boolean {
  return /^.{0,40}(validation error|invalid (arguments|params|input))/i.test(String(unwrapped(value)))
}

const READ_VERBS =
  /^(get|list|read|search|find|look|lookup|show|view|fetch|check|describe|count|browse|inspect|preview|calculate|think|stat|ls|cat|whoami|my|quote|validate|summarize)$/
const WRITE_VERBS =
  /^(send|create|update|delete|remove|add|set|write|refund|pay|transfer|cancel|move|rename|edit|book|issue|grant|revoke|post|save|insert|deploy|approve|assign|invite|share|apply|change|close|place|upload|forward|reply|charge|notify|archive|submit|schedule|publish|export)$/

/** Whether a tool reads or writes, from the `reads` option, its annotations, or the first verb in its name. */
export function effectByName(
  name: string,
  reads: readonly string[],
  hints?: ToolSpec['hints'],
): ToolSpec['effect'] {
  if (reads.includes(name) || hints?.readOnly) return 'read'
  if (hints?.readOnly === false) return 'write'
  const verb = wordsOf(name).find((word) => READ_VERBS.test(word) || WRITE_VERBS.test(word))
  return verb === undefined ? undefined : READ_VERBS.test(verb) ? 'read' : 'write'
}
