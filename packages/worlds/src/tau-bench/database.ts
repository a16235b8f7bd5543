import type { Backend } from '@nil-bench/adapter'
import { groupBy, type JsonObject, memoize, own, sameJson } from '@nil-bench/base'
import type { TauData } from '@nil-bench/datasets'
import type { Snapshot } from '@nil-bench/witness'

export interface Edited {
  table: string
  id: string
  before: JsonObject | undefined
  after: JsonObject
}

interface Layer {
  get(table: string, id: string): JsonObject | undefined
  ids(table: string): string[]
  snapshot(): Snapshot
}

const snapshotOf = memoize(
  (tables: TauData['tables']): Snapshot =>
    new Map(Object.entries(tables).map(([name, records]) => [name, new Map(Object.entries(records))])),
)

/** A copy-on-write layer over another database, so that an episode or a call copies only what it changes. */
export class Database implements Layer {
  readonly #under: Layer
  readonly #edits = new Map<string, Edited>()

  constructor(under: Layer) {
    this.#under = under
  }

  static over({ tables }: Pick<TauData, 'tables'>): Database {
    return new Database({
      get: (table, id) => own(own(tables, table), id),
      ids: (table) => Object.keys(own(tables, table) ?? {}),
      snapshot: () => snapshotOf(tables),
    })
  }

  get(table: string, id: string): JsonObject | undefined {
    return this.#edits.get(`${table}/${id}`)?.after ?? this.#under.get(table, id)
  }

  ids(table: string): string[] {
    const added = [...this.#edits.values()].filter((edit) => edit.table === table && !edit.before)
    return [...this.#under.ids(table), ...added.map(({ id }) => id)]
  }

  put(table: string, id: string, record: JsonObject): JsonObject {
    const after = structuredClone(record)
    this.#edits.set(`${table}/${id}`, { table, id, before: this.#under.get(table, id), after })
    return after
  }

  /** A record that may be changed in place. */
  edit(table: string, id: string): JsonObject | undefined {
    const record = this.get(table, id)
    return record && (this.#edits.get(`${table}/${id}`)?.after ?? this.put(table, id, record))
  }

  changes(): Edited[] {
    return [...this.#edits.values()].filter(({ before, after }) => !sameJson(before, after))
  }

  /** Tables without an edit are shared, so comparing two snapshots costs only what changed. */
  snapshot(): Snapshot {
    const tables = new Map(this.#under.snapshot())
    for (const [table, edits] of groupBy(this.#edits.values(), (edit) => edit.table)) {
      const records = new Map(tables.get(table))
      for (const { id, after } of edits) records.set(id, after)
      tables.set(table, records)
    }
    return tables
  }

  asBackend(): Backend {
    const unused = () => Promise.reject(new Error('No τ-bench tool does this.'))
    return {
      get: async (table, id) => {
        const record = this.get(table, id)
        return record && { id, ...record }
      },
      insert: async (table, data, id = '') => {
        this.put(table, id, data)
        return id
      },
      update: async (table, id, patch) => void this.put(table, id, { ...this.get(table, id), ...patch }),
      find: unused,
      remove: unused,
    }
  }
}
