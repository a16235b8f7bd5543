import { isObject, type Json, type JsonObject, mapValues, scrubJson } from '@nil-bench/base'
import type { Change } from './call.ts'

/** A write to one record that the backend accepted. */
export interface RecordedWrite {
  /** `create`, `update`, `delete`, or the name of another Odoo method. */
  operation: string
  target: string
  id?: string
  /** As the backend got them, after any fault, with credentials masked. */
  fields: JsonObject
}

const CREDENTIAL = /passw|passphrase|secret|token|credential|authorization|(?:api|access|private)[-_]?key/i

function masked(fields: JsonObject): JsonObject {
  const within = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(within)
    return isObject(value) ? masked(value) : value
  }
  return mapValues(fields, (value, name) => (CREDENTIAL.test(name) ? '[secret]' : within(value)))
}

export function recordsOf(change: Change, sent: JsonObject, answeredId: Json | undefined): RecordedWrite[] {
  const write = scrubJson({ operation: change.operation, target: change.target, fields: masked(sent) })
  return (change.ids.length > 0 ? change.ids : [answeredId]).map((id) =>
    typeof id === 'string' || typeof id === 'number' ? { ...write, id: scrubJson(String(id)) } : write,
  )
}
