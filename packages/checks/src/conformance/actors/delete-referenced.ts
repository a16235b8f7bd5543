import { type Json, type JsonObject, own } from '@nil-bench/base'
import { type Answer, hasExecuted, summarize, tokenOf } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import type { Field } from '../../subject/fields.ts'
import { profilesOf } from '../../subject/profiles.ts'
import {
  anchoredDraft,
  draftProfile,
  isAnchored,
  type Profile,
  recordFor,
  writableTargets,
} from '../../subject/survey.ts'
import { holds } from '../../subject/values.ts'
import type { Workbench } from '../../subject/workbench.ts'
import { pick } from '../commands.ts'
import type { Family, ParentDelete, Relation } from '../family.ts'
import type { Actor } from './actor.ts'

/** A record created in this step, with a matcher, because a rollback may restore it under another id. */
type Made = { record: Effect; label: Json; isIt(effect: Effect): boolean }

/** The relations whose parent and child targets are both writable. */
export function relationsOf(bench: Workbench): Relation[] {
  const targets = writableTargets(bench)
  return targets.flatMap((target) => {
    const labelled = draftProfile(bench, target)
    // Without labels, a parent and a child in one target could not be told apart.
    const parents = targets.filter((parent) => labelled || parent !== target)
    return ((labelled ?? anchoredDraft(bench, target))?.fields ?? []).flatMap(
      ({ name, kind, relation = '' }) =>
        kind === 'relation' && parents.includes(relation) ? [{ target, field: name, parent: relation }] : [],
    )
  })
}

const settled = async ({ client }: Actor, answer: Answer) =>
  answer.kind === 'proposal' ? client.settle(answer) : answer

async function create(actor: Actor, profile: Profile, links: JsonObject = {}): Promise<Made | string> {
  const { bench, client } = actor
  const { target } = profile
  // Optional fields may depend on each other, so fill every known field.
  const data = { ...recordFor(bench, profile, true), ...links }
  const label = isAnchored(profile) ? null : (own(data, profile.label.name) ?? null)
  const earlier = bench.now.get(target)
  const isIt = (effect: Effect) =>
    effect.target === target &&
    (label === null
      ? !earlier?.has(effect.id)
      : [effect.before, effect.after].some((row) =>
          holds(profile.label, label, own(row, profile.label.name)),
        ))
  const answer = await settled(actor, await client.propose('resource.create', { target, data }))
  const [record] = await bench.lookFor((effect) => !effect.before && isIt(effect))
  if (record) bench.adopt(record)
  return record
    ? { record, label, isIt }
    : `a create in ${target} was answered ${summarize(answer)}, and its record was not seen`
}

async function deleteParent(
  actor: Actor,
  parent: Made,
  profile: Profile,
  field: Field,
): Promise<ParentDelete | string> {
  const { bench, client } = actor
  const { target } = parent.record
  const find = ({ isIt }: Made) => bench.own().find(isIt)
  const linkTo = (record: Effect) => profilesOf(bench).linkLike(field, record)
  const propose = () =>
    client.propose('resource.delete', {
      target,
      id: bench.referenceTo(target, (find(parent) ?? parent.record).id),
    })
  const childless = await propose()
  const link = linkTo(parent.record)
  const child = await create(actor, profile, { [field.name]: link?.value ?? null })
  if (typeof child === 'string') return child
  const familyNow = (): Family => {
    const [live, row] = [find(parent), find(child)?.after]
    const now = live ? linkTo(live) : link
    const isLinked = now && holds({ ...field, links: [now] }, now.value, own(row, field.name))
    const isKept = [...(bench.now.get(target) ?? [])].some(([id, after]) =>
      parent.isIt({ target, id, after }),
    )
    return {
      parent: live ? 'live' : isKept ? 'marked' : 'gone',
      child: row ? (isLinked ? 'linked' : 'unlinked') : 'deleted',
    }
  }
  if (familyNow().child !== 'linked')
    return `a new record of ${profile.target} did not keep its ${field.name}`
  const look = async () => {
    for (const effect of await bench.lookFor((one) => parent.isIt(one) || child.isIt(one)))
      bench.adopt(effect)
    actor.steps++
    return familyNow()
  }
  const proposed = await propose()
  // Report a PROPOSE that writes at the end of the run, instead of blaming the commit.
  await bench.lookFor(() => false)
  const answer = await settled(actor, proposed)
  const done = {
    childless,
    proposed,
    answer,
    parentRecord: parent.record.after ?? {},
    childLabel: child.label,
    family: await look(),
  }
  const token = hasExecuted(answer) && tokenOf(answer)
  if (!token) return done
  actor.story.push('roll that back')
  const reversed = await settled(actor, await client.rollback(token))
  return { ...done, reversal: { answer: reversed, family: await look() } }
}

async function attempt(actor: Actor, relation: Relation): Promise<ParentDelete | string> {
  const { bench } = actor
  const learnt = profilesOf(bench)
  const [basics, profile] = [await learnt.basicsOf(relation.parent), await learnt.fullOf(relation.target)]
  if (typeof basics === 'string') return `${relation.parent}: ${basics}`
  if (typeof profile === 'string') return `${relation.target}: ${profile}`
  if (basics.undeletable) return basics.undeletable
  const field = profile.fields.find(({ name }) => name === relation.field)
  if (!field?.links?.[0]?.isOwn)
    return `${relation.target}.${relation.field} took no parent that the run made`
  const parent = await create(actor, basics.profile)
  if (typeof parent === 'string') return parent
  bench.keepAsParent(parent.record)
  try {
    return await deleteParent(actor, parent, profile, field)
  } finally {
    for (const record of [parent.record, ...bench.own().filter(parent.isIt)]) bench.releaseParent(record)
  }
}

/** Makes a parent and a child, deletes the parent, and rolls that back. */
export async function deleteReferenced(actor: Actor, index: number): Promise<void> {
  const relation = pick(relationsOf(actor.bench), index)
  if (!relation) return
  const { target, field, parent } = relation
  actor.story.push(
    `create A in ${parent}`,
    `create B in ${target}, with A as its ${field}`,
    'delete A; commit',
  )
  const outcome = await attempt(actor, relation)
  actor.record({ type: 'delete-referenced', relation, outcome, effects: [] })
}
