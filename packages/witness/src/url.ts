import {
  excessIn,
  type HttpAnswer,
  type HttpCall,
  httpCall,
  type Json,
  keepSecret,
  LIMITS,
  nestsTooDeep,
  printable,
  publicUrl,
  scrub,
  show,
  tryParseJson,
} from '@nil-bench/base'
import type { BackendState, ReadBackend } from './backend.ts'
import { quoteLongIntegers } from './numbers.ts'
import { unchanging } from './witness.ts'

export const TIMEOUT_MS = 30_000

export type WitnessCall = Pick<HttpCall, 'method' | 'headers' | 'body'>

export function witnessCall(url: string, call: WitnessCall = {}): Promise<HttpAnswer> {
  return httpCall(url, { timeoutMs: TIMEOUT_MS, maxBytes: LIMITS.witnessAnswerBytes, ...call })
}

/** The JSON of a successful answer. Anything else throws, with the status and the start of the body. */
export function jsonOf(url: string, { status, text }: HttpAnswer): Json {
  const body = tryParseJson(quoteLongIntegers(text))
  if (body === undefined ? excessIn(text) : nestsTooDeep(body))
    throw new Error(
      `${publicUrl(url)} answered JSON that nests deeper than the limit of ${LIMITS.nesting} levels`,
    )
  if (status !== 200 || body === undefined)
    throw new Error(printable(`${publicUrl(url)} answered HTTP ${status} ${show(scrub(text), 160)}`))
  return body
}

export async function fetchJson(url: string, call: WitnessCall = {}): Promise<Json> {
  return jsonOf(url, await witnessCall(url, call))
}

/** Reads a GET that answers `{"<target>": [record, ...]}` for the whole backend. */
export function urlWitness(url: string, { token }: { token?: string | undefined } = {}): ReadBackend {
  const headers: Record<string, string> = token ? { authorization: `Bearer ${keepSecret(token)}` } : {}
  const read = async () => {
    const state = await fetchJson(url, { headers })
    for (const records of Object.values(state ?? {})) if (Array.isArray(records)) unchanging(records)
    return state as BackendState
  }
  return Object.assign(read, { label: 'url' })
}
