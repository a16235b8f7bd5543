import type { JsonObject } from '@nil-bench/base'

/** A record with its id. */
export type StoredRecord = JsonObject & { id: string }

/** The reading half of a backend, which is all that a verb sees while it plans. */
export interface BackendReader {
  get(target: string, id: string): Promise<StoredRecord | undefined>
  /** At most `limit` records whose fields equal those of `match`. */
  find(target: string, match: JsonObject, limit: number): Promise<StoredRecord[]>
}

/**
 * A system of record. A method that throws leaves it unknown whether the write happened, unless it
 * throws a `WriteRejected`.
 */
export interface Backend extends BackendReader {
  /**
   * An id for a record that does not exist yet. With it, an interrupted create can be finished safely.
   * Without it the backend picks ids, and an interrupted create is reported as failed and never retried.
   */
  newId?(): string
  /** Stores a record, under `id` if one is given, and returns its id. */
  insert(target: string, data: JsonObject, id?: string): Promise<string>
  /** Changes the given fields and no others. */
  update(target: string, id: string, patch: JsonObject): Promise<void>
  remove(target: string, id: string): Promise<void>
}

/** The backend refused a write and stored nothing; trying again will not help. */
export class WriteRejected extends Error {
  override name = 'WriteRejected'
}
