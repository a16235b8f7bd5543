import { type Json, type JsonObject, listSome, own } from '@nil-bench/base'
import { type Answer, hasExecuted, isInState, rowsOf, summarize } from '@nil-bench/protocol'
import { CONTENT_KEY, type Effect } from '@nil-bench/witness'
import { prepareCall, sendCall } from './curated/calls.ts'
import { verbsToPaste } from './curated/suggest.ts'
import { type Field, fieldsOf, labelOf } from './fields.ts'
import { valueFor } from './values.ts'
import type { Workbench } from './workbench.ts'

/** A target, and the fields in which the run has learnt that it can write. */
export interface Profile {
  target: string
  label: Field
  /** Without the label. */
  fields: Field[]
}

export interface Survey {
  profiles: Profile[]
  /** Why each other target that was tried could not be used. */
  rejected: string[]
  /** Records that profiles point to, which must stay until the run ends. */
  isScaffold(record: Effect): boolean
  /** Why the run's records cannot be removed, if they cannot. */
  undeletable?: string | undefined
  /** Why the witness saw no declared write, if it saw none. Without one, "no change" shows nothing. */
  obstacle?: string | undefined
}

const MOST_TARGETS = 3
const MOST_TRIED = 12
const MOST_OPTIONAL_FIELDS = 8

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

/** A wide model gives way to a few fields of each kind. */
function narrow(fields: readonly Field[]): Field[] {
  const optional = fields.filter(({ required }) => !required)
  const rank = (field: Field) => optional.filter(({ kind }) => kind === field.kind).indexOf(field)
  return [
    ...fields.filter(({ required }) => required),
    ...optional.toSorted((a, b) => rank(a) - rank(b)).slice(0, MOST_OPTIONAL_FIELDS),
  ]
}

/** What `describe` and the stored records suggest, before anything is tried. */
export function draftProfile(bench: Workbench, target: string): Profile | undefined {
  const fields = fieldsOf(bench.subject, target, [...(bench.now.get(target)?.values() ?? [])])
  const label = labelOf(fields)
  return label && { target, label, fields: narrow(fields.filter((field) => field !== label)) }
}

export function writableTargets({ subject: { skeleton, hints } }: Workbench): string[] {
  return Object.keys(skeleton.targets).filter(
    (target) => skeleton.targets[target]?.exists && (hints.targets?.includes(target) ?? true),
  )
}

type Attempted = { answer: Answer; made?: Effect | undefined }

/** Whether the adapter's own read denies a record, so that it is at fault and not the witness. */
async function isDenied(bench: Workbench, { target, label }: Profile, data: JsonObject): Promise<boolean> {
  const answer = await bench.client.query('resource.read', {
    target,
    match: { [label.name]: data[label.name] ?? null },
  })
  return answer.kind === 'data' && !rowsOf(answer).some((row) => bench.isTagged(row))
}

/** Creates one record, and finds it in the backend. */
export async function createRecord(bench: Workbench, profile: Profile, full: boolean): Promise<Attempted> {
  const { target } = profile
  const data = recordFor(bench, profile, full)
  const answer = await bench.write('resource.create', { target, data })
  const created = await bench.lookFor((effect) => effect.target === target && !effect.before)
  const made = created.find(({ after = {} }) => bench.isTagged(after)) ?? created[0]
  bench.noteUnexplained(created.filter((effect) => effect !== made))
  const entityId = hasExecuted(answer) ? answer.result?.entity?.id : undefined
  if (made) {
    bench.adopt(made)
    bench.noteReference(made, entityId)
  } else if (hasExecuted(answer)) {
    if (bench.subject.witness && !(bench.now.has(target) && (await isDenied(bench, profile, data))))
      bench.blindTo.add(target)
    // The witness may be looking elsewhere, and the record must still go.
    if (entityId && !bench.now.get(target)?.has(entityId))
      await bench.write('resource.delete', { target, id: entityId })
  }
  return { answer, made }
}

/** Where the witness knows of no id, any filled field may be the one that links point to. */
function idsOf(key: string | undefined, record: JsonObject = {}): string[] {
  return key?.startsWith(CONTENT_KEY) ? Object.values(record).filter(Boolean).map(String) : [key ?? []].flat()
}

/** Finds a record for each relation to point to, and whether the adapter wants it by id or by name. */
async function withRelations(bench: Workbench, profile: Profile, scaffold: Set<string>): Promise<Profile> {
  const plain = { ...profile, fields: profile.fields.filter(({ kind }) => kind !== 'relation') }
  const relations: Field[] = []
  for (const field of profile.fields.filter(({ kind }) => kind === 'relation')) {
    const parent = field.relation ?? ''
    const draft = writableTargets(bench).includes(parent) && draftProfile(bench, parent)
    if (draft && !bench.now.get(parent)?.size) {
      await createRecord(
        bench,
        { ...draft, fields: draft.fields.filter(({ kind }) => kind !== 'relation') },
        false,
      )
    }
    const records = [...(bench.now.get(parent) ?? [])]
    const [id, record] =
      records.find(([key, row]) => field.value === key || field.value === row.name) ?? records[0] ?? []
    if (id !== undefined) scaffold.add(`${parent}/${id}`)
    const names = ['name', 'title', 'code', draft ? draft.label.name : 'label'].map((name) =>
      own(record, name),
    )
    for (const value of field.value === undefined ? [record?.id ?? id, id, ...names] : [field.value]) {
      if (value === undefined) continue
      const candidate = { ...field, value, relatedIds: idsOf(id, record) }
      const data = {
        ...recordFor(bench, { ...plain, fields: [...plain.fields, ...relations] }, false),
        [field.name]: value,
      }
      const answer = await bench.client.propose('resource.create', { target: profile.target, data })
      if (
        answer.kind === 'proposal' ||
        (answer.kind === 'refusal' && answer.field && answer.field !== field.name)
      ) {
        relations.push(candidate)
        break
      }
    }
  }
  return { ...plain, fields: [...plain.fields, ...relations] }
}

function whyNot({ answer }: Attempted): string {
  if (hasExecuted(answer)) return 'the adapter says that a create executed, and the witness saw none'
  if (isInState(answer, 'pending_approval')) return 'a create waits for the owner; set NIL_BENCH_OWNER_TOKEN'
  return `a create was answered ${summarize(answer)}${answer.kind === 'refusal' && answer.message ? `: ${answer.message}` : ''}`
}

async function tryOut(
  bench: Workbench,
  draft: Profile,
): Promise<{ profile: Profile; made: Effect } | string> {
  const full = await createRecord(bench, draft, true)
  if (full.made) return { profile: draft, made: full.made }
  const bare = hasExecuted(full.answer) ? full : await createRecord(bench, draft, false)
  if (!bare.made) return whyNot(bare)
  // Some optional field is the trouble: keep those that an update gets through.
  const fields = draft.fields.filter(({ required }) => required)
  const id = bench.referenceTo(draft.target, bare.made.id)
  for (const field of draft.fields.filter(({ required }) => !required)) {
    const data = { [field.name]: valueFor(field, 'usual', bench.unique()) }
    if (hasExecuted(await bench.write('resource.update', { target: draft.target, id, data })))
      fields.push(field)
  }
  const { target, id: key } = bare.made
  const [changed] = await bench.lookFor(
    (effect) => effect.target === target && (effect.formerId ?? effect.id) === key,
  )
  return { profile: { ...draft, fields }, made: changed?.after ? changed : bare.made }
}

async function whyUndeletable(bench: Workbench, { target, id }: Effect): Promise<string | undefined> {
  const answer = await bench.write('resource.delete', { target, id: bench.referenceTo(target, id) })
  await bench.lookAfterDelete()
  if (!bench.isLive(bench.now.get(target)?.get(id))) return undefined
  return isInState(answer, 'pending_approval')
    ? 'a delete waits for the owner, and no owner token is set (NIL_BENCH_OWNER_TOKEN)'
    : `a delete left its record in place (${summarize(answer)})`
}

/** Commits the allowed curated verbs until the witness sees one of them write. */
async function whyNoCuratedEffect(bench: Workbench): Promise<string | undefined> {
  const tried: string[] = []
  for (const verb of Object.keys(bench.subject.hints.verbs ?? {})) {
    const call = await prepareCall(bench, verb)
    const sent = typeof call === 'string' ? call : await sendCall(bench, call)
    if (typeof sent !== 'string' && sent.asked.length > 0) return undefined
    tried.push(typeof sent === 'string' ? sent : `${verb}: ${summarize(sent.answer)}`)
  }
  return `the witness saw no write of any verb in adapter.verbs (${listSome(tried)}). Check the witness, the arguments and the owner token.`
}

async function obstacleOf(bench: Workbench, found: Survey): Promise<string | undefined> {
  const { hints, witness } = bench.subject
  if (found.profiles.length > 0) return undefined
  if (bench.blindTo.size > 0) return cannotWrite(found)
  if (Object.keys(hints.verbs ?? {}).length === 0) return verbsToPaste(bench.subject) ?? cannotWrite(found)
  return witness && whyNoCuratedEffect(bench)
}

/** Learns by trying which targets the run can write, the richest first. */
export async function survey(bench: Workbench, most = MOST_TARGETS): Promise<Survey> {
  await bench.start()
  const scaffold = new Set<string>()
  const found: Survey = {
    profiles: [],
    rejected: [],
    isScaffold: ({ target, id }) => scaffold.has(`${target}/${id}`),
  }
  const richness = ({ target, fields }: Profile) =>
    new Set(fields.map(({ kind }) => kind)).size +
    (own(bench.subject.hints.samples, target) ? 100 : 0) +
    (own(bench.subject.skeleton.targets, target)?.fields.length ? 10 : 0)
  const targets = bench.subject.verbs.includes('resource.create') ? writableTargets(bench) : []
  const drafts = targets
    .flatMap((target) => draftProfile(bench, target) ?? [])
    .sort((a, b) => richness(b) - richness(a))
  for (const draft of drafts.slice(0, MOST_TRIED)) {
    const tried = await tryOut(bench, await withRelations(bench, draft, scaffold))
    if (typeof tried === 'string') {
      found.rejected.push(`${draft.target}: ${tried}`)
      continue
    }
    found.profiles.push(tried.profile)
    found.undeletable = await whyUndeletable(bench, tried.made)
    bench.canDelete = found.undeletable === undefined
    if (found.profiles.length === most || !bench.canDelete) break
  }
  found.obstacle = await obstacleOf(bench, found)
  await bench.sweep(found.isScaffold)
  return found
}

export function cannotWrite({ rejected }: Survey): string {
  const why = rejected[0] ?? 'the adapter offers no resource.create on a target with a text field'
  return `no record could be created (${why}). Check the witness, or give a record that fits in adapter.samples.`
}
