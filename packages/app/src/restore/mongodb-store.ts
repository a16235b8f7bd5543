import { messageOf } from '@nil-bench/base'
import { type Dump, MongoDatabase } from '@nil-bench/witness'
import { objectsNotIn, rowChanges, type Store } from './dump.ts'

export class MongoStore extends MongoDatabase implements Store {
  async obstacle(): Promise<string | undefined> {
    const [{ db }, { schema }] = [await this.session(), await this.dump()]
    const tables = schema.filter(({ type }) => type === 'table')
    const fixed = tables.find(({ sql }) => /"(capped|timeseries)":/.test(String(sql)))
    if (fixed) return `${fixed.name} is a capped or time-series collection. Make it an ordinary one`
    return Promise.all(tables.map(({ name }) => db.collection(name).deleteMany({ $expr: false }))).then(
      () => undefined,
      (error) => `its user may not write (${messageOf(error)}). Give the witness the URL of one that may`,
    )
  }

  async putBack(wanted: Dump, given: Dump): Promise<boolean> {
    const { db, EJSON } = await this.session()
    const parsed = (text: string | null, relaxed = false) => EJSON.parse(String(text), { relaxed })
    const unknown = objectsNotIn(given.schema, wanted.schema)
    for (const { type, table, sql } of unknown.toReversed())
      await (type === 'index' ? db.collection(table).dropIndex(parsed(sql).name) : db.dropCollection(table))
    const latest = unknown.length > 0 ? await this.dump() : given
    const lost = objectsNotIn(wanted.schema, latest.schema)
    for (const { type, name, sql } of lost)
      if (type !== 'index') await db.command({ create: name, ...parsed(sql) })
    for (const { table, removed, added } of rowChanges(wanted, latest)) {
      const idOf = (row: string) => ({ _id: { $eq: parsed(row)._id } })
      const kept = new Set(removed.map((row) => JSON.stringify(JSON.parse(row)._id)))
      const gone = added.filter((row) => !kept.has(JSON.stringify(JSON.parse(row)._id)))
      const write = (operations: object[]) =>
        db.collection(table).bulkWrite(operations as never, { bypassDocumentValidation: hasValidator })
      const hasValidator = wanted.schema.some(
        ({ name, sql }) => name === table && sql?.includes('"validator"'),
      )
      const replacing = removed.map((row) => ({
        replaceOne: { filter: idOf(row), replacement: parsed(row), upsert: true },
      }))
      const deleting = (rows: string[]) => rows.map((row) => ({ deleteOne: { filter: idOf(row) } }))
      // Replacing keeps a document's place. It fails where two have swapped a unique value.
      await write([...deleting(gone), ...replacing]).catch(() => write([...deleting(added), ...replacing]))
    }
    for (const { type, table, sql } of lost)
      if (type === 'index') await db.command({ createIndexes: table, indexes: [parsed(sql, true)] })
    return false
  }
}
