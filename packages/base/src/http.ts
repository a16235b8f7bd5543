import type * as Http from 'node:http'
import type { IncomingMessage, RequestListener } from 'node:http'
import { createRequire } from 'node:module'
import type { AddressInfo } from 'node:net'
import { lazy } from './collections.ts'
import { codeOf, messageOf } from './errors.ts'
import { inMiB } from './limits.ts'
import { publicUrl } from './secrets.ts'

export interface HttpCall {
  method?: string
  headers?: Record<string, string>
  body?: string | Uint8Array
  timeoutMs: number
  maxBytes: number
  signal?: AbortSignal
}

export interface HttpAnswer {
  status: number
  headers: IncomingMessage['headers']
  text: string
}

/** No whole answer came. Whether the server acted on the request is unknown. */
export class NoAnswerError extends Error {
  override name = 'NoAnswerError'
}

// Most runs never open a socket, and this module is slow to load.
const http = lazy((): typeof Http => createRequire(import.meta.url)('node:http'))

// Idle sockets are dropped well before servers drop them, so that no request races a closing one.
const agent = lazy(() => new (http().Agent)({ keepAlive: true, timeout: 1000 }))

/** The bytes of a stream, or `undefined` as soon as there are too many. */
export function readBounded(stream: IncomingMessage, maxBytes: number): Promise<Buffer | undefined> {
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

/** One request, bounded in time and size. It never retries and never follows a redirect. */
export async function httpCall(url: string, call: HttpCall): Promise<HttpAnswer> {
  const secure = url.startsWith('https:')
  const send = secure ? (await import('node:https')).request : http().request
  const { method = 'GET', headers, signal } = call
  return new Promise((resolve, reject) => {
    const request = send(url, { method, headers, signal, agent: secure ? undefined : agent() })
    const giveUp = (reason: string) => {
      clearTimeout(timer)
      reject(new NoAnswerError(`${method} ${publicUrl(url)}: ${reason}`))
      request.destroy()
    }
    const onError = (error: unknown) => giveUp(messageOf(error) || codeOf(error) || 'the connection failed')
    const timer = setTimeout(giveUp, call.timeoutMs, `no answer within ${call.timeoutMs / 1000} s`)
    request.on('error', onError)
    request.on('response', (response) => {
      // Python's servers close the connection after a crash without saying so.
      if (response.statusCode === 500) request.shouldKeepAlive = false
      readBounded(response, call.maxBytes).then((body) => {
        if (!body) return giveUp(`the answer is larger than the limit of ${inMiB(call.maxBytes)}`)
        clearTimeout(timer)
        resolve({ status: response.statusCode ?? 0, headers: response.headers, text: body.toString() })
      }, onError)
    })
    request.end(call.body)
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
export function listen(listener: RequestListener, port = 0): Promise<Listening> {
  const server = http().createServer({ noDelay: true }, listener)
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
