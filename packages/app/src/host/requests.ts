import { groupBy, type Json, type JsonObject, mapValues, tryParseJson } from '@nil-bench/base'
import type { ReadBackend, WitnessSource } from '@nil-bench/witness'
import { isTheApps } from '../containment/containment.ts'

/** The target under which an msw server's requests show. */
export const REQUESTS = 'requests'

type Listener = (event: { request: Request }) => void

/** The part of msw's `setupServer()` that a witness needs. */
export interface MswServer {
  listen(): void
  events: {
    on(event: 'request:start', listener: never): unknown
    removeListener(event: 'request:start', listener: never): unknown
  }
}

const isMswServer = (source: unknown): source is MswServer =>
  typeof Object(source).listen === 'function' && typeof Object(source).events?.on === 'function'

async function bodyOf(request: Request): Promise<Json> {
  if (/form/i.test(request.headers.get('content-type') ?? '')) {
    const fields = [
      ...(await request
        .clone()
        .formData()
        .catch(() => [])),
    ]
    const texts = await Promise.all(
      fields.map(async ([name, value]) => ({
        name,
        text: typeof value === 'string' ? value : await value.text(),
      })),
    )
    const byName = Object.fromEntries(groupBy(texts, ({ name }) => name))
    if (fields.length > 0)
      return mapValues(byName, (same) => (same.length > 1 ? same.map(({ text }) => text) : same[0].text))
  }
  const text = await request.text()
  return text === '' ? null : (tryParseJson(text) ?? text)
}

/** Headers that say how a message is made. A stored file's type would match one by chance. */
const FORM = /^(accept|content-(type|length|encoding)|user-agent)/

/** The requests that an app's tools send, which are its effects where it has no database. */
export class RequestLog {
  #requests: Promise<JsonObject>[] = []
  /** They hold credentials, so they are in no row that a report could show. */
  #headers: Headers[] = []

  readonly #note: Listener = ({ request }) => {
    // A model's, a witness's and an MCP client's requests pass through msw too.
    if (!isTheApps() || request.headers.has('mcp-protocol-version')) return
    const [id, { method, url }] = [this.#requests.length + 1, request]
    this.#headers.push(request.headers)
    // A body that breaks off must not hide where the request went.
    this.#requests.push(
      bodyOf(request.clone())
        .catch(() => null)
        .then((body) => ({ id, method, url, body })),
    )
  }

  /** The same witness, with a reader of requests in the place of each msw server. */
  within(source: WitnessSource | MswServer | readonly (WitnessSource | MswServer)[]): WitnessSource {
    if (Array.isArray(source)) return source.map((one) => this.within(one))
    if (!isMswServer(source)) return source as WitnessSource
    source.events.on('request:start', this.#note as never)
    const read: ReadBackend = async () => ({ [REQUESTS]: await Promise.all(this.#requests) })
    return Object.assign(read, {
      label: 'msw',
      blindSpots: ['the headers of requests, except for a hidden value'],
      close: () => void source.events.removeListener('request:start', this.#note as never),
    })
  }

  /** The values of a request's headers, by its id. */
  headersOf(id: string): string[] {
    return [...(this.#headers[Number(id) - 1] ?? [])].flatMap(([name, value]) =>
      FORM.test(name) ? [] : value,
    )
  }

  clear(): void {
    this.#headers = []
    this.#requests = []
  }
}

/** Whether an effect is a request that only asks for something. */
export const isQuery = ({ target, after }: { target: string; after?: JsonObject | undefined }) =>
  target === REQUESTS && ['GET', 'HEAD', 'OPTIONS'].includes(String(after?.method))
