import { type JsonObject, openSqlite } from '@nil-bench/base'
import type { Snapshot } from './snapshot.ts'

/** Reads a document database whole, over a connection of its own. */
export function documentWitness(location: string): () => Snapshot {
  const db = openSqlite(location)
  let last: { text: unknown; snapshot: Snapshot } | undefined
  return () => {
    const text = db.value("SELECT group_concat(json_quote(target) || ',' || record) FROM documents")
    if (last && last.text === text) return last.snapshot
    const snapshot = new Map<string, Map<string, JsonObject>>()
    // Targets and records alternate.
    const flat: unknown[] = JSON.parse(`[${text ?? ''}]`)
    for (let i = 0; i < flat.length; i += 2) {
      const target = flat[i] as string
      const record = flat[i + 1] as JsonObject
      snapshot.set(target, (snapshot.get(target) ?? new Map()).set(record.id, record))
    }
    last = { text, snapshot }
    return snapshot
  }
}
