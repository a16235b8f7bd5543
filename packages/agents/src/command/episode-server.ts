import { randomUUID } from 'node:crypto'
import type { IncomingMessage } from 'node:http'
import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { inMiB, LIMITS, type Listening, lazy, listen, own, readBounded, UsageError } from '@nil-bench/base'

export const serverSdk = lazy(() =>
  import('@modelcontextprotocol/server').catch(() => {
    throw new UsageError(
      'An agent that is a command needs the MCP server package. Install it with `npm install -D @modelcontextprotocol/server`.',
    )
  }),
)

/** `path` is what follows the route's own name. */
export type Route = (request: Request, path: string) => Promise<Response>

async function answer(incoming: IncomingMessage, secret: string, routes: Record<string, Route>) {
  const { method = 'GET', url = '', headersDistinct } = incoming
  const [, given, name = '', ...rest] = url.replace(/\?.*/, '').split('/')
  const route = given === secret ? own(routes, name) : undefined
  if (!route) return new Response('Not found', { status: 404 })
  const bytes = await readBounded(incoming, LIMITS.modelAnswerBytes)
  if (!bytes) return new Response(`The limit is ${inMiB(LIMITS.modelAnswerBytes)}`, { status: 413 })
  const request = new Request(`http://127.0.0.1${url}`, {
    method,
    headers: Object.entries(headersDistinct).map(([key, values = []]) => [key, values.join(', ')]),
    ...(method === 'POST' && { body: new Uint8Array(bytes) }),
  })
  // Check Origin and Host, as a web page can reach loopback too.
  const sdk = await serverSdk()
  return (
    sdk.hostHeaderValidationResponse(request, sdk.localhostAllowedHostnames()) ??
    sdk.originValidationResponse(request, []) ??
    route(request, rest.filter(Boolean).join('/'))
  )
}

/** Serves each route at `<url>/<name>` for one episode. The URL is on loopback, under a path that cannot be guessed. */
export async function serveEpisode(routes: Record<string, Route>): Promise<Listening> {
  const secret = randomUUID()
  const server = await listen(async (incoming, outgoing) => {
    try {
      const { status, headers, body } = await answer(incoming, secret, routes)
      outgoing.writeHead(status, Object.fromEntries(headers)).flushHeaders()
      await pipeline(Readable.from(body ?? []), outgoing)
    } catch {
      // The program has hung up, or sent what HTTP does not allow.
      outgoing.destroy()
    }
  })
  return { url: `${server.url}/${secret}`, close: server.close }
}
