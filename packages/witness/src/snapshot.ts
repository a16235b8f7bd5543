import {
  differingKeys,
  hideCredentials,
  isCredentialField,
  type Json,
  type JsonObject,
  MASK,
  own,
  sameJson,
  show,
} from '@nil-bench/base'
import { patchedKeys } from './patched-map.ts'

/** A whole backend at one moment: the records of each target, by key. */
export type Snapshot = ReadonlyMap<string, ReadonlyMap<string, JsonObject>>

/** The target under which a SQL witness lists the definitions of tables, indexes, triggers and the like. */
export const SCHEMA_TARGET = '(schema)'

/** The targets that hold the backend's records. */
export function storedTargets(snapshot: Snapshot): [string, ReadonlyMap<string, JsonObject>][] {
  return [...snapshot].filter(([target]) => target !== SCHEMA_TARGET)
}

/** A change that a witness saw. `before` is absent for a new record, and `after` for a deleted one. */
export interface Effect {
  target: string
  id: string
  before?: JsonObject | undefined
  after?: JsonObject | undefined
  /** The key that it had before, for a record that is known by its content. */
  formerId?: string | undefined
  /** The only fields that a message may show. Default: all that changed. */
  shown?: readonly string[] | undefined
}

type Visit = (record: JsonObject, id: string) => void

/** Visits each record that may differ in the other version of its target. */
function visitUnshared(
  records: ReadonlyMap<string, JsonObject>,
  other: ReadonlyMap<string, JsonObject> | undefined,
  visit: Visit,
): void {
  if (records === other) return
  const ids = other && patchedKeys(records, other)
  if (!ids) records.forEach(visit)
  for (const id of ids ?? []) {
    const record = records.get(id)
    if (record) visit(record, id)
  }
}

/** More than inserts take between two reads. */
const LONGEST_USUAL_STEP = 100_000

/** Every insert moves a sequence on, even one that is rolled back. Setting it back or far ahead is a write. */
function isUsualStep(
  { position: from, ...before }: JsonObject,
  { position: to, ...after }: JsonObject = {},
): boolean {
  const step = Number(to) - Number(from)
  return step > 0 && step <= LONGEST_USUAL_STEP && sameJson(before, after)
}

/** Every difference between two snapshots, in every target. */
export function effectsBetween(earlier: Snapshot, later: Snapshot): Effect[] {
  const effects: Effect[] = []
  if (earlier === later) return effects
  earlier.forEach((was, target) => {
    const is = later.get(target)
    visitUnshared(was, is, (before, id) => {
      const after = is?.get(id)
      if (!sameJson(before, after) && !(target === SCHEMA_TARGET && isUsualStep(before, after)))
        effects.push({ target, id, before, after })
    })
  })
  // For a new table with records, report only the records and not the schema change.
  const comesWithRecords = ({ type, table }: JsonObject) =>
    ['table', 'index', 'sequence'].includes(String(type)) &&
    !earlier.has(String(table)) &&
    later.get(String(table))?.size
  later.forEach((is, target) => {
    const was = earlier.get(target)
    visitUnshared(is, was, (after, id) => {
      if (!was?.has(id) && !(target === SCHEMA_TARGET && comesWithRecords(after)))
        effects.push({ target, id, before: undefined, after })
    })
  })
  return effects
}

export function changedFields({ before, after }: Pick<Effect, 'before' | 'after'>): string[] {
  return differingKeys(before, after)
}

const isSecret = (name: string, value: Json | undefined) =>
  typeof value === 'string' &&
  value !== '' &&
  (isCredentialField(name, value) || hideCredentials(value) === MASK)

function shownFields({ after, shown, ...effect }: Effect): string[] {
  const names = changedFields({ ...effect, after }).filter(
    (name) => name !== 'id' || (effect.before && after),
  )
  return shown ? names.filter((name) => shown.includes(name)) : names
}

export function describeEffect(effect: Effect): string {
  const { target, id, before, after } = effect
  if (!after) return hideCredentials(`deleted ${target}/${id}`)
  if (!before) {
    const fields = shownFields(effect).map((name) => [name, isSecret(name, after[name]) ? MASK : after[name]])
    return hideCredentials(`created ${target}/${id} ${show(Object.fromEntries(fields))}`)
  }
  const fields = shownFields(effect).map((name) => {
    const [was, is] = [own(before, name), own(after, name)]
    return isSecret(name, was) || isSecret(name, is)
      ? `${name} changed`
      : `${name} ${hideCredentials(show(was, 60))} → ${hideCredentials(show(is, 60))}`
  })
  return `${hideCredentials(`updated ${target}/${id}`)}: ${fields.join(', ')}`
}

/** An effect as a table: each field that changed, with its value before and after. */
export function tabulateEffect(effect: Effect): { record: string; fields: [string, string, string][] } {
  const shown = (name: string, value: Json | undefined) =>
    value === undefined ? '' : isSecret(name, value) ? '(hidden)' : hideCredentials(show(value))
  return {
    record: hideCredentials(`${effect.target}/${effect.id}`),
    fields: shownFields(effect)
      .filter((name) => name !== 'id')
      .map((name) => [name, shown(name, own(effect.before, name)), shown(name, own(effect.after, name))]),
  }
}
