import type { IncomingMessage, ServerResponse } from 'node:http'
import { pipeline } from 'node:stream/promises'
import {
  codeOf,
  inMiB,
  isObject,
  type Listening,
  listen,
  messageOf,
  own,
  readBounded,
  validate,
} from '@nil-bench/base'
import type { FaultSwitch } from '../faults.ts'
import { httpUrl } from '../reading.ts'
import { changedFields } from '../snapshot.ts'
import { MAX_BODY_BYTES, textOf } from './body.ts'
import type { WriteCall } from './call.ts'
import { odooCall } from './odoo-calls.ts'
import { type Edit, valueAt } from './payload.ts'
import { type RecordedWrite, recordsOf } from './record.ts'
import { plainCall, pocketBaseCall } from './rest-calls.ts'
import { openUpstream, passedHeaders } from './upstream.ts'

const WRITES_KEPT = 10_000

function fail(response: ServerResponse, status: number, message: string): void {
  const body = JSON.stringify({ status, message })
  // Python's xmlrpc.client reads an error only if it has a length, and else fails its next call too.
  const headers = { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) }
  if (response.headersSent) response.destroy()
  else response.writeHead(status, headers).end(body)
}

function passHead(answer: IncomingMessage, response: ServerResponse): ServerResponse {
  response.sendDate = false
  return response.writeHead(answer.statusCode ?? 502, answer.statusMessage, passedHeaders(answer))
}

/** Each change with the fields that the backend is to get, and the new body if any of them differ. */
function tampered({ payload, changes }: WriteCall, faults: FaultSwitch) {
  const edits: Edit[] = []
  const sent = changes.map((change) => {
    const path = change.fieldsAt
    const before = path && valueAt(payload?.value, path)
    if (!path || !isObject(before)) return { change, fields: {} }
    const after = faults.tamper(before)
    for (const name of changedFields({ before, after })) edits.push({ path, name, value: own(after, name) })
    return { change, fields: after }
  })
  return { sent, text: edits.length > 0 ? payload?.rewrite(edits) : undefined }
}

/**
 * Stands between an adapter and its backend on loopback, and does what `faults` says to the calls that pass.
 * Its `url` has the path of `backendUrl` and takes its place. `writes` holds the latest accepted writes.
 */
export async function startFaultProxy(
  backendUrl: string,
  faults: FaultSwitch,
  port?: number,
): Promise<Listening & { writes: readonly RecordedWrite[] }> {
  const backend = new URL(validate(httpUrl, backendUrl, 'The URL of the backend'))
  const prefix = backend.pathname.replace(/\/$/, '')
  const upstream = await openUpstream(backend)
  const writes: RecordedWrite[] = []

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await readBounded(request, MAX_BODY_BYTES)
    if (!body) return fail(response, 413, `nil-bench's proxy takes at most ${inMiB(MAX_BODY_BYTES)}`)
    const text = textOf(request, body)
    const incoming = { method: request.method ?? 'GET', path: request.url?.split('?')[0] ?? '', text }
    const call = pocketBaseCall(incoming) ?? odooCall(incoming) ?? plainCall(incoming)
    // Treat logins like writes here, so that only an outage blocks them.
    if (faults.blocks(call.kind !== 'read')) return fail(response, 503, 'nil-bench made the backend fail')
    if (call.kind !== 'write') {
      const answer = await upstream.send(request, body)
      return pipeline(answer, passHead(answer, response))
    }

    // Nothing below depends on the client, so a write runs to its end even if the client hangs up.
    const { sent, text: edited } = tampered(call, faults)
    const answer = await upstream.send(request, body, edited ? Buffer.from(edited) : undefined)
    const bytes = await readBounded(answer, MAX_BODY_BYTES)
    if (!bytes) {
      answer.destroy()
      throw new Error(`its answer is larger than the limit of ${inMiB(MAX_BODY_BYTES)}`)
    }
    const ids = (answer.statusCode ?? 502) < 300 && call.idsFrom(textOf(answer, bytes))
    if (ids) {
      for (const write of sent.flatMap(({ change, fields }, i) => recordsOf(change, fields, ids[i])))
        writes.push(write)
      writes.splice(0, writes.length - WRITES_KEPT)
      if (await faults.afterWrite())
        return fail(response, 500, 'nil-bench made the backend fail after it wrote')
    }
    passHead(answer, response).end(bytes)
  }

  const server = await listen((request, response) => {
    serve(request, response).catch((error) =>
      fail(
        response,
        502,
        `nil-bench's proxy got no answer from the backend: ${messageOf(error) || codeOf(error)}`,
      ),
    )
  }, port)
  const close = async () => {
    await server.close()
    upstream.close()
  }
  return { url: server.url + prefix, writes, close }
}
