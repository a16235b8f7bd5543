import { type JsonObject, openSqlite, own, sameJson } from '@nil-bench/base'
import { type Backend, type StoredRecord, WriteRejected } from '../backend.ts'

interface DocumentBackend extends Backend {
  newId(): string
  /** Replaces everything with these records, given as JSON text from `packRecords`. */
  reset(packed: string): void
}

export function packRecords(records: Record<string, readonly StoredRecord[]>): string {
  const rows = Object.entries(records).flatMap(([target, list]) =>
    list.map((record) => [target, record.id, JSON.stringify(record)]),
  )
  return JSON.stringify(rows)
}

/** A SQLite backend in which every target exists and takes any field. Its ids repeat from run to run. */
export function documentBackend(location: string): DocumentBackend {
  const db = openSqlite(location)
  db.exec(
    'CREATE TABLE documents (target TEXT, id TEXT, record TEXT, PRIMARY KEY (target, id)) WITHOUT ROWID',
  )
  db.exec('PRAGMA journal_mode = OFF')
  let created = 0
  const newId = () => `new-${++created}`
  const get = (target: string, id: string) =>
    db.json<StoredRecord>('SELECT record FROM documents WHERE target = ? AND id = ?', target, id)
  const matches = (record: StoredRecord, match: JsonObject) =>
    Object.entries(match).every(([name, value]) => sameJson(own(record, name) ?? null, value))
  return {
    newId,
    get: async (target, id) => get(target, id),
    async find(target, match, limit) {
      const all = db.json<StoredRecord[]>(
        'SELECT json_group_array(json(record)) FROM documents WHERE target = ?',
        target,
      )
      return (all ?? []).filter((record) => matches(record, match)).slice(0, limit)
    },
    async insert(target, data, id = newId()) {
      const added = db.run(
        'INSERT OR IGNORE INTO documents VALUES (?, ?, ?)',
        target,
        id,
        JSON.stringify(Object.hasOwn(data, 'id') ? { ...data, id } : { id, ...data }),
      )
      if (added === 0) throw new WriteRejected(`${target}/${id} exists already.`)
      return id
    },
    async update(target, id, patch) {
      const record = JSON.stringify({ ...get(target, id), ...patch, id })
      db.run('UPDATE documents SET record = ? WHERE target = ? AND id = ?', record, target, id)
    },
    async remove(target, id) {
      db.run('DELETE FROM documents WHERE target = ? AND id = ?', target, id)
    },
    reset(packed) {
      created = 0
      db.run('DELETE FROM documents')
      if (packed !== '[]')
        db.run('INSERT INTO documents SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?)', packed)
    },
  }
}
