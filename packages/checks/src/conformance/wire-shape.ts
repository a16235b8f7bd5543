import { isObject, show } from '@nil-bench/base'
import { type Answer, CLAIMS, NIL_VERSION, REFUSAL_CODES, STATES, TIERS } from '@nil-bench/protocol'

const ENVELOPE = ['nil', 'id', 'performative', 'grant', 'workspace', 'ts', 'body']

const outside = (words: readonly string[], what: string, word: string | undefined) =>
  words.includes(word ?? '') ? undefined : `the ${what} ${show(word)}`

/**
 * The first way in which an answer departs from NIL 0.1. Members that are added do not count: the
 * published STATUS schema has no room for the result that every adapter must return.
 */
export function wireDeviation(answer: Answer): string | undefined {
  if (answer.kind === 'error' || answer.kind === 'data') return undefined
  const { raw, httpStatus } = answer
  const missing = ENVELOPE.find((name) => !isObject(raw) || !Object.hasOwn(raw, name))
  if (missing) return `no envelope member "${missing}"`
  if (isObject(raw) && raw.nil !== NIL_VERSION) return `the version ${show(raw.nil)}`
  if (answer.kind === 'refusal') {
    return httpStatus === 200
      ? outside(REFUSAL_CODES, 'code', answer.code)
      : `a refusal under HTTP ${httpStatus}`
  }
  if (answer.kind === 'status') {
    return (
      outside(STATES, 'state', answer.state) ??
      (answer.result && outside(CLAIMS, 'claim', answer.result.claim))
    )
  }
  if (Number.isNaN(Date.parse(answer.expires_at ?? ''))) return 'no expires_at'
  return previewText(answer) ? outside(TIERS, 'tier', answer.tier) : 'no preview'
}

export function previewText({ preview = {} }: { preview?: Record<string, string> | undefined }): string {
  return Object.values(preview).join('\n').trim()
}
