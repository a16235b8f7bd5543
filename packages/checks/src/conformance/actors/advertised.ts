import type { JsonObject } from '@nil-bench/base'
import { isUnknownVerb } from '@nil-bench/protocol'
import { profilesOf } from '../../subject/profiles.ts'
import { recordFor, unlinkedDraft } from '../../subject/survey.ts'
import { Actor } from './actor.ts'
import { commit } from './commit.ts'
import { propose } from './propose.ts'

/** Sends a verb that the adapter lists. No arguments are given, so nothing can be committed. */
export async function advertisedVerb(actor: Actor, verb: string): Promise<void> {
  const { client, bench, profile } = actor
  const { skeleton } = bench.subject
  const target = profile?.target ?? Object.keys(skeleton.targets)[0] ?? ''
  const args: JsonObject =
    verb.startsWith('resource.') || verb.startsWith('nil.') ? { target, id: bench.missingId(target) } : {}
  actor.story.push(`propose, then query, the verb ${verb}`)
  const proposed = await client.propose(verb, args)
  const queried = isUnknownVerb(proposed)
    ? await client.query(verb, 'target' in args ? { target } : {})
    : proposed
  actor.record({ type: 'verb', verb, answer: queried, effects: await actor.look() })
}

/** Creates records in a target that the adapter lists. */
export async function advertisedTarget(outer: Actor, target: string): Promise<void> {
  const { bench } = outer
  const draft = unlinkedDraft(bench, target)
  const answer = await outer.client.propose('resource.create', {
    target,
    data: draft ? recordFor(bench, draft, false) : {},
  })
  outer.story.push(`create a record in the advertised target ${target}`)
  const step = { type: 'target', target, answer, effects: await outer.look() } as const
  if (isUnknownVerb(answer) || !bench.canDelete || !draft) return outer.record(step)
  const learnt = await profilesOf(bench).fullOf(target)
  const actor = new Actor(bench, typeof learnt === 'string' ? draft : learnt)
  // What a witness cannot see is no fault of the adapter's. The run's last case reports it.
  const pending = bench.blindTo.has(target) ? undefined : await propose(actor, { op: 'create' })
  if (!pending) return outer.record(step)
  await commit(actor, pending, 'plain')
  // Sequences run on a few targets only; this much is asked of all.
  const full = await propose(actor, { op: 'create', full: true })
  if (full) await commit(actor, full, 'plain')
  outer.traffic.push(...actor.traffic)
  outer.steps += actor.steps
  outer.record({ ...step, creates: actor.history })
}
