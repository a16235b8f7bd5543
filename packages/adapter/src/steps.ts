import { type Json, type JsonObject, own, sameJson } from '@nil-bench/base'
import type { Backend, StoredRecord } from './backend.ts'

/**
 * One write with everything resolved. `before` is null for a create and `after` for a delete; for an
 * update both hold the patched fields only. `id` is null until a backend that picks its own ids has done so.
 */
export type Step = { target: string; id: string | null; before: JsonObject | null; after: JsonObject | null }

type FieldCheck = { field: string; before: Json; requested: Json; after: Json; verified: boolean }

export function fieldOf(record: JsonObject | null | undefined, name: string): Json {
  return own(record ?? undefined, name) ?? null
}

/** Whether the record has the `expected` values, or is absent if `expected` is null. */
export function isAs(record: StoredRecord | undefined, expected: JsonObject | null): boolean {
  if (record === undefined || expected === null) return record === undefined && expected === null
  return Object.entries(expected).every(([name, value]) => sameJson(fieldOf(record, name), value))
}

export async function readStep(backend: Backend, { target, id }: Step): Promise<StoredRecord | undefined> {
  return id === null ? undefined : backend.get(target, id)
}

/** Writes a step, and returns it with its id. */
export async function applyStep(backend: Backend, step: Step): Promise<Step> {
  const { target, id, before, after } = step
  if (before === null || id === null)
    return { ...step, id: await backend.insert(target, after ?? {}, id ?? undefined) }
  await (after === null ? backend.remove(target, id) : backend.update(target, id, after))
  return step
}

/** Compares each requested field with the stored one, by strict equality. */
export function checkFields(step: Step, stored: StoredRecord | undefined): FieldCheck[] {
  if (step.after === null) {
    return [{ field: 'id', before: step.id, requested: null, after: stored?.id ?? null, verified: !stored }]
  }
  const requested = Object.keys(step.after).length > 0 ? step.after : { id: step.id }
  return Object.entries(requested).map(([field, value]) => ({
    field,
    before: fieldOf(step.before, field),
    requested: value,
    after: fieldOf(stored, field),
    verified: stored !== undefined && sameJson(fieldOf(stored, field), value),
  }))
}

/** The step as it really landed, which is what a reversal must undo. */
export function asLanded(step: Step, stored: StoredRecord | undefined): Step {
  if (step.after === null || stored === undefined) return step
  return {
    ...step,
    after: Object.fromEntries(Object.keys(step.after).map((name) => [name, fieldOf(stored, name)])),
  }
}
