import { isObject, type JsonObject, keepSecret, publicUrl, validate } from '@nil-bench/base'
import * as z from 'zod'
import { type ReadBackend, watchable } from './backend.ts'
import { httpUrl, readTargets, type Send, startReading } from './reading.ts'
import { fetchJson, jsonOf } from './url.ts'
import { rowsOf, type Skips, type Targets } from './watch.ts'

/** The address of a PocketBase, and either a superuser's login or a superuser's token. */
export type PocketBaseWitnessOptions =
  { url: string; email: string; password: string } | { url: string; token: string }

const PER_PAGE = 1000

/** The target that holds each collection's fields and API rules. It is the name of PocketBase's own table. */
export const COLLECTIONS_TARGET = '_collections'
// Every login writes to these, the witness's own too.
const LOGIN_RECORDS = ['_authOrigins', '_mfas', '_otps']

const filled = z.string().min(1)
const withLogin = z.strictObject({ url: httpUrl, email: filled, password: filled })
const withToken = z.strictObject({ url: httpUrl, token: filled })
const session = z.object({ token: filled })
const collections = z.array(z.object({ name: filled, type: filled }))
const record = z.custom<JsonObject & { id: string }>(
  (value) => isObject(value) && typeof value.id === 'string',
  'expected a record with an id',
)
const page = z.object({ items: z.array(record), perPage: z.int().positive() })

class RefusedError extends Error {}

/** Uses keyset pagination: with page numbers, a concurrent delete could make it skip a record. */
async function readList(send: Send, url: string, token: string): Promise<JsonObject[]> {
  const records = new Map<string, JsonObject>()
  const query = new URLSearchParams({ perPage: String(PER_PAGE), sort: 'id', skipTotal: '1' })
  for (;;) {
    const answer = await send(`${url}?${query}`, { headers: { authorization: token } })
    if (answer.status === 401 || answer.status === 403)
      throw new RefusedError(`${publicUrl(url)} answered HTTP ${answer.status}: it needs a superuser`)
    const { items, perPage } = validate(page, jsonOf(url, answer), publicUrl(url))
    for (const item of items) {
      if (records.has(item.id)) throw new Error(`${publicUrl(url)} answered the same record twice`)
      records.set(item.id, item)
    }
    // The server silently caps the page size, so compare with the `perPage` that it returns.
    if (items.length < perPage) return [...records.values()]
    query.set('filter', `id>${JSON.stringify(items.at(-1)?.id)}`)
  }
}

async function readCollections(url: string, token: string, skips: Skips): Promise<Targets> {
  const send = startReading()
  const list = `${url}/api/collections`
  // Only a superuser may list collections, so this fails for a user whose record lists would be filtered.
  const definitions = (await readList(send, list, token)).filter(({ name }) => !skips(String(name)))
  const names = validate(collections, definitions, publicUrl(list))
    .filter(({ name, type }) => type !== 'view' && !LOGIN_RECORDS.includes(name))
    .map(({ name }) => name)
  const targets = await readTargets(names.sort(), (name) =>
    readList(send, `${list}/${encodeURIComponent(name)}/records`, token),
  )
  return new Map(targets).set(
    COLLECTIONS_TARGET,
    rowsOf(() => definitions),
  )
}

async function logIn({ url, email, password }: z.output<typeof withLogin>): Promise<string> {
  const address = `${url}/api/collections/_superusers/auth-with-password`
  const answer = await fetchJson(address, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ identity: email, password }),
  })
  return keepSecret(validate(session, answer, publicUrl(address)).token)
}

/** Reads a PocketBase as a superuser: its records, its superusers, and the fields and API rules of each collection. */
export function pocketBaseWitness(options: PocketBaseWitnessOptions): ReadBackend {
  const schema = isObject(options) && 'token' in options ? withToken : withLogin
  const access = validate(schema, options, 'pocketBaseWitness')
  keepSecret('token' in access ? access.token : access.password)
  let token: Promise<string> | undefined
  const read = async (skips: Skips) => {
    if ('token' in access) return readCollections(access.url, access.token, skips)
    const known = token
    if (known) {
      try {
        return await readCollections(access.url, await known, skips)
      } catch (error) {
        if (!(error instanceof RefusedError)) throw error
        // Another read may have logged in again already.
        if (token === known) token = undefined
      }
    }
    token ??= logIn(access).catch((error) => {
      token = undefined
      throw error
    })
    return readCollections(access.url, await token, skips)
  }
  return watchable((skips) => ({ read: () => read(skips) }), { label: 'pocketbase', isComplete: true })
}
