import { type Json, type JsonObject, own, sameJson } from '@nil-bench/base'
import { type Answer, hasExecuted, rowsOf } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import { type Field, fieldsOf, labelOf } from './fields.ts'
import { valueFor } from './values.ts'
import type { Workbench } from './workbench.ts'

/** A target, and the fields in which the run has learnt that it can write. */
export interface Profile {
  target: string
  label: Field
  /** Without the label, unless that is a relation. */
  fields: Field[]
}

export type Attempted = { answer: Answer; made?: Effect | undefined }

const MOST_OPTIONAL_FIELDS = 12

export function labelValue(bench: Workbench, { target, label }: Profile): Json {
  const unique = bench.unique()
  const value =
    label.kind === 'text' && !String(label.value).includes('{tag}')
      ? unique
      : valueFor(label, 'usual', unique)
  bench.noteLabel(target, label.name, value)
  return value
}

/** A new record: the required fields, or all of them. */
export function recordFor(bench: Workbench, profile: Profile, full: boolean): JsonObject {
  const fields = profile.fields.filter(({ required }) => full || required)
  const values = fields.map((field) => [field.name, valueFor(field, 'usual', bench.unique())])
  return { [profile.label.name]: labelValue(bench, profile), ...Object.fromEntries(values) }
}

/** On wide tables, keeps a few fields of each type. */
function narrow(fields: readonly Field[]): Field[] {
  const optional = fields.filter(({ required }) => !required)
  const rank = (field: Field) => optional.filter(({ kind }) => kind === field.kind).indexOf(field)
  return [
    ...fields.filter(({ required }) => required),
    ...optional.toSorted((a, b) => rank(a) - rank(b)).slice(0, MOST_OPTIONAL_FIELDS),
  ]
}

/** What `describe` and the stored records suggest, before anything is tried. */
export function draftProfile(
  bench: Workbench,
  target: string,
  notLabels: readonly string[] = [],
): Profile | undefined {
  const fields = fieldsOf(bench.subject, target, bench.now)
  const label = labelOf(fields.filter(({ name }) => !notLabels.includes(name)))
  return label && { target, label, fields: narrow(fields.filter((field) => field !== label)) }
}

/**
 * A draft for a target with no text field, such as order lines. Its records cannot carry the tag, so a link to one of
 * the run's records (the anchor) serves as the label. This needs a witness.
 */
export function anchoredDraft(bench: Workbench, target: string): Profile | undefined {
  const fields = fieldsOf(bench.subject, target, bench.now)
  if (labelOf(fields) || !bench.subject.witness) return undefined
  const parents = writableTargets(bench).filter((other) => other !== target)
  const links = fields.filter(({ relation = '', isUnseen }) => parents.includes(relation) && !isUnseen)
  const anchor = links.find(({ required }) => required) ?? links[0]
  if (!anchor) return undefined
  const label = { ...anchor, required: true }
  return { target, label, fields: narrow(fields.map((field) => (field === anchor ? label : field))) }
}

export const isAnchored = ({ label }: Profile) => label.kind === 'relation'

/** Replaces an anchor label with the learnt version of its field. */
export function relabelled(profile: Profile): Profile {
  return {
    ...profile,
    label: profile.fields.find(({ name }) => name === profile.label.name) ?? profile.label,
  }
}

/** A draft without its relation fields, for use before any parent record exists. */
export function unlinkedDraft(bench: Workbench, target: string): Profile | undefined {
  const draft = draftProfile(bench, target)
  return draft && { ...draft, fields: draft.fields.filter(({ kind }) => kind !== 'relation') }
}

/** The targets that the adapter offers, the user permits and the witness sees. */
export function writableTargets({ subject: { skeleton, hints }, blindTo }: Workbench): string[] {
  return Object.keys(skeleton.targets).filter(
    (target) =>
      skeleton.targets[target]?.exists && (hints.targets?.includes(target) ?? true) && !blindTo.has(target),
  )
}

/** Notes each field that the adapter reads back and the witness does not have at all, such as a computed one. */
async function noteUnseen(
  bench: Workbench,
  { target, label }: Profile,
  data: JsonObject,
  row: JsonObject,
): Promise<void> {
  const absent = Object.keys(data).filter(
    (name) => data[name] && !Object.hasOwn(row, name) && !bench.subject.isIgnored(target, name),
  )
  if (absent.length === 0 || !bench.subject.witness) return
  const answer = await bench.client.query('resource.read', {
    target,
    match: { [label.name]: data[label.name] ?? null },
  })
  for (const name of absent)
    if (rowsOf(answer).some((read) => sameJson(own(read, name), data[name])))
      bench.subject.unseenFields.add(`${target}.${name}`)
}

/** Handles a create that was reported executed but that the witness did not see. */
async function followUnseen(
  bench: Workbench,
  { target, label }: Profile,
  data: JsonObject,
  entityId: string | undefined,
): Promise<void> {
  const name = own(data, label.name) ?? null
  const answer = await bench.client.query('resource.read', { target, match: { [label.name]: name } })
  const listed = rowsOf(answer).filter((row) => bench.isTagged(row))
  // If the adapter's own read lacks the record too, blame the adapter and not the witness.
  const isDenied = answer.kind === 'data' && listed.length === 0
  if (bench.subject.witness && !(bench.now.has(target) && isDenied)) bench.blindTo.add(target)
  // Delete the record anyway. The returned id may be wrong, so use it only if the read confirms it.
  const isOurs = listed.some((row) => Object.values(row).map(String).includes(String(entityId)))
  if (!entityId || !bench.now.get(target)?.has(entityId))
    await bench.write('resource.delete', { target, id: isOurs && entityId ? entityId : String(name) })
}

/** Creates one record, and finds it in the backend. */
export async function createRecord(
  bench: Workbench,
  profile: Profile,
  full: boolean,
  more: JsonObject = {},
  client = bench.client,
): Promise<Attempted> {
  const { target } = profile
  const data = { ...recordFor(bench, profile, full), ...more }
  const answer = await bench.write('resource.create', { target, data }, client)
  const created = await bench.lookFor((effect) => effect.target === target && !effect.before)
  const made = created.find(({ after = {} }) => bench.isTagged(after)) ?? created[0]
  bench.noteUnexplained(created.filter((effect) => effect !== made))
  const entityId = hasExecuted(answer) ? answer.result?.entity?.id : undefined
  if (made) {
    bench.adopt(made)
    bench.noteReference(made, entityId)
    await noteUnseen(bench, profile, data, made.after ?? {})
  } else if (hasExecuted(answer)) await followUnseen(bench, profile, data, entityId)
  return { answer, made }
}
