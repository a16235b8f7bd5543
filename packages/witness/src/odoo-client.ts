import {
  type Json,
  type JsonObject,
  jsonObject,
  printable,
  publicUrl,
  scrub,
  show,
  validate,
} from '@nil-bench/base'
import * as z from 'zod'
import type { Send } from './reading.ts'
import { jsonOf } from './url.ts'

interface Access {
  url: string
  db: string
  apiKey: string
}

/** Calls a model-level method with named arguments, which both protocols take. */
export type OdooClient = (send: Send, model: string, method: string, named: JsonObject) => Promise<unknown>

const described = z.object({ message: z.string() })
const failure = described.extend({ data: described.optional().catch(undefined) })

async function post(send: Send, url: string, body: Json, headers: Record<string, string> = {}) {
  const call = { method: 'POST', headers: { 'content-type': 'application/json', ...headers } }
  return jsonOf(url, await send(url, { ...call, body: JSON.stringify(body) }))
}

export function json2Client({ url, db, apiKey }: Access): OdooClient {
  const headers = { authorization: `bearer ${apiKey}`, 'x-odoo-database': db }
  return (send, model, method, named) =>
    post(send, `${url}/json/2/${encodeURIComponent(model)}/${method}`, named, headers)
}

export function jsonRpcClient({ url, db, apiKey }: Access, login: string): OdooClient {
  const address = `${url}/jsonrpc`
  async function call(send: Send, service: string, method: string, args: Json[]) {
    const body = { jsonrpc: '2.0', method: 'call', id: 1, params: { service, method, args } }
    const { error, result } = validate(jsonObject, await post(send, address, body), publicUrl(address))
    if (error === undefined || error === null) return result
    // The outer message is "Odoo Server Error" whatever went wrong.
    const { data: known } = failure.safeParse(error)
    const reason = scrub(known?.data?.message ?? known?.message ?? JSON.stringify(error))
    throw new Error(printable(`${publicUrl(address)} answered the error ${show(reason)}`))
  }
  async function logIn(send: Send): Promise<number> {
    const found = await call(send, 'common', 'authenticate', [db, login, apiKey, {}])
    if (found === false) throw new Error(`Odoo refused the login or the API key for the database ${show(db)}`)
    return validate(z.int(), found, `${publicUrl(address)}, the user's id`)
  }
  let uid: Promise<number> | undefined
  return async (send, model, method, named) => {
    uid ??= logIn(send).catch((error) => {
      uid = undefined
      throw error
    })
    // Its first parameter has another name before Odoo 16.
    const { domain = [], ...rest } = named
    const args = method === 'search_count' ? [[domain], rest] : [[], named]
    return call(send, 'object', 'execute_kw', [db, await uid, apiKey, model, method, ...args])
  }
}
