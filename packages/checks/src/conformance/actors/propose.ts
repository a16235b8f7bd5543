import { type JsonObject, own, show } from '@nil-bench/base'
import { tokenOf } from '@nil-bench/protocol'
import { CONTENT_KEY, changedFields } from '@nil-bench/witness'
import { labelValue, type Profile, recordFor } from '../../subject/survey.ts'
import { valueFor } from '../../subject/values.ts'
import { type Edit, pick, type Write } from '../commands.ts'
import { planCall, relatedToCall } from '../curated/act.ts'
import type { Committed, Intent, Pending, Plan, Tracked } from '../history.ts'
import { fieldNamed } from '../history.ts'
import type { Actor } from './actor.ts'
import { awaitQueued } from './queued.ts'

function editsOn(
  actor: Actor,
  { fields }: Profile,
  edits: readonly Edit[],
  old: JsonObject = {},
): JsonObject {
  return Object.fromEntries(
    edits.flatMap(({ field: index, flavour }) => {
      const field = fields[index % fields.length]
      return field ? [[field.name, valueFor(field, flavour, actor.bench.unique(), own(old, field.name))]] : []
    }),
  )
}

function planCreate(actor: Actor, profile: Profile, data: JsonObject, words = ''): Plan {
  const record: Tracked = {
    name: String.fromCharCode(65 + (actor.keys.size % 26)),
    firstLabel: data[profile.label.name] ?? null,
  }
  return {
    intent: { op: 'create', record, data },
    words: `create ${record.name} in ${profile.target}${words} ${show(data, 160)}`,
    send: () => actor.client.propose('resource.create', { target: profile.target, data }),
  }
}

function planResource(
  actor: Actor,
  profile: Profile,
  write: Exclude<Write, { op: 'undo' | 'curated' }>,
): Plan | undefined {
  const { bench, client } = actor
  const { target, label } = profile
  if (write.op === 'create') {
    return planCreate(actor, profile, {
      ...recordFor(bench, profile, write.full ?? false),
      ...editsOn(actor, profile, write.edits ?? []),
    })
  }
  const record = pick(actor.live, write.record)
  const stored = actor.stored(record)
  const key = actor.keyOf(record)
  if (!record || key === undefined || !stored) return undefined
  if (write.op === 'namesake') {
    // Where the name is the primary key, a duplicate name is impossible.
    if (key.startsWith(CONTENT_KEY) || key === record.firstLabel) return undefined
    const data = { ...recordFor(bench, profile, false), [label.name]: record.firstLabel }
    return planCreate(actor, profile, data, `, under ${record.name}'s first name,`)
  }
  const byName = write.op !== 'rename' && write.byName
  const id = byName ? String(stored[label.name]) : bench.referenceTo(target, key)
  const how = `${record.name}${byName ? ' by name' : ''}`
  if (write.op === 'delete') {
    return {
      intent: { op: 'delete', record, data: {}, byName },
      words: `delete ${how}`,
      send: () => client.propose('resource.delete', { target, id }),
    }
  }
  const isFree = label.kind === 'text' && label.value === undefined
  const newName = () =>
    write.op === 'rename' && write.flavour && isFree
      ? valueFor(label, write.flavour, bench.unique())
      : labelValue(bench, profile)
  const data =
    write.op === 'update' && profile.fields.length > 0
      ? editsOn(actor, profile, write.edits, stored)
      : { [label.name]: newName() }
  if (Object.hasOwn(data, label.name)) bench.noteLabel(target, label.name, data[label.name] ?? null)
  return {
    intent: { op: 'update', record, data, byName },
    words: `${write.op} ${how} ${show(data, 160)}`,
    send: () => client.propose('resource.update', { target, id, data }),
  }
}

/** What reversing a commit should do, from what the witness saw it do. */
function inverseOf(actor: Actor, commit: Committed): Intent {
  const { op, verb, record } = commit.pending.intent
  const effect = commit.effects.find((seen) => seen.record === record)
  // A field that was unset must be unset again.
  const known = (names: readonly string[]) =>
    Object.fromEntries(
      names
        .filter((name) => fieldNamed(actor, name))
        .map((name) => [name, own(effect?.before, name) ?? null]),
    )
  if (op === 'create') return { op: 'delete', record, data: {}, undoes: commit }
  if (op === 'delete')
    return { op: 'create', record, data: known(Object.keys(effect?.before ?? {})), undoes: commit }
  return {
    op,
    verb,
    record,
    data: effect && op === 'update' ? known(changedFields(effect)) : {},
    undoes: commit,
  }
}

function planUndo(actor: Actor, index: number): Plan | undefined {
  const commit = pick(actor.commits, index)
  if (!commit) return undefined
  const { status, pending } = commit
  const token = tokenOf(status)
  const reversibility = status.compensation?.reversibility ?? status.result?.compensation?.reversibility
  if (
    token === undefined &&
    (reversibility === 'IRREVERSIBLE' || pending.intent.undoes || commit.effects.length === 0)
  )
    return undefined
  const intent = inverseOf(actor, commit)
  const words = `roll back ${pending.name}`
  if (token !== undefined) return { intent, words, send: () => actor.client.rollback(token) }
  actor.story.push(words)
  actor.record({ type: 'no-token', intent, effects: [] })
  return undefined
}

function relatedTo(actor: Actor, { data }: Intent) {
  return Object.entries(data).flatMap(([field, id]) => {
    const { relation = '' } = fieldNamed(actor, field) ?? {}
    const record = actor.bench.now.get(relation)?.get(String(id)) ?? {}
    const texts = Object.values(record).filter(
      (value): value is string => typeof value === 'string' && /\p{L}{2}/u.test(value),
    )
    // A record that is known by its name has no other label.
    const isLabelled = ['name', 'title', 'label'].some((name) => own(record, name) === id)
    const others = texts.filter((text) => text !== String(id))
    return isLabelled || others.length === 0 ? [] : [{ field, texts: others }]
  })
}

/** Sends PROPOSE or ROLLBACK for a write. Returns undefined if there is no proposal to commit. */
export async function propose(
  actor: Actor,
  write: Write,
  { isAlone = false } = {},
): Promise<Pending | undefined> {
  const { profile } = actor
  const plan =
    write.op === 'undo'
      ? planUndo(actor, write.commit)
      : write.op === 'curated' || (write.op === 'create' && actor.curated)
        ? planCall(actor, write)
        : profile && planResource(actor, profile, write)
  if (!plan) return undefined
  const { intent, words } = plan
  const name = `#${actor.story.length + 1}`
  actor.story.push(isAlone ? `propose only: ${words}` : words)
  const before = actor.stored(intent.record)
  const label = (record: Tracked | undefined) => own(actor.stored(record), profile?.label.name ?? '')
  const isAmbiguous =
    intent.byName === true &&
    actor.live.some((other) => other !== intent.record && label(other) === label(intent.record))
  const answer = await plan.send()
  if (isAlone) await awaitQueued(actor)
  const effects = await actor.look()
  const pending =
    answer.kind === 'proposal' && !isAmbiguous
      ? { name, proposal: answer, intent, before, at: actor.entries.length }
      : undefined
  actor.record({
    type: 'propose',
    intent,
    answer,
    effects,
    isAmbiguous,
    pending,
    related: intent.curated ? relatedToCall(actor, intent.curated) : relatedTo(actor, intent),
  })
  if (pending) actor.proposals.push(pending)
  return pending
}
