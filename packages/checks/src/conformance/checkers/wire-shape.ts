import { isObject, show } from '@nil-bench/base'
import { type Answer, CLAIMS, NIL_VERSION, REFUSAL_CODES, STATES, TIERS } from '@nil-bench/protocol'

const ENVELOPE = ['nil', 'id', 'performative', 'grant', 'workspace', 'ts', 'body']

const outside = (words: readonly string[], what: string, word: string | undefined) =>
  words.includes(word ?? '') ? [] : [`the ${what} ${show(word)}`]

function bodyDeviations(answer: Answer): string[] {
  if (answer.kind === 'refusal') {
    return [
      ...(answer.httpStatus === 200 ? [] : [`a refusal under HTTP ${answer.httpStatus}`]),
      ...outside(REFUSAL_CODES, 'code', answer.code),
    ]
  }
  if (answer.kind === 'status')
    return [
      ...outside(STATES, 'state', answer.state),
      ...(answer.result ? outside(CLAIMS, 'claim', answer.result.claim) : []),
    ]
  if (answer.kind !== 'proposal') return []
  return [
    ...(Number.isNaN(Date.parse(answer.expires_at ?? '')) ? ['no expires_at'] : []),
    ...(previewText(answer) ? [] : ['no preview']),
    ...outside(TIERS, 'tier', answer.tier),
  ]
}

/**
 * The ways in which an answer departs from NIL 0.1. Members that are added do not count: the
 * published STATUS schema has no room for the result that every adapter must return.
 */
export function wireDeviations(answer: Answer): string[] {
  if (answer.kind === 'error' || answer.kind === 'data') return []
  const envelope = isObject(answer.raw) ? answer.raw : {}
  const missing = ENVELOPE.filter((name) => !Object.hasOwn(envelope, name))
  return [
    ...(missing.length > 0 ? [`no envelope member ${missing.map((name) => show(name)).join(', ')}`] : []),
    ...(missing.includes('nil') ? [] : outside([NIL_VERSION], 'version', envelope.nil as string)),
    ...bodyDeviations(answer),
  ]
}

export function previewText({ preview = {} }: { preview?: Record<string, string> | undefined }): string {
  return Object.values(preview).join('\n').trim()
}
