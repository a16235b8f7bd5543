import {
  isObject,
  type JsonObject,
  keepSecret,
  own,
  show,
  UsageError,
  unique,
  validate,
} from '@nil-bench/base'
import * as z from 'zod'
import { type ReadBackend, watchable } from './backend.ts'
import { json2Client, jsonRpcClient } from './odoo-client.ts'
import { httpUrl, readTargets, startReading } from './reading.ts'
import type { Skips } from './watch.ts'

/** Which Odoo to read, as whom, and how much of it. */
export interface OdooWitnessOptions {
  url: string
  /** The name of the database. */
  db: string
  /** The user that the key belongs to. Only JSON-RPC needs it. */
  login?: string | undefined
  /** The key of a user who may see every record: Odoo's record rules silently hide the others. */
  apiKey: string
  /** The models to watch, such as `res.partner`. A write to any other is not seen. */
  models: readonly string[]
  /** Default: `json-rpc` when there is a `login`, else `json-2`, which needs Odoo 19. */
  protocol?: 'json-rpc' | 'json-2' | undefined
  /** The fields to read, by model. Default: all that are stored and not binary. */
  fields?: Readonly<Record<string, readonly string[]>> | undefined
}

const PER_PAGE = 1000
// Without it, archiving a record would look like deleting it.
const context = { active_test: false }

const filled = z.string().min(1)
const settings = z.strictObject({
  url: httpUrl,
  db: filled,
  login: filled.optional(),
  apiKey: filled,
  models: z.array(filled).min(1),
  protocol: z.enum(['json-rpc', 'json-2']).optional(),
  fields: z.record(z.string(), z.array(filled).min(1)).optional(),
})
const descriptions = z
  .record(z.string(), z.object({ type: z.string(), store: z.boolean() }))
  .refine((fields) => 'id' in fields, 'expected the fields of a model')
const page = z.array(
  z.custom<JsonObject & { id: number }>(
    (value) => isObject(value) && Number.isInteger(value.id),
    'expected a record with an id',
  ),
)

type Call = (method: string, named: JsonObject) => Promise<unknown>

async function readModel(call: Call, model: string, chosen?: readonly string[]): Promise<JsonObject[]> {
  const answer = await call('fields_get', { attributes: ['type', 'store'], context })
  const described = validate(descriptions, answer, `fields_get of ${model}`)
  const stored = Object.entries(described).filter(([, { type, store }]) => store && type !== 'binary')
  const fields = unique(['id', ...(chosen ?? stored.map(([name]) => name))])
  const unknown = fields.find((name) => !own(described, name))
  if (unknown) throw new Error(`${model} has no field ${show(unknown)} that this user may read`)
  const links = fields.filter((name) => own(described, name)?.type === 'many2one')
  const records: JsonObject[] = []
  // Some models check access after the limit is applied, so a short page need not be the last.
  for (let last = 0; ; ) {
    const named = { domain: [['id', '>', last]], fields, order: 'id asc', limit: PER_PAGE, context }
    const rows = validate(page, await call('search_read', named), `search_read of ${model}`)
    if (rows.length === 0) return records
    for (const row of rows) {
      if (row.id <= last) throw new Error(`search_read of ${model} did not answer in the order of the ids`)
      last = row.id
      // A link reads as [id, name], so renaming one record would seem to change all that point to it.
      for (const name of links) if (Array.isArray(row[name])) row[name] = row[name][0] ?? false
      records.push(row)
    }
  }
}

/** Reads the named models of an Odoo database, archived records included. A many2one reads as its id. */
export function odooWitness(options: OdooWitnessOptions): ReadBackend {
  const { login, models, protocol, fields, ...access } = validate(settings, options, 'odooWitness')
  keepSecret(access.apiKey)
  if (protocol === 'json-rpc' && !login)
    throw new UsageError("odooWitness: json-rpc needs a login. Give one, or set protocol to 'json-2'.")
  const stray = Object.keys(fields ?? {}).find((model) => !models.includes(model))
  if (stray) throw new UsageError(`odooWitness: fields names ${show(stray)}, which is not among the models.`)
  const client = login && protocol !== 'json-2' ? jsonRpcClient(access, login) : json2Client(access)
  const read = (skips: Skips) => {
    const send = startReading()
    return readTargets(
      unique(models).filter((model) => !skips(model)),
      (model) => readModel((method, named) => client(send, model, method, named), model, own(fields, model)),
    )
  }
  return watchable((skips) => ({ read: () => read(skips) }), { label: 'odoo' })
}
