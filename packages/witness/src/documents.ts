import { type JsonObject, openSqlite } from '@nil-bench/base'
import type { Snapshot } from './snapshot.ts'

/** Reads a document database whole, over a connection of its own. */
export function documentWitness(location: string): () => Snapshot {
  const db = openSqlite(location)
  let last: { text: unknown; snapshot: Snapshot } | undefined
  return () => {
    const text = db.value('SELECT json_group_array(json_array(target, id, json(record))) FROM documents')
    if (last && last.text === text) return last.snapshot
    const snapshot = new Map<string, Map<string, JsonObject>>()
    for (const [target, id, record] of JSON.parse(String(text)) as [string, string, JsonObject][]) {
      snapshot.set(target, (snapshot.get(target) ?? new Map()).set(id, record))
    }
    last = { text, snapshot }
    return snapshot
  }
}
