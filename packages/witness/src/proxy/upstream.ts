import type { IncomingMessage } from 'node:http'
import { unescape as decode } from 'node:querystring'
import { keepSecret } from '@nil-bench/base'

// Hop-by-hop headers, which a proxy must not forward.
const PER_CONNECTION = [
  'connection',
  'keep-alive',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
]

/** The headers of a message in their own order and spelling, names and values in turn. */
export function passedHeaders({ rawHeaders }: IncomingMessage, without: readonly string[] = []): string[] {
  const dropped = new Set([...PER_CONNECTION, ...without])
  return rawHeaders.filter((_, i) => !dropped.has(rawHeaders[i - (i % 2)]?.toLowerCase() ?? ''))
}

export interface Upstream {
  /** Passes a request on. A `rewritten` body takes the place of its own, and is not compressed. */
  send(request: IncomingMessage, body: Buffer, rewritten?: Buffer): Promise<IncomingMessage>
  close(): void
}

export async function openUpstream({ protocol, origin, host, username, password }: URL): Promise<Upstream> {
  const transport = await (protocol === 'https:' ? import('node:https') : import('node:http'))
  // No keep-alive: a write that failed on a stale connection could not be retried safely.
  const agent = new transport.Agent({ keepAlive: false })
  const login = Buffer.from(`${decode(username)}:${keepSecret(decode(password))}`).toString('base64')
  const basic = username || password ? ['Authorization', `Basic ${keepSecret(login)}`] : []
  const send: Upstream['send'] = (request, body, rewritten) => {
    const { method, url: path, headers: given } = request
    const bytes = rewritten ?? body
    const hasBody = 'content-length' in given || 'transfer-encoding' in given
    const headers = [
      ...['Host', host],
      ...passedHeaders(request, [
        'host',
        'expect',
        'content-length',
        ...(rewritten ? ['content-encoding'] : []),
      ]),
      ...(given.authorization ? [] : basic),
      ...(hasBody ? ['Content-Length', String(bytes.length)] : []),
    ]
    return new Promise((resolve, reject) => {
      transport.request(origin, { method, path, headers, agent }, resolve).on('error', reject).end(bytes)
    })
  }
  return { send, close: () => agent.destroy() }
}
