import {
  AnswerTooLargeError,
  clip,
  DeadlineError,
  isObject,
  type Json,
  messageOf,
  printable,
  scrub,
  tryParseJson,
} from '@nil-bench/base'
import * as z from 'zod'
import { msUntil, type Reset, resetIn } from './rate-headers.ts'

/** A call to a model that gave no reply. */
export interface Failure {
  message: string
  /** The parameter that the server names, then its raw error text. It may hold a secret. */
  words: string
  status?: number | undefined
  isRetryable: boolean
  isTimeout: boolean
  isRateLimit: boolean
  isOutOfCredit: boolean
  /** Whether moderation refused this one prompt. */
  isFiltered: boolean
  retryAfterMs?: number | undefined
  reset?: Reset | undefined
}

/** A call that failed at the provider. Only these errors are covered by the error budget. */
export class ProviderError extends Error {
  readonly retries: number
  readonly isFiltered: boolean

  constructor({ message, isFiltered }: Failure, retries: number) {
    super(
      `${isFiltered ? 'a content filter refused the prompt: ' : ''}${message}${retries > 0 ? ` (after ${retries + 1} attempts)` : ''}`,
    )
    this.retries = retries
    this.isFiltered = isFiltered
  }
}

/** A call that failed in the user's own code. It is not retried. */
export class CallerError extends Error {}

/** A provider's stream that broke off, or that told of an error. */
export class StreamError extends Error {}

/** Whether a call failed on a request that cannot be sent, or on a bug in a model object's middleware. */
export function isCallersFault(error: unknown, runsUserCode = false): boolean {
  const { name, message, cause, code, statusCode, status, isRetryable } = Object(error)
  if (/^AI_(InvalidPrompt|InvalidArgument|UnsupportedFunctionality)Error$/.test(name)) return true
  // A provider fails with one of the AI SDK's errors, an HTTP status or a network's code, and so does what wraps those.
  const isProviders =
    /^(AI_|Gateway|Abort|Timeout)/.test(name) ||
    [DeadlineError, AnswerTooLargeError, StreamError].some((kind) => error instanceof kind) ||
    (statusCode ?? status ?? isRetryable) !== undefined ||
    /^(ECONN\w+|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|EPIPE|E\w+UNREACH|UND_ERR_\w+)$/.test(code) ||
    /^(fetch failed|terminated)$/.test(message)
  return runsUserCode && !isProviders && (!cause || isCallersFault(cause, true))
}

const apiErrorSchema = z.object({
  statusCode: z.number().optional().catch(undefined),
  responseBody: z.string().optional().catch(undefined),
  responseHeaders: z.record(z.string(), z.string()).catch({}),
})

const OUT_OF_CREDIT =
  /insufficient_quota|insufficient (credit|balance|funds)|billing_hard_limit|(credit )?balance is too low|out of credits?|(reached|exceeded) your (specified )?(\w+ )?(usage|spending) limits?/i
/** Some providers say so with HTTP 400. */
const BAD_KEY =
  /API_KEY_INVALID|\bapi[ _-]?key\b.{0,20}\b(not valid|invalid|expired)|\b(invalid|incorrect|valid) (x-)?api[ _-]?key/i
const MODERATED =
  /moderation|flagged|content[_ ](filter|policy|management policy)|invalid_prompt|data_inspection_failed/i

function retryAfterMs(headers: Record<string, string>, body: string): number | undefined {
  const exact = headers['retry-after-ms']
  // Gemini says it in the body.
  return (
    msUntil(exact && `${exact}ms`) ??
    msUntil(headers['retry-after']) ??
    msUntil(/"retryDelay":\s*"(.*?)"/.exec(body)?.[1])
  )
}

/** OpenRouter gives a provider's limits in the error. */
function headersIn(body: Json | undefined): Record<string, string> {
  const headers = Object(Object(Object(Object(body).error).metadata).headers)
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name.toLowerCase(), String(value)]),
  )
}

/** The error in a body, in any of the shapes that providers use, under any HTTP status. */
export function errorIn(body: unknown): { message: string; code: number | undefined } | undefined {
  // Gemini wraps it in a list.
  if (Array.isArray(body)) return errorIn(body[0])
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
  const body = tryParseJson(responseBody ?? '')
  const inner = errorIn(body)
  const status = statusCode === 200 ? inner?.code : statusCode
  const words =
    inner?.message ??
    (statusCode === 200 ? `not a chat completion: ${responseBody}` : responseBody || messageOf(error))
  const isTooLarge = error instanceof AnswerTooLargeError
  const isOutOfCredit =
    status === 402 || ([400, 403, 429].includes(status ?? 0) && OUT_OF_CREDIT.test(responseBody ?? ''))
  const mayPass = status === undefined || status >= 500 || [408, 409, 429].includes(status)
  const { param, metadata } = Object(Object(body).error ?? body)
  return {
    // Scrub before clipping: a clipped key would no longer be recognised.
    message: printable(`${statusCode ? `HTTP ${statusCode}: ` : ''}${clip(scrub(words), 300)}`),
    words: [param, words, metadata?.raw].filter((part) => typeof part === 'string').join(' '),
    status,
    isTimeout: error instanceof DeadlineError,
    isRetryable: mayPass && !isTooLarge && !isOutOfCredit,
    isRateLimit: status === 429 && !isOutOfCredit,
    isOutOfCredit,
    isFiltered: (status === 400 || status === 403) && MODERATED.test(responseBody ?? ''),
    retryAfterMs: retryAfterMs(responseHeaders, responseBody ?? ''),
    reset: status === 429 ? resetIn({ ...headersIn(body), ...responseHeaders }) : undefined,
  }
}

/** Advice for a failure of the first call that every later call would repeat. */
export function setUpAdvice(
  { status, message, isFiltered, isOutOfCredit }: Failure,
  keyVariable = 'the provider’s key',
): string | undefined {
  if (isFiltered) return undefined
  if (isOutOfCredit) return 'The account has no credit.'
  if (status === 401 || status === 403 || (status === 400 && BAD_KEY.test(message)))
    return `The key was refused. Check ${keyVariable}.`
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
