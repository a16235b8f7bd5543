import { type JsonObject, own } from '@nil-bench/base'
import { hasExecuted, isUnknownVerb, summarize } from '@nil-bench/protocol'
import { createRecord, draftProfile, recordFor } from '../subject/survey.ts'
import { commit } from './commit.ts'
import { Episode } from './episode.ts'
import { propose } from './propose.ts'

/** Whether the adapter knows a verb that it lists. No arguments are given, so nothing can be committed. */
export async function advertisedVerb(episode: Episode, verb: string): Promise<void> {
  const { client, bench, profile } = episode
  const { skeleton } = bench.subject
  const target = profile?.target ?? Object.keys(skeleton.targets)[0] ?? ''
  const args: JsonObject =
    verb.startsWith('resource.') || verb.startsWith('nil.') ? { target, id: bench.missingId(target) } : {}
  episode.situation = { operation: verb }
  episode.story.push(`propose, then query, the verb ${verb}`)
  const proposed = await client.propose(verb, args)
  const queried = isUnknownVerb(proposed)
    ? await client.query(verb, 'target' in args ? { target } : {})
    : proposed
  episode.expectNoEffect(
    'propose.pure',
    'PROPOSE or QUERY wrote',
    await episode.look(),
    'PROPOSE or QUERY changed the backend.',
  )
  // resource.method refuses an undeclared method with the same code as an undeclared verb.
  if (verb !== 'resource.method') {
    episode.expect('describe.committable', 'listed but unknown', !isUnknownVerb(queried), () => ({
      message: `describe lists the verb ${verb}, and the adapter does not know it.`,
      expected: 'a proposal, data, or INVALID_ARGS',
      observed: summarize(queried),
    }))
  }
  episode.expect('describe.committable', 'taken but not listed', skeleton.verbs.includes(verb), () => ({
    message: `The adapter takes the verb ${verb}, and describe does not list it.`,
    expected: 'refused (UNKNOWN_VERB), or the verb in describe',
    observed: summarize(queried),
  }))
  const written = skeleton.verb_details.find((details) => details.verb === verb)?.target
  if (written) {
    episode.expect(
      'verbs.declared-targets',
      'names an unlisted target',
      own(skeleton.targets, written) !== undefined,
      () => ({
        sign: written,
        message: `${verb} writes ${written}, which describe does not list under targets.`,
        expected: 'an advertised target',
        observed: written,
      }),
    )
  }
}

/** Whether a record can be created in a target that the adapter lists. */
export async function advertisedTarget(outer: Episode, target: string): Promise<void> {
  const { bench } = outer
  const drafted = draftProfile(bench, target)
  const draft = drafted && { ...drafted, fields: drafted.fields.filter(({ kind }) => kind !== 'relation') }
  const episode = new Episode(bench, draft)
  const answer = await outer.client.propose('resource.create', {
    target,
    data: draft ? recordFor(bench, draft, false) : {},
  })
  outer.story.push(`create a record in the advertised target ${target}`)
  outer.situation = { operation: 'create', target }
  outer.expectNoEffect('propose.pure', 'PROPOSE wrote', await outer.look(), 'PROPOSE changed the backend.')
  outer.expect('describe.committable', 'listed but unknown', !isUnknownVerb(answer), () => ({
    message: `describe lists the target ${target}, and a create in it is refused as undeclared.`,
    expected: 'a proposal',
    observed: summarize(answer),
  }))
  if (answer.kind !== 'proposal' || !bench.canDelete || !draft) return
  // What a witness cannot see is no fault of the adapter's. The run's last case reports it.
  await createRecord(bench, draft, false)
  const pending = bench.blindTo.has(target) ? undefined : await propose(episode, { op: 'create' })
  if (!pending) return
  await commit(episode, pending, 'plain')
  const last = episode.lastAnswer
  const wasWritten = episode.live.length > 0
  // Sequences run on a few targets only; this much is asked of all.
  const full = await propose(episode, { op: 'create', full: true })
  if (full) await commit(episode, full, 'plain')
  outer.absorb(episode)
  // Only plain, described fields rule out that the backend wanted a value that the run could not guess.
  const described = own(bench.subject.skeleton.targets, target)?.fields ?? []
  const isPlain =
    described.length > 0 &&
    described.every(
      ({ name, required }) =>
        !required || ['text', 'number', 'integer', 'select'].includes(episode.fieldNamed(name)?.kind ?? ''),
    )
  if (!isPlain || !last || last.kind === 'proposal') return
  outer.expect(
    'describe.committable',
    'previewed but not committed',
    wasWritten || hasExecuted(last),
    () => ({
      message: `A create in ${target} with every required field was previewed, and could not be committed. If the backend needs other values, give them in adapter.samples.`,
      expected: 'executed',
      observed: summarize(last),
    }),
  )
}
