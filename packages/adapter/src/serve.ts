import type { IncomingMessage } from 'node:http'
import { LIMITS, type Listening, listen, readBounded, tryParseJson } from '@nil-bench/base'
import type { NilHandler, NilResponse } from '@nil-bench/protocol'
import { problem } from './create-adapter.ts'

/** How `serve` listens. */
interface ServeOptions {
  /** Default: a free port. */
  port?: number
  /** The largest request body. Default: 1 MiB. */
  maxBodyBytes?: number
}

async function handle(
  adapter: NilHandler,
  incoming: IncomingMessage,
  maxBodyBytes: number,
): Promise<NilResponse> {
  const { method, url = '/', headers } = incoming
  if (method !== 'GET' && method !== 'POST') return problem(405, 'Use GET or POST')
  const bytes = await readBounded(incoming, maxBodyBytes)
  if (!bytes) return problem(413, `The body is larger than ${maxBodyBytes} bytes`)
  const body = tryParseJson(bytes.toString())
  if (method === 'POST' && body === undefined) return problem(400, 'The body is not JSON')
  const token = /^Bearer (.+)$/i.exec(headers.authorization ?? '')?.[1]
  return adapter({ method, path: url.split('?', 1)[0] ?? url, token, body })
}

/** Puts an adapter on HTTP, on loopback only. */
export function serve(
  adapter: NilHandler,
  { port, maxBodyBytes = LIMITS.requestBytes }: ServeOptions = {},
): Promise<Listening> {
  return listen(async (incoming, outgoing) => {
    const { status, body } = await handle(adapter, incoming, maxBodyBytes).catch(() =>
      problem(500, 'Internal error'),
    )
    const isText = typeof body === 'string'
    const text = isText ? body : (JSON.stringify(body) ?? '')
    outgoing.writeHead(status, {
      'content-type': isText ? 'text/plain' : status < 400 ? 'application/json' : 'application/problem+json',
      'content-length': Buffer.byteLength(text),
      ...(status === 413 && { connection: 'close' }),
    })
    outgoing.end(text)
  }, port)
}
