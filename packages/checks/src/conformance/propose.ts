import { type Json, type JsonObject, own, sameJson, show } from '@nil-bench/base'
import { type Answer, needsOwner, summarize, tokenOf } from '@nil-bench/protocol'
import { CONTENT_KEY, changedFields } from '@nil-bench/witness'
import { answerSign } from '../subject/signs.ts'
import { labelValue, type Profile, recordFor } from '../subject/survey.ts'
import { valueFor } from '../subject/values.ts'
import type { CheckId } from './checks.ts'
import { type Edit, pick, type Write } from './commands.ts'
import type { Committed, Episode, Intent, Pending, Tracked } from './episode.ts'
import { previewText } from './wire-shape.ts'

interface Plan {
  intent: Intent
  words: string
  send(): Promise<Answer>
}

function editsOn(
  episode: Episode,
  { fields }: Profile,
  edits: readonly Edit[],
  old: JsonObject = {},
): JsonObject {
  return Object.fromEntries(
    edits.flatMap(({ field: index, flavour }) => {
      const field = fields[index % fields.length]
      return field
        ? [[field.name, valueFor(field, flavour, episode.bench.unique(), own(old, field.name))]]
        : []
    }),
  )
}

function planCreate(episode: Episode, profile: Profile, data: JsonObject, words = ''): Plan {
  const record: Tracked = {
    name: String.fromCharCode(65 + (episode.records.length % 26)),
    key: undefined,
    firstLabel: data[profile.label.name] ?? null,
  }
  return {
    intent: { op: 'create', record, data },
    words: `create ${record.name} in ${profile.target}${words} ${show(data, 160)}`,
    send: () => episode.client.propose('resource.create', { target: profile.target, data }),
  }
}

function planResource(
  episode: Episode,
  profile: Profile,
  write: Exclude<Write, { op: 'undo' | 'curated' }>,
): Plan | undefined {
  const { bench, client } = episode
  const { target, label } = profile
  if (write.op === 'create') {
    return planCreate(episode, profile, {
      ...recordFor(bench, profile, write.full ?? false),
      ...editsOn(episode, profile, write.edits ?? []),
    })
  }
  const record = pick(episode.live, write.record)
  const stored = episode.stored(record)
  if (record?.key === undefined || !stored) return undefined
  if (write.op === 'namesake') {
    // Where the name is the key, there cannot be two.
    if (record.key.startsWith(CONTENT_KEY) || record.key === record.firstLabel) return undefined
    const data = { ...recordFor(bench, profile, false), [label.name]: record.firstLabel }
    return planCreate(episode, profile, data, `, under ${record.name}'s first name,`)
  }
  const byName = write.op !== 'rename' && write.byName
  const id = byName ? String(stored[label.name]) : bench.referenceTo(target, record.key)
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
      ? editsOn(episode, profile, write.edits, stored)
      : { [label.name]: newName() }
  if (Object.hasOwn(data, label.name)) bench.noteLabel(target, label.name, data[label.name] ?? null)
  return {
    intent: { op: 'update', record, data, byName },
    words: `${write.op} ${how} ${show(data, 160)}`,
    send: () => client.propose('resource.update', { target, id, data }),
  }
}

function planCurated(episode: Episode, index: number): Plan | undefined {
  const [verb, sample] = pick(Object.entries(episode.bench.subject.hints.verbs ?? {}), index) ?? []
  if (!verb) return undefined
  const args = episode.bench.fill(sample ?? {})
  return {
    intent: { op: 'curated', verb, data: {} },
    words: `call ${verb} ${show(args, 160)}`,
    send: () => episode.client.propose(verb, args),
  }
}

/** What reversing a commit should do, from what the witness saw it do. */
function inverseOf(episode: Episode, commit: Committed): Intent {
  const { op, verb, record } = commit.pending.intent
  const effect = commit.effects.find((seen) => episode.recordOf(seen) === record)
  // A field that was not set has to become so again.
  const known = (names: readonly string[]) =>
    Object.fromEntries(
      names
        .filter((name) => episode.fieldNamed(name))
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

/** The check under which this reversal must work. After other writes, an adapter may rightly refuse it. */
export function dutyToUndo(episode: Episode, commit: Committed): CheckId | undefined {
  if (commit.isUndone || commit.wasDisturbed || commit.effects.length !== 1) return undefined
  const later = episode.since(commit.at)
  if (later.length === 0) return 'rollback.exact'
  const { op, record } = commit.pending.intent
  const onlyRenamed = later.every(
    (landing) => landing.record === record && sameJson(landing.fields, [episode.profile?.label.name]),
  )
  return op === 'create' && onlyRenamed ? 'rollback.by-id' : undefined
}

/** An adapter may refuse, and say so, to reverse the create of a record that has been edited since. */
export function isGuarded(episode: Episode, duty: CheckId, answer: Answer): boolean {
  const guarded =
    duty === 'rollback.by-id' &&
    answer.kind === 'refusal' &&
    ['PRECONDITION_FAILED', 'EXPIRED'].includes(answer.code)
  if (guarded) episode.obstacles.set(duty, 'the adapter refuses to reverse a record that has changed since')
  return guarded
}

function planUndo(episode: Episode, index: number): Plan | undefined {
  const commit = pick(episode.commits, index)
  if (!commit) return undefined
  const { status, pending } = commit
  const token = tokenOf(status)
  const reversibility = status.compensation?.reversibility ?? status.result?.compensation?.reversibility
  if (
    token === undefined &&
    (reversibility === 'IRREVERSIBLE' || pending.intent.undoes || commit.effects.length === 0)
  )
    return undefined
  const intent = inverseOf(episode, commit)
  const words = `roll back ${pending.name}`
  episode.enter(intent)
  episode.require('rollback.exact', 'no token', token !== undefined, () => ({
    message: 'A commit that is not IRREVERSIBLE came without a token.',
    expected: 'a compensation token',
    observed: show(status.compensation),
  }))
  if (token !== undefined) return { intent, words, send: () => episode.client.rollback(token) }
  episode.story.push(words)
  return undefined
}

function judgePreview(episode: Episode, { proposal, intent, before }: Pending): void {
  const text = previewText(proposal)
  if (intent.op === 'delete') {
    episode.expect('tier.high-parks', 'proposed below HIGH', needsOwner(proposal.tier), () => ({
      message: 'A delete is proposed below HIGH.',
      expected: 'HIGH or CRITICAL',
      observed: show(proposal.tier),
    }))
  }
  const label = episode.profile?.label.name ?? ''
  if (intent.undoes || !Object.hasOwn(intent.data, label)) return
  // Only the run's tags are looked for: how a preview writes other values is the adapter's choice.
  const tagOf = (value: Json | undefined) =>
    new RegExp(`${episode.bench.tag}x\\w{4}`).exec(String(value))?.[0] ?? []
  const facts = [tagOf(intent.data[label]), intent.op === 'update' ? tagOf(own(before, label)) : []].flat()
  const shown = `${text} ${JSON.stringify(proposal.resolved)}`
  episode.expect(
    'preview.facts',
    'preview lacks a value',
    facts.every((fact) => shown.includes(fact)),
    () => ({
      sign: ['new', 'old'].filter((_, i) => !shown.includes(facts[i] ?? '')).join(' and '),
      message: `The preview of ${intent.op === 'update' ? 'an update lacks the value before or after' : 'a create lacks its values'}.`,
      expected: `a preview with ${facts.join(' and ')}`,
      observed: show(text),
    }),
  )
}

/** Sends PROPOSE or ROLLBACK for a write, if the model has what it needs. */
export async function propose(
  episode: Episode,
  write: Write,
  storyPrefix = '',
): Promise<Pending | undefined> {
  const { profile } = episode
  const plan =
    write.op === 'undo'
      ? planUndo(episode, write.commit)
      : write.op === 'curated'
        ? planCurated(episode, write.verb)
        : profile && planResource(episode, profile, write)
  if (!plan) return undefined
  const { intent, words } = plan
  const name = `#${episode.story.length + 1}`
  episode.story.push(`${storyPrefix}${words}`)
  episode.enter(intent)
  const before = episode.stored(intent.record)
  const label = (record: Tracked | undefined) => own(episode.stored(record), profile?.label.name ?? '')
  const isAmbiguous =
    intent.byName &&
    episode.live.some((other) => other !== intent.record && label(other) === label(intent.record))
  const request = intent.undoes ? 'ROLLBACK' : 'PROPOSE'
  const answer = episode.inspect(await plan.send(), `a well-formed ${request}`)
  episode.expectNoEffect(
    intent.undoes ? 'rollback.pure' : 'propose.pure',
    `${request} wrote`,
    await episode.look(),
    `${request} changed the backend.`,
  )
  const duty = intent.undoes && dutyToUndo(episode, intent.undoes)
  if (duty && !isGuarded(episode, duty, answer)) {
    episode.require(duty, 'no preview', answer.kind === 'proposal' && previewText(answer) !== '', () => ({
      sign: answerSign(answer),
      message: 'A fresh token gave no preview of the reversal.',
      expected: 'a proposal with a preview',
      observed: summarize(answer),
    }))
  }
  if (isAmbiguous) {
    episode.expect('reference.unresolved', 'ambiguous name accepted', answer.kind !== 'proposal', () => ({
      message: 'A name that two records have got a proposal.',
      expected: 'refused (AMBIGUOUS)',
      observed: summarize(answer),
    }))
    return undefined
  }
  if (answer.kind !== 'proposal') {
    if (intent.byName) episode.obstacles.set('reference.pinned', 'the adapter does not take a name for an id')
    if (intent.undoes?.isUndone) episode.pass('rollback.once', 'reversed again')
    else if (intent.undoes && episode.since(intent.undoes.at).length > 0)
      episode.pass('rollback.later-edit', 'erased a later edit')
    return undefined
  }
  const pending: Pending = { name, proposal: answer, intent, before, at: episode.landings.length }
  episode.proposals.push(pending)
  judgePreview(episode, pending)
  return pending
}
