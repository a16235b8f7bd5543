import {
  httpCall,
  isObject,
  type Json,
  type JsonObject,
  jsonObject,
  keepSecret,
  LIMITS,
  mapValues,
  own,
  show,
  tryParseJson,
} from '@nil-bench/base'
import * as z from 'zod'
import { type Backend, type StoredRecord, WriteRejected } from '../backend.ts'
import type { TargetDefinition } from '../definition.ts'

/** An Odoo server, and a user of it. */
interface OdooOptions {
  url: string
  db: string
  login: string
  /** An API key, or the user's password. */
  apiKey: string
}

// Archived records stay in reach, and Odoo neither logs a message for a write nor mails its followers.
const context = { active_test: false, tracking_disable: true }
const fieldsSchema = z.record(
  z.string(),
  z.object({ type: z.string(), store: z.boolean().optional(), readonly: z.boolean().optional() }),
)
const UNWRITTEN = /^(binary|one2many|many2many)$/

/** Odoo has `false` for every empty value, and `[id, name]` for a link. */
const fromOdoo = (value: Json, type: string | undefined): Json =>
  value === false && type !== 'boolean'
    ? null
    : type === 'many2one' && Array.isArray(value)
      ? String(value[0])
      : value

const toOdoo = (value: Json, type: string | undefined): Json =>
  value === null ? false : type === 'many2one' ? Number(value) || false : value

/** A backend in Odoo, over JSON-RPC, with a model for each target. Odoo picks the ids. */
export function odooBackend(
  { url, db, login, apiKey }: OdooOptions,
  targets: Record<string, TargetDefinition>,
): Backend {
  keepSecret(apiKey)
  const described = new Map<string, z.output<typeof fieldsSchema>>()
  let uid: Json | undefined

  async function send(service: string, method: string, args: Json[]): Promise<Json> {
    const { status, text } = await httpCall(`${url.replace(/\/$/, '')}/jsonrpc`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ jsonrpc: '2.0', method: 'call', id: 1, params: { service, method, args } }),
      timeoutMs: 30_000,
      maxBytes: LIMITS.adapterAnswerBytes,
    })
    const body = tryParseJson(text)
    if (status !== 200 || !isObject(body)) throw new Error(`Odoo answered HTTP ${status} ${show(text)}`)
    // Odoo rolls a call back before it reports an error of its own.
    const { name, message } = Object(Object(body.error).data)
    if (body.error)
      throw new (
        /^(odoo\.exceptions|builtins\.ValueError|psycopg2\.errors)/.test(name) ? WriteRejected : Error
      )(`Odoo answered ${show(message, 300)}`)
    return body.result ?? null
  }

  async function call(model: string, method: string, args: Json[], named: JsonObject = {}): Promise<Json> {
    uid ||= await send('common', 'authenticate', [db, login, apiKey, {}])
    if (!uid) throw new Error(`Odoo refused the login or the API key for the database ${show(db)}`)
    return send('object', 'execute_kw', [db, uid, apiKey, model, method, args, { ...named, context }])
  }

  async function fieldsOf(model: string) {
    if (!described.has(model))
      described.set(
        model,
        fieldsSchema.parse(
          await call(model, 'fields_get', [], { attributes: ['type', 'store', 'readonly'] }),
        ),
      )
    return described.get(model) ?? {}
  }

  async function valuesFor(model: string, data: JsonObject): Promise<JsonObject> {
    const fields = await fieldsOf(model)
    return mapValues(data, (value, name) => toOdoo(value, own(fields, name)?.type))
  }

  async function find(model: string, match: JsonObject, limit: number): Promise<StoredRecord[]> {
    if ('id' in match && !/^[1-9]\d{0,8}$/.test(String(match.id))) return []
    const all = await fieldsOf(model)
    const writable = Object.entries(all).filter(
      ([, { type, store, readonly }]) => store && !readonly && !UNWRITTEN.test(type),
    )
    const fields = Object.keys(own(targets, model)?.fields ?? Object.fromEntries(writable))
    const domain = Object.entries(await valuesFor(model, match)).map(([name, value]) => [
      name,
      '=',
      name === 'id' ? Number(value) : value,
    ])
    const rows = z
      .array(jsonObject)
      .parse(await call(model, 'search_read', [domain], { fields, limit, order: 'id' }))
    return rows.map((row) => ({
      ...mapValues(row, (value, name) => fromOdoo(value, own(all, name)?.type)),
      id: String(row.id),
    }))
  }

  return {
    find,
    get: async (model, id) => (await find(model, { id }, 1))[0],
    insert: async (model, data) => String(await call(model, 'create', [await valuesFor(model, data)])),
    update: async (model, id, patch) =>
      void (await call(model, 'write', [[Number(id)], await valuesFor(model, patch)])),
    remove: async (model, id) => void (await call(model, 'unlink', [[Number(id)]])),
  }
}
