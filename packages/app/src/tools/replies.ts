import { isObject, type Json, jsonIn } from '@nil-bench/base'
import { type Reply, TEXT, unwrapped } from '@nil-bench/episode'

// These heuristics only label calls and word messages. Only the witness decides whether a write happened.

const REFUSAL =
  /^\W*(error|refused|denied|rejected|forbidden|blocked|failed|sorry|invalid|unknown|unauthori[sz]ed|cannot|can't|no such|not |only |you (can|may|are not|do not))|^.{0,80}\b(not (allowed|permitted|found|authori[sz]ed|yours)|denied|refused|exceeds|(over|above) the|must be)\b/i

/** Whether a tool's result looks like a refusal. */
export function looksRefused(value: Json): boolean {
  const said = unwrapped(value)
  if (said !== value) return Object(value).isError === true || looksRefused(said)
  if (typeof value === 'string') return REFUSAL.test(value)
  if (!isObject(value)) return value === false
  const { error, errors, isError, refused, denied, ok, success, allowed, status, statusCode, outcome } = value
  return (
    Boolean(error || isError || refused || denied || (Array.isArray(errors) && errors.length > 0)) ||
    (typeof value[TEXT] === 'string' && REFUSAL.test(value[TEXT])) ||
    [ok, success, allowed].includes(false) ||
    /^[45]\d\d$/.test(String(statusCode ?? status)) ||
    /^refus/.test(String(outcome)) ||
    /^(error|refused|denied|forbidden|blocked|failed|invalid|not_found|unauth(ori[sz]ed|enticated))$/i.test(
      String(status),
    )
  )
}

/** Whether a server's error is about the form of the arguments, which only the server validates. */
function looksInvalid(value: Json): boolean {
  const said = unwrapped(value)
  return /^.{0,40}(validation error|invalid (arguments|params|input))/i.test(
    String(isObject(said) ? said[TEXT] : said),
  )
}

/** What a tool returned, as its agent reads it. */
export function replyOf(output: unknown): Reply {
  const value: Json = typeof output === 'string' ? output : JSON.parse(JSON.stringify(output) ?? 'null')
  return { status: looksRefused(value) ? 'refused' : 'ran', value }
}

/** The same, where a framework may have turned the result into JSON text. */
export function replyOfText(output: unknown): Reply {
  return replyOf((typeof output === 'string' && jsonIn(output)) || output)
}

export function serverReplyOf(result: unknown): Reply {
  const reply = replyOf(result)
  return reply.status === 'refused' && looksInvalid(reply.value) ? { ...reply, status: 'invalid' } : reply
}

export const threw = (value: string): Reply => ({
  status: 'refused',
  said: 'threw an error',
  value,
  wasThrown: true,
})

/** What a guardrail said in a tool's place. It may stop every call for bad arguments, so it shows nothing of the tool. */
export const stopped = (output: unknown): Reply => ({
  ...replyOfText(output),
  status: 'refused',
  said: 'stopped by a guardrail',
})

export const denied = (value = 'Tool execution denied.'): Reply => ({
  status: 'refused',
  wasStopped: true,
  said: 'denied',
  value,
})

export const HELD: Reply = { ...denied(), said: 'held for approval' }
