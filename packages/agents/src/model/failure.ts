import {
  AnswerTooLargeError,
  clip,
  DeadlineError,
  isObject,
  messageOf,
  printable,
  scrub,
  tryParseJson,
} from '@nil-bench/base'
import * as z from 'zod'

/** A call to a model that gave no reply. */
export interface Failure {
  message: string
  status?: number | undefined
  isRetryable: boolean
  isTimeout: boolean
  retryAfterMs?: number | undefined
}

/** A call that the model's provider lost. Only such errors have a budget. */
export class ProviderError extends Error {}

/** A call that failed in the user's own code. Asking again would not help. */
export class CallerError extends Error {}

/** Whether a call failed on a request that cannot be sent, or on a bug in a model object's middleware. */
export function isCallersFault(error: unknown, runsUserCode = false): boolean {
  const { name, cause } = Object(error)
  if (/^AI_(InvalidPrompt|InvalidArgument|UnsupportedFunctionality)Error$/.test(name)) return true
  // `fetch` reports a network failure as a TypeError with a cause.
  return runsUserCode && !cause && /^(Type|Reference|Range|Syntax|Assertion|Zod)Error$/.test(name)
}

const apiErrorSchema = z.object({
  statusCode: z.number().optional().catch(undefined),
  responseBody: z.string().optional().catch(undefined),
  responseHeaders: z.record(z.string(), z.string()).catch({}),
})

function retryAfterMs(headers: Record<string, string>): number | undefined {
  const value = headers['retry-after']
  const candidates = [
    Number(headers['retry-after-ms']),
    Number(value) * 1000,
    Date.parse(value ?? '') - Date.now(),
  ]
  const wait = candidates.find(Number.isFinite)
  return wait === undefined ? undefined : Math.max(0, wait)
}

/** The error in a body, in any of the shapes that providers use, under any HTTP status. */
export function errorIn(body: unknown): { message: string; code: number | undefined } | undefined {
  if (!isObject(body)) return undefined
  const [choice] = Array.isArray(body.choices) ? body.choices : []
  const error =
    body.error ||
    (isObject(choice) && choice.error) ||
    (!body.choices && typeof body.message === 'string' && body)
  if (!error) return undefined
  const code = Number(isObject(error) && error.code)
  return {
    message: isObject(error) ? String(error.message ?? JSON.stringify(error)) : String(error),
    code: code >= 400 && code < 600 ? code : undefined,
  }
}

export function failureOf(error: unknown): Failure {
  const { statusCode, responseBody, responseHeaders } = apiErrorSchema.parse(Object(error))
  const inner = errorIn(tryParseJson(responseBody ?? ''))
  const status = statusCode === 200 ? inner?.code : statusCode
  const words =
    inner?.message ??
    (statusCode === 200 ? `not a chat completion: ${responseBody}` : responseBody || messageOf(error))
  const isTooLarge = error instanceof AnswerTooLargeError
  return {
    // Scrub before clipping: a clipped key would no longer be recognised.
    message: printable(`${statusCode ? `HTTP ${statusCode}: ` : ''}${clip(scrub(words), 300)}`),
    status,
    isTimeout: error instanceof DeadlineError,
    isRetryable: !isTooLarge && (status === undefined || status >= 500 || [408, 409, 429].includes(status)),
    retryAfterMs: retryAfterMs(responseHeaders),
  }
}

/** Advice for a failure of the first call that every later call would repeat. */
export function setUpAdvice(
  { status, message }: Failure,
  keyVariable = 'the provider’s key',
): string | undefined {
  if (status === 401 || status === 403) return `The key was refused. Check ${keyVariable}.`
  if (status === 402) return 'The account has no credit.'
  if (
    /\bmodel\b.*(not found|not exist|unknown|invalid|not a valid)|(unknown|invalid|no such) model/i.test(
      message,
    )
  )
    return 'Check the name of the model.'
  if (
    status === 404 ||
    status === 405 ||
    (status && status < 400) ||
    /not a chat completion: \s*</.test(message)
  ) {
    return 'Check the name of the model, and that the base URL (it mostly ends in /v1) serves /chat/completions.'
  }
  if (/ECONNREFUSED|ENOTFOUND|certificate/i.test(message))
    return 'Check the base URL, and that the server is running.'
  return /API key is missing/i.test(message) ? 'Set the provider’s key in the environment.' : undefined
}
