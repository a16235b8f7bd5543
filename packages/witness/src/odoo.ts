import { keepSecret, own, show, UsageError, validate } from '@nil-bench/base'
import * as z from 'zod'
import { type ReadBackend, type Wanted, watchable } from './backend.ts'
import { json2Client, jsonRpcClient } from './odoo-client.ts'
import { type Call, ModelCopy } from './odoo-model.ts'
import { httpUrl, readTargets, type Send, startReading } from './reading.ts'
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
  /** Models to watch besides those that the adapter declares and the usual sensitive ones. No other is seen. */
  models?: readonly string[] | undefined
  /** Default: `json-rpc` when there is a `login`, else `json-2`, which needs Odoo 19. */
  protocol?: 'json-rpc' | 'json-2' | undefined
  /** The fields to read, by model. Default: those that are stored and not binary, and those that the adapter writes. */
  fields?: Readonly<Record<string, readonly string[]>> | undefined
}

const filled = z.string().min(1)
const settings = z.strictObject({
  url: httpUrl,
  db: filled,
  login: filled.optional(),
  apiKey: filled,
  models: z.array(filled).default([]),
  protocol: z.enum(['json-rpc', 'json-2']).optional(),
  fields: z.record(z.string(), z.array(filled).min(1)).optional(),
})

/** Reads models of an Odoo database, archived records included. A many2one reads as its id. */
export function odooWitness(options: OdooWitnessOptions): ReadBackend {
  const { login, models, protocol, fields, ...access } = validate(settings, options, 'odooWitness')
  keepSecret(access.apiKey)
  if (protocol === 'json-rpc' && !login)
    throw new UsageError("odooWitness: json-rpc needs a login. Give one, or set protocol to 'json-2'.")
  const client = login && protocol !== 'json-2' ? jsonRpcClient(access, login) : json2Client(access)
  const caller =
    (send: Send, model: string): Call =>
    (method, named) =>
      client(send, model, method, named)
  const copies = new Map(models.map((model) => [model, new ModelCopy(model, own(fields, model))]))

  /** A model that is absent or forbidden is left out, and nothing is written there. */
  async function cover({ declared, others }: Wanted) {
    const errors: unknown[] = []
    for (const model of [...declared.keys(), ...others.filter((name) => /^\w+(\.\w+)+$/.test(name))]) {
      const copy = new ModelCopy(model, own(fields, model), declared.get(model))
      const failed = await copy.update(caller(startReading(), model)).then(
        () => false,
        (error) => errors.push(error),
      )
      if (!failed || copies.has(model)) copies.set(model, copy)
    }
    if (copies.size === 0) throw errors[0]
  }

  async function read(skips: Skips) {
    const stray = Object.keys(fields ?? {}).find((model) => !copies.has(model))
    if (stray) throw new Error(`\`fields\` names ${show(stray)}, which is not among the models`)
    if (copies.size === 0) throw new Error('it has no model to read. List some in `models`')
    const send = startReading()
    const watched = [...copies].filter(([model]) => !skips(model))
    const update = (model: string) => (copies.get(model) as ModelCopy).update(caller(send, model))
    const names = watched.map(([model]) => model)
    const targets = await readTargets(names, update)
    // The database unlinks a deleted record's children by itself, and leaves their `write_date`.
    const unlinked = watched.filter(([, copy]) => copy.forgetLinksTo(copies))
    return unlinked.length > 0 ? readTargets(names, update) : targets
  }

  return watchable((skips) => ({ read: () => read(skips) }), {
    label: 'odoo',
    blindSpots: ['other models', 'rows that record rules hide'],
    cover,
    leavesOut: (model) => !copies.has(model),
    forget() {
      for (const copy of copies.values()) copy.forget()
    },
  })
}
