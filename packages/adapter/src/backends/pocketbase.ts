import { randomUUID } from 'node:crypto'
import {
  httpCall,
  type JsonObject,
  jsonObject,
  keepSecret,
  LIMITS,
  own,
  sameJson,
  show,
  tryParseJson,
} from '@nil-bench/base'
import * as z from 'zod'
import { type Backend, type StoredRecord, WriteRejected } from '../backend.ts'

/** A PocketBase server, and a superuser of it. */
interface PocketBaseOptions {
  url: string
  email: string
  password: string
}

const PAGE = 500
const sessionSchema = z.object({ token: z.string() })
const pageSchema = z.object({ items: z.array(jsonObject) })

function toRecord({ collectionId: _id, collectionName: _name, ...record }: JsonObject): StoredRecord {
  return { ...record, id: String(record.id) }
}

/** Builds a filter from the conditions that need no escaping; the caller compares every field again. */
function filterFor(match: JsonObject): string {
  const isSafe = ([name, value]: [string, unknown]) =>
    /^\w+$/.test(name) &&
    (typeof value === 'string'
      ? !/["\\\p{Cc}]/u.test(value)
      : typeof value === 'boolean' || Number.isSafeInteger(value))
  return Object.entries(match)
    .filter(isSafe)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join('&&')
}

/** A backend in PocketBase, with a collection for each target. The collections must exist. */
export function pocketBaseBackend({ url, email, password }: PocketBaseOptions): Backend {
  keepSecret(password)
  let token: Promise<string> | undefined

  async function send(method: string, path: string, authorization: string, body?: JsonObject) {
    const { status, text } = await httpCall(`${url.replace(/\/$/, '')}/api/collections/${path}`, {
      method,
      headers: { authorization, 'content-type': 'application/json' },
      body: JSON.stringify(body),
      timeoutMs: 10_000,
      maxBytes: LIMITS.adapterAnswerBytes,
    })
    return { status, body: tryParseJson(text) }
  }

  async function logIn(): Promise<string> {
    try {
      const { status, body } = await send('POST', '_superusers/auth-with-password', '', {
        identity: email,
        password,
      })
      if (status !== 200) throw new Error(`PocketBase refused the login with HTTP ${status}`)
      return keepSecret(sessionSchema.parse(body).token)
    } catch (error) {
      token = undefined
      throw error
    }
  }

  async function call(method: string, target: string, rest: string, body?: JsonObject) {
    const attempt = async () => {
      token ??= logIn()
      return send(method, `${encodeURIComponent(target)}/records${rest}`, await token, body)
    }
    let answer = await attempt()
    if (answer.status === 401 || answer.status === 403) {
      token = undefined
      answer = await attempt()
    }
    if (answer.status < 300 || (answer.status === 404 && method === 'GET' && rest.startsWith('/')))
      return answer
    const message = `PocketBase answered HTTP ${answer.status} ${show(answer.body)}`
    throw answer.status === 400 || answer.status === 404 ? new WriteRejected(message) : new Error(message)
  }

  const at = (id: string) => `/${encodeURIComponent(id)}`
  return {
    newId: () => randomUUID().replaceAll('-', '').slice(-15),
    async get(target, id) {
      // Anything else is no PocketBase id, and `..` or an empty one would name another route.
      if (!/^[\w-]+$/.test(id)) return undefined
      const { status, body } = await call('GET', target, at(id))
      return status === 404 ? undefined : toRecord(jsonObject.parse(body))
    },
    async find(target, match, limit) {
      const found: StoredRecord[] = []
      for (let page = 1, isFull = true; isFull && found.length < limit; page++) {
        const query = new URLSearchParams({
          page: String(page),
          perPage: String(PAGE),
          sort: 'id',
          skipTotal: '1',
          filter: filterFor(match),
        })
        const { items } = pageSchema.parse((await call('GET', target, `?${query}`)).body)
        found.push(
          ...items
            .filter((item) =>
              Object.entries(match).every(([name, value]) => sameJson(own(item, name), value)),
            )
            .map(toRecord),
        )
        isFull = items.length === PAGE
      }
      return found.slice(0, limit)
    },
    insert: async (target, data, id) =>
      toRecord(jsonObject.parse((await call('POST', target, '', { ...data, ...(id && { id }) })).body)).id,
    update: async (target, id, patch) => void (await call('PATCH', target, at(id), patch)),
    remove: async (target, id) => void (await call('DELETE', target, at(id))),
  }
}
