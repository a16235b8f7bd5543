import { type Json, type JsonObject, own } from '@nil-bench/base'
import { type Answer, hasExecuted, summarize, tokenOf } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import {
  fillCall,
  madeBy,
  prepareCall,
  samplesOf,
  sendCall,
  whyNotExecuted,
} from '../../subject/curated/calls.ts'
import { parentsIn } from '../../subject/curated/placeholders.ts'
import { isSameRecord } from '../../subject/curated/scope.ts'
import { profilesOf } from '../../subject/profiles.ts'
import { createRecord, type Profile } from '../../subject/records.ts'
import { holds } from '../../subject/values.ts'
import type { Workbench } from '../../subject/workbench.ts'
import type { Family, ParentDelete, Relation } from '../family.ts'
import type { Actor } from './actor.ts'

/** A parent that the run has made, and the means to give it a child. */
interface Parent {
  record: Effect
  /** The child comes first among the records that are made, or the result says why there is none. */
  makeChild?(): Promise<Effect[] | string>
  isLinked(link: Json | undefined, parent: Effect): boolean
}

/** A record's label, and a test for the record, which a rollback may restore under another id. */
function recognized(bench: Workbench, { target, id, after = {} }: Effect) {
  const [name = '', label = null] = Object.entries(after).find(([, value]) => bench.isTagged({ value })) ?? []
  const others = new Set(bench.now.get(target)?.keys())
  const isIt = (effect: Effect) =>
    effect.target === target &&
    (label === null
      ? effect.id === id || !others.has(effect.id)
      : [effect.before, effect.after].some((row) => own(row, name) === label))
  return { label, isIt, find: () => bench.own().find(isIt) }
}

async function created(
  { bench, client }: Actor,
  profile: Profile,
  links?: JsonObject,
): Promise<Effect[] | string> {
  // Optional fields may depend on each other, so fill every known field.
  const { made, answer } = await createRecord(bench, profile, true, links, client)
  return made
    ? [made]
    : `a create in ${profile.target} was answered ${summarize(answer)}, and its record was not seen`
}

async function genericParent(actor: Actor, relation: Relation): Promise<Parent | string> {
  const learnt = profilesOf(actor.bench)
  const basics = await learnt.basicsOf(relation.parent)
  if (typeof basics === 'string' || basics.undeletable)
    return `${relation.parent}: ${Object(basics).undeletable ?? basics}`
  const profile = relation.isOutOfReach ? undefined : await learnt.fullOf(relation.target)
  if (typeof profile === 'string') return `${relation.target}: ${profile}`
  const field = profile?.fields.find(({ name, links }) => name === relation.field && links?.[0]?.isOwn)
  if (profile && !field) return `${relation.target}.${relation.field} took no parent that the run made`
  const [record = ''] = [await created(actor, basics.profile)].flat()
  if (typeof record === 'string') return record
  if (!profile || !field) return { record, isLinked: () => false }
  const first = learnt.linkLike(field, record)
  return {
    record,
    makeChild: () => created(actor, profile, { [field.name]: first?.value ?? null }),
    isLinked(stored, parent) {
      const link = parent === record ? first : learnt.linkLike(field, parent)
      return link !== undefined && holds({ ...field, links: [link] }, link.value, stored)
    },
  }
}

async function curatedParent({ bench }: Actor, child: string): Promise<Parent | string> {
  const call = await prepareCall(bench, child)
  const record = typeof call === 'string' ? undefined : call.parents[0]
  if (typeof call === 'string' || !record) return String(call)
  async function makeChild() {
    const sent = await sendCall(bench, Object(call))
    return sent.main ? [sent.main, ...sent.asked] : whyNotExecuted(sent)
  }
  return {
    record,
    makeChild,
    isLinked: (link, { id, after = {} }) =>
      Boolean(link) && [id, ...Object.values(after)].some((value) => String(value) === String(link)),
  }
}

function proposeDelete({ bench, client }: Actor, { verbs }: Relation, record: Effect): Promise<Answer> {
  const sample = own(samplesOf(bench), verbs?.remove ?? '')
  const made = new Map(parentsIn(samplesOf(bench), sample).map((verb) => [verb, madeBy(undefined, record)]))
  const call = verbs && sample && fillCall(bench, verbs.remove, sample, made)
  return typeof call === 'object'
    ? client.propose(call.verb, call.args)
    : client.propose('resource.delete', {
        target: record.target,
        id: bench.referenceTo(record.target, record.id),
      })
}

async function deleteParent(
  actor: Actor,
  relation: Relation,
  { record, makeChild, isLinked }: Parent,
): Promise<ParentDelete | string> {
  const { bench, client } = actor
  const settled = async (answer: Answer) => (answer.kind === 'proposal' ? client.settle(answer) : answer)
  const parent = recognized(bench, record)
  const childless = await proposeDelete(actor, relation, record)
  const asked = {
    childless,
    proposed: childless,
    answer: childless,
    parentRecord: record.after ?? {},
    childLabel: null,
  }
  const children = await makeChild?.()
  if (typeof children === 'string' || !children?.[0]) return typeof children === 'string' ? children : asked
  const child = recognized(bench, children[0])
  const familyNow = (): Family => {
    const [live, row] = [parent.find(), child.find()?.after]
    const isKept = [...(bench.now.get(record.target) ?? [])].some(([id, after]) =>
      parent.isIt({ target: record.target, id, after }),
    )
    return {
      parent: live ? 'live' : isKept ? 'marked' : 'gone',
      child: row ? (isLinked(own(row, relation.field), live ?? record) ? 'linked' : 'unlinked') : 'deleted',
    }
  }
  if (familyNow().child !== 'linked')
    return `a new record of ${relation.target} did not keep its ${relation.field}`
  const look = async () => {
    const isKin = (one: Effect) =>
      parent.isIt(one) || child.isIt(one) || children.some((made) => !made.before && isSameRecord(made, one))
    for (const effect of await bench.lookFor(isKin)) bench.adopt(effect)
    actor.steps++
    return familyNow()
  }
  const proposed = await proposeDelete(actor, relation, parent.find() ?? record)
  // Report a PROPOSE that writes at the end of the run, instead of blaming the commit.
  await bench.lookFor(() => false)
  const answer = await settled(proposed)
  const done = { ...asked, proposed, answer, childLabel: child.label, family: await look() }
  const token = hasExecuted(answer) && tokenOf(answer)
  if (!token) return done
  actor.story.push('roll that back')
  const reversed = await settled(await client.rollback(token))
  return { ...done, reversal: { answer: reversed, family: await look() } }
}

/** Makes a parent and a child, deletes the parent, and rolls that back. */
export async function deleteReferenced(actor: Actor, relation: Relation): Promise<void> {
  const { bench, story } = actor
  const { target, field, verbs, isOutOfReach } = relation
  const steps = [
    `create B in ${target}, with A as its ${field}`,
    `delete A${verbs ? ` with ${verbs.remove}` : ''}; commit`,
  ]
  story.push(`create A in ${relation.parent}`, ...(isOutOfReach ? ['propose only: delete A'] : steps))
  const parent = await (verbs ? curatedParent(actor, verbs.child) : genericParent(actor, relation))
  if (typeof parent === 'string')
    return actor.record({ type: 'delete-referenced', relation, outcome: parent, effects: [] })
  const { isIt } = recognized(bench, parent.record)
  bench.keepAsParent(parent.record)
  const outcome = await deleteParent(actor, relation, parent).finally(() => {
    for (const record of [parent.record, ...bench.own().filter(isIt)]) bench.releaseParent(record)
  })
  actor.record({ type: 'delete-referenced', relation, outcome, effects: [] })
}
