import { range, show } from '@nil-bench/base'
import type { Effect } from '@nil-bench/witness'
import { fillCall, madeBy, prepareCall, samplesOf, sendCall } from '../../subject/curated/calls.ts'
import { ancestorsOf, type Made } from '../../subject/curated/placeholders.ts'
import type { CuratedCall } from '../../subject/curated/scope.ts'
import { undoCuratedCalls } from '../../subject/curated/undo.ts'
import { tagsIn } from '../../subject/values.ts'
import type { Actor } from '../actors/actor.ts'
import type { Command, Write } from '../commands.ts'
import type { Intent, Plan } from '../history.ts'
import { edited, variableArgs } from './vary.ts'
import type { Verb } from './verb.ts'

// What an actor does differently for a curated verb.

type Call = Omit<Extract<Write, { op: 'curated' }>, 'op'>

const LABEL = /name|title|label|subject/i

const callsOf = ({ commits }: Actor, verb: string) =>
  commits.filter(({ pending: { intent } }) => intent.verb === verb && !intent.undoes)

/** The calls that must run before a command, to create the records that its verb refers to. */
export function parentCalls(actor: Actor, command: Command): Command[] {
  const write = 'write' in command ? command.write : undefined
  const isCall = write ? ['create', 'curated'].includes(write.op) : ['probe', 'read'].includes(command.do)
  const call: Call = write?.op === 'curated' ? write : {}
  const verb = call.verb ?? actor.curated?.verb.name
  const mayReuse = !write || call.reuse !== undefined
  return (isCall && verb ? ancestorsOf(samplesOf(actor.bench), verb) : [])
    .filter((parent) => !mayReuse || callsOf(actor, parent).length === 0)
    .map((parent) => ({ do: 'write', write: { op: 'curated', verb: parent, reuse: 'parents' } }))
}

/** A call of a verb, on the latest records that the sequence has made. */
export function callFor(actor: Actor, verb: Verb, { edits = [], reuse }: Call = {}): CuratedCall | undefined {
  if (reuse === 'args') return callsOf(actor, verb.name).at(-1)?.pending.intent.curated?.call
  const made = new Map<string, Made>()
  for (const parent of ancestorsOf(samplesOf(actor.bench), verb.name)) {
    const commit = callsOf(actor, parent).at(-1)
    if (commit)
      made.set(
        parent,
        madeBy(
          commit.status,
          commit.effects.find(({ role }) => role === 'main'),
        ),
      )
  }
  const call = fillCall(actor.bench, verb.name, edited(verb, edits), made)
  return typeof call === 'string' ? undefined : call
}

export function planCall(actor: Actor, write: Call): Plan | undefined {
  const { verbs = [], verb: usual } = actor.curated ?? {}
  const verb = write.verb === undefined ? usual : verbs.find(({ name }) => name === write.verb)
  const call = verb && callFor(actor, verb, write)
  if (!call) return undefined
  // An injected backend fault hits the last field in `data`.
  const args = variableArgs(verb)
  const aimedAt = args.at((write.edits?.at(-1)?.field ?? -1) % args.length)?.places[0]
  return {
    intent: {
      op: 'curated',
      verb: verb.name,
      data: aimedAt ? { [aimedAt.name]: null } : {},
      curated: { verb, call },
    },
    words: `call ${verb.name} ${show(call.args, 160)}`,
    send: () => actor.client.propose(verb.name, call.args),
  }
}

/** For each argument that is the id of a run's record, the texts that a preview could use to name that record. */
export function relatedToCall({ bench, commits }: Actor, { verb, call }: NonNullable<Intent['curated']>) {
  // Include related records: a preview may name an order by its customer.
  const records = [...call.parents, ...commits.flatMap(({ effects }) => effects)]
  const texts = records.flatMap(({ target, id }) => tagsIn(bench.now.get(target)?.get(id), bench.tag))
  const references = verb.args.filter(({ value }) =>
    Object.keys(samplesOf(bench)).some((parent) => [`{${parent}}`, `{${parent}.id}`].includes(String(value))),
  )
  const isLabelled = ({ after = {} }: Effect) =>
    Object.entries(after).some(([name, value]) => LABEL.test(name) && bench.isTagged({ value }))
  return call.parents.some(isLabelled) ? references.map(({ path }) => ({ field: path, texts })) : []
}

/** Sends the verb as a QUERY, with arguments that PROPOSE would take. */
export async function queryVerb(actor: Actor, verb: Verb): Promise<void> {
  const call = callFor(actor, verb)
  if (!call) return
  actor.story.push(`send ${verb.name} as a QUERY`)
  await actor.client.query(verb.name, call.args)
  actor.record({ type: 'read', effects: await actor.look() })
}

/** Commits and undoes a verb over and over, so that nothing piles up in the backend. */
export async function ageWith(actor: Actor, verb: Verb, commits: number): Promise<void> {
  const { bench } = actor
  actor.story.push(`make ${commits} other commits`)
  actor.remark(`${commits} other commits`)
  const keep = bench.subject.calls.committed.length
  const left = commits - (bench.commitsSent - (actor.commits.at(-1)?.age ?? 0))
  for (const _ of range(Math.max(0, Math.ceil(left / 2)))) {
    const call = await prepareCall(bench, verb.name)
    if (typeof call === 'string' || (await sendCall(bench, call)).status === undefined) return
    await undoCuratedCalls(bench, keep)
    bench.commitsSent += 2
  }
}
