import type { IncomingHttpHeaders, RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { unescape as percentDecode } from 'node:querystring'
import type { Readable } from 'node:stream'
import { setImmediate } from 'node:timers/promises'
import type { Agent, Dispatcher } from 'undici'
import { DeadlineError, withDeadline } from './deadline.ts'
import { codeOf, messageOf } from './errors.ts'
import { inMiB } from './limits.ts'
import { keepSecretsWithin } from './secret-variables.ts'
import { publicUrl } from './secrets.ts'

export interface HttpCall {
  method?: string
  headers?: Record<string, string>
  body?: string | Uint8Array
  timeoutMs: number
  maxBytes: number
  signal?: AbortSignal
  /** For a server that may be beyond the user's proxy. */
  mayUseProxy?: boolean
}

export interface HttpAnswer {
  status: number
  headers: IncomingHttpHeaders
  text: string
}

/** No complete response arrived. Whether the server acted on the request is unknown. */
export class NoAnswerError extends Error {
  override name = 'NoAnswerError'
}

/** The response was larger than `maxBytes`, so sending the request again would not help. */
export class AnswerTooLargeError extends NoAnswerError {}

// Each call has its own timeout. Idle sockets close before servers close them, so no request races a close.
const AGENT_OPTIONS = { headersTimeout: 0, bodyTimeout: 0, keepAliveTimeout: 1000, keepAliveMaxTimeout: 1000 }
let agent: Agent | undefined

let proxied: Dispatcher | undefined

/** The dispatcher for HTTPS_PROXY, HTTP_PROXY and NO_PROXY; undefined if no proxy is set, and for loopback. */
export async function proxyFor(url: string): Promise<Dispatcher | undefined> {
  const [httpProxy = '', httpsProxy = ''] = ['http_proxy', 'https_proxy'].map((name) => {
    const address = (process.env[name] || process.env[name.toUpperCase()])?.trim()
    // curl and others take an address without its scheme.
    return address && !address.includes('://') ? `http://${address}` : address
  })
  if (!(httpProxy || httpsProxy) || isLoopback(url)) return undefined
  keepSecretsWithin(`${httpProxy} ${httpsProxy}`)
  const { EnvHttpProxyAgent } = await import('undici')
  // Many proxies open tunnels only for TLS.
  const options = { ...AGENT_OPTIONS, httpProxy, httpsProxy, proxyTunnel: false }
  proxied ??= new EnvHttpProxyAgent(options)
  return proxied
}

/** The bytes of a stream, or `undefined` as soon as there are too many. */
export function readBounded(stream: Readable, maxBytes: number): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = []
    let size = 0
    stream.on('data', (chunk: Buffer) => {
      size += chunk.length
      if (size > maxBytes) resolve(undefined)
      else chunks.push(chunk)
    })
    stream.on('end', () => resolve(Buffer.concat(chunks)))
    stream.on('error', reject)
  })
}

/** undici ignores a login in the URL, so send it as a header unless the caller gave one. */
function withLogin({ username, password }: URL, headers: Record<string, string> = {}) {
  if (!(username || password) || new Headers(headers).has('authorization')) return headers
  const login = Buffer.from(percentDecode(`${username}:${password}`)).toString('base64')
  return { ...headers, authorization: `Basic ${login}` }
}

/** One request, bounded in time and size. It never retries and never follows a redirect. */
export async function httpCall(url: string, call: HttpCall): Promise<HttpAnswer> {
  // undici takes about 100 ms to load, and most runs never open a socket.
  const { Agent, request } = await import('undici')
  const { method = 'GET', body, signal, timeoutMs, maxBytes } = call
  const describe = (reason: string) => `${method} ${publicUrl(url)}: ${reason}`

  async function send(deadline: AbortSignal): Promise<HttpAnswer> {
    const proxy = call.mayUseProxy ? await proxyFor(url) : undefined
    agent ??= new Agent(AGENT_OPTIONS)
    const response = await request(url, {
      dispatcher: proxy ?? agent,
      method: method as Dispatcher.HttpMethod,
      headers: withLogin(new URL(url), call.headers),
      body,
      signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
    })
    if (response.statusCode === 500) {
      // Python servers close the connection after a 500 without saying so. Calls in flight still finish.
      agent?.close(() => {})
      agent = undefined
    }
    const bytes = await readBounded(response.body, maxBytes)
    if (!bytes) {
      response.body.destroy()
      throw new AnswerTooLargeError(describe(`the answer is larger than the limit of ${inMiB(maxBytes)}`))
    }
    // undici frees the socket on the next turn. A second one would stall on a single-threaded server.
    await setImmediate()
    return { status: response.statusCode, headers: response.headers, text: bytes.toString() }
  }

  return withDeadline(send, timeoutMs, 'the server').catch((error) => {
    if (error instanceof AnswerTooLargeError) throw error
    const reason =
      error instanceof DeadlineError ? `no answer within ${timeoutMs / 1000} s` : messageOf(error)
    throw new NoAnswerError(describe(reason || codeOf(error) || 'the connection failed'))
  })
}

/** A running HTTP server. */
export interface Listening {
  /** Its address, without a trailing slash. */
  url: string
  /** Stops it and drops open connections. */
  close(): Promise<void>
}

/** Serves on loopback only; port 0 takes a free one. */
export async function listen(listener: RequestListener, port = 0): Promise<Listening> {
  // From Node 22 on, importing it also loads fetch, which most runs do not need.
  const { createServer } = await import('node:http')
  const server = createServer({ noDelay: true }, listener)
  const close = () =>
    new Promise<void>((resolve) => {
      server.close(() => resolve())
      server.closeAllConnections()
    })
  return new Promise((resolve, reject) => {
    server.once('error', reject)
    server.listen(port, '127.0.0.1', () =>
      resolve({ url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close }),
    )
  })
}

export function isLoopback(url: string): boolean {
  const { hostname } = new URL(url)
  return hostname === 'localhost' || hostname === '[::1]' || /^127(\.\d+){3}$/.test(hostname)
}
