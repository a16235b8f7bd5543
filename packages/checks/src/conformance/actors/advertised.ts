import type { JsonObject } from '@nil-bench/base'
import { isUnknownVerb } from '@nil-bench/protocol'
import { profilesOf } from '../../subject/profiles.ts'
import { isAnchored, type Profile, recordFor, unlinkedDraft } from '../../subject/survey.ts'
import type { Write } from '../commands.ts'
import { falsyWrites } from '../falsy.ts'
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

/** An update of each field of the latest record. */
function updatesOf(profile: Profile): Write[] {
  return [
    ...profile.fields.map(
      (_, field): Write => ({ op: 'update', record: 0, edits: [{ field, flavour: 'other' }] }),
    ),
    ...(isAnchored(profile) ? [] : [{ op: 'rename', record: 0 } as const]),
  ]
}

/** Creates records in a target that the adapter lists, and updates each field where no other check does. */
export async function advertisedTarget(outer: Actor, target: string): Promise<void> {
  const { bench } = outer
  const draft = unlinkedDraft(bench, target)
  const answer = await outer.client.propose('resource.create', {
    target,
    data: draft ? recordFor(bench, draft, false) : {},
  })
  outer.story.push(`create a record in the advertised target ${target}`)
  const step = { type: 'target', target, answer, effects: await outer.look() } as const
  if (isUnknownVerb(answer) || !bench.canDelete) return outer.record(step)
  const profiles = profilesOf(bench)
  // Each further record would be a leftover.
  if (Object(await profiles.basicsOf(target)).undeletable) return outer.record(step)
  const learnt = await profiles.fullOf(target)
  const isUpdated =
    typeof learnt === 'object' &&
    !profiles.mainTargets.has(target) &&
    bench.subject.verbs.includes('resource.update')
  const profile = typeof learnt === 'string' ? draft : isUpdated ? await profiles.withUpdates(learnt) : learnt
  if (!profile) return outer.record(step)
  const actor = new Actor(bench, profile)
  // A target that the witness cannot see is not the adapter's fault. The run's last case reports it.
  const pending = bench.blindTo.has(target) ? undefined : await propose(actor, { op: 'create' })
  if (!pending) return outer.record(step)
  await commit(actor, pending, 'plain')
  // Full sequences run on only a few targets; these writes run on all of them.
  const further = isUpdated ? [...updatesOf(profile), ...falsyWrites(bench, profile)] : []
  for (const write of [{ op: 'create', full: true } as const, ...further]) {
    const next = await propose(actor, write)
    if (next) await commit(actor, next, 'plain')
  }
  if (isUpdated) outer.story.push('update each of its fields')
  outer.traffic.push(...actor.traffic)
  outer.steps += actor.steps
  outer.record({ ...step, creates: actor.history })
}
