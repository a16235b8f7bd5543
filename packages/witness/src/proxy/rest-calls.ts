import { unescape as decode } from 'node:querystring'
import { own, tryParseJson } from '@nil-bench/base'
import * as z from 'zod'
import type { Call, Change, Incoming } from './call.ts'
import { jsonPayload, type Path, valueAt } from './payload.ts'

const OPERATIONS = { POST: 'create', PUT: 'update', PATCH: 'update', DELETE: 'delete' }
const RECORDS = /\/api\/collections\/([^/]+)\/records(?:\/([^/?]+))?\/?(?:\?|$)/
const NOT_RECORDS = /\/api\/(?:(?:collections|admins)(?:\/|$)|(?:health|realtime|files\/token)$)/

const batch = z.object({ requests: z.array(z.object({ method: z.string(), url: z.string() })) })

function changeOf(method: string, target: string, id: string | undefined, fieldsAt: Path): Change {
  const operation = own(OPERATIONS, method) ?? method.toLowerCase()
  return { operation, target: decode(target), ids: id ? [decode(id)] : [], fieldsAt }
}

function singleCall({ method, text }: Incoming, target: string, id: string | undefined): Call {
  if (method === 'OPTIONS') return { kind: 'other' }
  if (method === 'GET' || method === 'HEAD') return { kind: 'read' }
  return {
    kind: 'write',
    payload: jsonPayload(text),
    changes: [changeOf(method, target, id, [])],
    idsFrom: (answer) => [valueAt(tryParseJson(answer), ['id'])],
  }
}

function batchCall({ text }: Incoming): Call | undefined {
  const payload = jsonPayload(text)
  const changes = batch.safeParse(payload?.value).data?.requests.map(({ method, url }, i) => {
    const [, target = '', id] = RECORDS.exec(url) ?? []
    return changeOf(method.toUpperCase(), target, id, ['requests', i, 'body'])
  })
  if (!changes?.every(({ target }) => target)) return undefined
  const idsFrom = (answer: string) => {
    const results = tryParseJson(answer)
    return changes.map((_, i) => valueAt(results, [i, 'body', 'id']))
  }
  return { kind: 'write', payload, changes, idsFrom }
}

export function pocketBaseCall(request: Incoming): Call | undefined {
  const [, target, id] = RECORDS.exec(request.path) ?? []
  if (target) return singleCall(request, target, id)
  if (request.path.endsWith('/api/batch')) return batchCall(request)
  return NOT_RECORDS.test(request.path) ? { kind: 'other' } : undefined
}

/** Fallback for other REST backends: a POST path ends in a target, and other paths in a target and an id. */
export function plainCall(request: Incoming): Call {
  const steps = request.path.split('/').filter(Boolean)
  const id = request.method !== 'POST' && steps.length > 1 ? steps.pop() : undefined
  return singleCall(request, steps.at(-1) ?? '', id)
}
