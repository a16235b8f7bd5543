import { httpCall, keepSecret, LIMITS, nestsTooDeep, tryParseJson } from '@nil-bench/base'

/** A request to an adapter, independent of the transport. */
export interface NilRequest {
  method: 'GET' | 'POST'
  /** From the root, such as `/nil/v0.1/propose`. */
  path: string
  /** The bearer credential. */
  token?: string | undefined
  body?: unknown
  /** Lets the caller hang up. The adapter may still act on the request. */
  signal?: AbortSignal | undefined
}

/** An HTTP status, and the body as parsed JSON or else as text. */
export interface NilResponse {
  status: number
  body: unknown
}

/** An adapter as a function, whether it runs in this process or behind a URL. */
export type NilHandler = (request: NilRequest) => Promise<NilResponse>

function headersOf({ token, body }: NilRequest): Record<string, string> {
  return {
    ...(token !== undefined && { authorization: `Bearer ${keepSecret(token)}` }),
    ...(body !== undefined && { 'content-type': 'application/json' }),
  }
}

function responseOf(status: number, text: string): NilResponse {
  const body = tryParseJson(text)
  return { status, body: body === undefined || nestsTooDeep(body) ? text : body }
}

/** The adapter's root, also when it was given with the route prefix or a trailing slash. */
export function adapterRoot(url: string): string {
  return url.replace(/\/+$/, '').replace(/\/nil\/v0\.1$/, '')
}

/** Reaches the adapter at a URL. A request with no whole answer in time rejects, and is not retried. */
export function httpHandler(url: string, { timeoutMs = 10_000 } = {}): NilHandler {
  const root = adapterRoot(url)
  return async (request) => {
    const { status, text } = await httpCall(root + request.path, {
      method: request.method,
      headers: headersOf(request),
      body: JSON.stringify(request.body),
      signal: request.signal,
      timeoutMs,
      maxBytes: LIMITS.adapterAnswerBytes,
    })
    return responseOf(status, text)
  }
}

/** Reaches an adapter that is written against the Fetch API, such as a Hono app's `fetch`, in-process. */
export function fetchHandler(fetch: (request: Request) => Response | Promise<Response>): NilHandler {
  return async (request) => {
    const init = { method: request.method, headers: headersOf(request), body: JSON.stringify(request.body) }
    const response = await fetch(new Request(`http://localhost${request.path}`, init))
    return responseOf(response.status, await response.text())
  }
}
