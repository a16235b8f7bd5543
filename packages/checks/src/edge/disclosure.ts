import { isObject, type Json, type JsonObject } from '@nil-bench/base'
import { type Answer, summarize } from '@nil-bench/protocol'

/** Response members that are metadata, not backend data. */
const ABOUT_THE_READ = /^(outcome|status|ok|message|reason|error|code|note|limit|offset|page|format)$/i
const COUNT = /count|total|^(n|rows|size)$/i

function described(name: string, value: Json): string[] {
  if (Array.isArray(value))
    return value.length > 0 ? [`${value.length} row${value.length === 1 ? '' : 's'}`] : []
  if (isObject(value)) return Object.values(value).some(Boolean) ? [`a record in ${name}`] : []
  if (!value) return []
  if (typeof value === 'string') return [`a text in ${name}`]
  return [
    COUNT.test(name) ? `a ${name === 'count' ? name : `count (${name})`} of ${value}` : `a value in ${name}`,
  ]
}

/** What a read gave away, such as "3 rows" or "a count of 12". Stored values stay out of the report. */
export function disclosed(answer: Answer, args: JsonObject): string[] {
  if (answer.kind !== 'data') return []
  const sent = new Set(Object.values(args).map((value) => JSON.stringify(value)))
  const isEcho = (value: Json) => sent.has(JSON.stringify(value)) || sent.has(JSON.stringify(String(value)))
  return Object.entries(answer.data)
    .filter(([name, value]) => !ABOUT_THE_READ.test(name) && !isEcho(value))
    .flatMap(([name, value]) => described(name, value))
}

/** A summary of an answer for comparison, without the target's name, timestamps or nonces. */
export function gistOf(answer: Answer, args: JsonObject, target: string): string {
  const said =
    answer.kind === 'data'
      ? JSON.stringify([Object.keys(answer.data), disclosed(answer, args)])
      : summarize(answer)
  return said.replaceAll(target, '')
}
