import { isObject, type Json, type JsonObject, own, sameJson, show, unique, validate } from '@nil-bench/base'
import * as z from 'zod'

export type Call = (method: string, named: JsonObject) => Promise<unknown>

const PER_PAGE = 1000
// Without it, archiving a record would look like deleting it.
const context = { active_test: false }
/** `write_date` is when a transaction began, to the second, so a write is looked for this far back. */
const OVERLAP_MS = 30_000

// A virtual field, as those of res.users are, has no `store`.
const descriptions = z
  .record(
    z.string(),
    z.object({ type: z.string(), store: z.boolean().optional(), relation: z.string().optional() }),
  )
  .refine((fields) => 'id' in fields, 'expected the fields of a model')
const page = z.array(
  z.custom<JsonObject & { id: number }>(
    (value) => isObject(value) && Number.isInteger(value.id),
    'expected a record with an id',
  ),
)

const timeOf = ({ write_date }: JsonObject) => Date.parse(`${write_date}Z`) || 0

/** The records of one model. After the first read, it asks only for their number and for those written lately. */
export class ModelCopy {
  readonly #model: string
  readonly #chosen: readonly string[] | undefined
  readonly #written: readonly string[]
  #described: z.output<typeof descriptions> | undefined
  #rows = new Map<number, JsonObject>()
  #list: JsonObject[] = []
  /** The ids that the latest read found gone. */
  #gone = new Set<Json | undefined>()
  /** A time on the server's clock, and one on ours that was no earlier. Unset while a whole read is due. */
  #seen: { theirs: number; ours: number } | undefined
  #since = 0

  constructor(model: string, chosen?: readonly string[], written: readonly string[] = []) {
    this.#model = model
    this.#chosen = chosen
    this.#written = written
  }

  async #describe(call: Call) {
    this.#described ??= validate(
      descriptions,
      await call('fields_get', { attributes: ['type', 'store', 'relation'], context }),
      `fields_get of ${this.#model}`,
    )
    return this.#described
  }

  async #search(call: Call, domain: Json[], isWhole: boolean) {
    const described = await this.#describe(call)
    // A one2many is only the other side of its children's links.
    const usual = Object.entries(described).flatMap(([name, { type, store }]) =>
      (store || this.#written.includes(name)) && !['binary', 'one2many'].includes(type) ? name : [],
    )
    const fields = unique(['id', ...(this.#chosen ?? usual)])
    const unknown = fields.find((name) => !own(described, name))
    if (unknown) throw new Error(`${this.#model} has no field ${show(unknown)} that this user may read`)
    const links = fields.filter((name) => own(described, name)?.type === 'many2one')
    const found = new Map<number, JsonObject>()
    for (let last = 0; ; ) {
      const named = {
        domain: [['id', '>', last], ...domain],
        fields,
        order: 'id asc',
        limit: PER_PAGE,
        context,
      }
      const rows = validate(page, await call('search_read', named), `search_read of ${this.#model}`)
      for (const row of rows) {
        if (row.id <= last)
          throw new Error(`search_read of ${this.#model} did not answer in the order of the ids`)
        last = row.id
        // A link reads as [id, name], so renaming one record would seem to change all that point to it.
        for (const name of links) if (Array.isArray(row[name])) row[name] = row[name][0] ?? false
        // The ids of a many2many come in an order that may differ from one read to the next.
        for (const value of Object.values(row))
          if (Array.isArray(value) && value.every(Number.isInteger))
            value.sort((a, b) => Number(a) - Number(b))
        found.set(row.id, row)
      }
      // Some models check access after the limit is applied, so a short page of a whole read need not be the last.
      if (rows.length < (isWhole ? 1 : PER_PAGE)) return found
    }
  }

  async #changed(call: Call): Promise<Map<number, JsonObject> | undefined> {
    const since = new Date(this.#since).toISOString().slice(0, 19).replace('T', ' ')
    const fresh = await this.#search(call, [['write_date', '>=', since]], false)
    const rows = new Map([...this.#rows, ...fresh])
    const counted = this.#rows.size > 0 && (await call('search_count', { domain: [], context }))
    if (counted === false || counted === rows.size) return rows
    const ids = validate(
      page,
      await call('search_read', { domain: [], fields: ['id'], context }),
      `search_read of ${this.#model}`,
    )
    const kept = new Map(
      ids.flatMap(({ id }) => (rows.has(id) ? [[id, rows.get(id) as JsonObject] as const] : [])),
    )
    return kept.size === ids.length ? new Map([...kept].sort(([a], [b]) => a - b)) : undefined
  }

  /** Gives the same list for as long as nothing has changed. */
  async update(call: Call): Promise<JsonObject[]> {
    const began = Date.now()
    const rows = (this.#seen && (await this.#changed(call))) || (await this.#search(call, [], true))
    const list = [...rows.values()]
    const theirs = list.reduce((latest, row) => Math.max(latest, Math.min(began, timeOf(row))), 0)
    if (!this.#seen || theirs > this.#seen.theirs) this.#seen = { theirs, ours: Date.now() }
    // The server's clock has run at least as far since its latest write as ours has since we saw that.
    this.#since = Math.max(0, this.#seen.theirs + began - this.#seen.ours - OVERLAP_MS)
    if (!own(this.#described, 'write_date') || this.#chosen?.includes('write_date') === false) this.forget()
    this.#gone = new Set([...this.#rows.keys()].filter((id) => !rows.has(id)))
    this.#rows = rows
    if (!sameJson(list, this.#list)) this.#list = list
    return this.#list
  }

  forget(): void {
    this.#seen = undefined
  }

  /** Makes the next read a whole one if a row points to a record that has just gone, and says whether one does. */
  forgetLinksTo(copies: ReadonlyMap<string, ModelCopy>): boolean {
    const isStale = Object.entries(this.#described ?? {}).some(([name, { relation = '' }]) => {
      const parent = copies.get(relation)
      const gone = parent ? parent.#gone : new Set()
      return gone.size > 0 && this.#list.some((row) => [row[name]].flat().some((id) => gone.has(id)))
    })
    if (isStale) this.forget()
    return isStale
  }
}
