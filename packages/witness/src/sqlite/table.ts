import type { Sqlite } from '@nil-bench/base'
import { unreadable } from '../reading.ts'
import { type Rows, rowsOf } from '../watch.ts'
import { Btree, type Pages } from './btree.ts'
import { asBytes, columnsQuery, jsonText, primaryKeyQuery, recordsIn, rowsQuery } from './queries.ts'
import { decoderFor } from './record.ts'
import type { SchemaEntry } from './schema.ts'

export const queryJson = (db: Sqlite, query: string) => jsonText(db.value(`SELECT ${asBytes(query)}`))

/** One table of a file. It is read from its b-tree pages, falling back to a full SQL query. */
export class Table {
  readonly entry: SchemaEntry
  readonly primaryKey: string | undefined
  tree: Btree | undefined
  rows = rowsOf(() => [])
  readonly #db: Sqlite
  #json: string | undefined

  constructor(db: Sqlite, entry: SchemaEntry, pages: Pages | undefined) {
    this.#db = db
    this.entry = entry
    try {
      if (pages && entry.rootPage > 0)
        this.tree = new Btree(entry.rootPage, decoderFor(db, entry.name), pages)
    } catch {
      // Fall back to SQL, which either reads the table or gives a proper error.
    }
    if (this.tree) this.rows = rowsOf(this.tree.rows())
    else this.query()
    this.primaryKey = JSON.parse(queryJson(db, primaryKeyQuery(entry.name)))[0]
  }

  /** Applies the changed pages, and returns whether any row changed. */
  update(tree: Btree, changed: readonly number[], pages: Pages): boolean {
    const earlier: Rows = this.rows
    try {
      const change = tree.update(changed, pages)
      if (change.added.length + change.removed.length > 0) this.rows = rowsOf(tree.rows(), earlier, change)
    } catch {
      this.tree = undefined
      this.query()
    }
    return this.rows !== earlier
  }

  query(): void {
    const { name } = this.entry
    try {
      const columns: string[] = JSON.parse(queryJson(this.#db, columnsQuery(name)))
      const json = queryJson(this.#db, rowsQuery(name, columns))
      if (json === this.#json) return
      const records = recordsIn(json, columns)
      this.#json = json
      this.rows = rowsOf(() => records)
    } catch (error) {
      throw unreadable(name, error)
    }
  }
}
