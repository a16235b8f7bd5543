import { randomUUID } from 'node:crypto'
import { hasExecuted, isInState, summarize } from '@nil-bench/protocol'
import { isSameRecord } from '../../subject/curated/scope.ts'
import type { Manner } from '../commands.ts'
import type { Intent, Pending, Seen } from '../history.ts'
import type { Actor } from './actor.ts'
import { alikeKey, commitToEnd, DELIVERIES } from './deliver.ts'
import { FORBIDDEN } from './forbidden.ts'
import { awaitQueued } from './queued.ts'

async function commitUnderUsedKey(actor: Actor, pending: Pending, manner: Manner): Promise<void> {
  const step = { type: 'used-key', pending, manner } as const
  const key = actor.commits.at(-1)?.key
  if (key === undefined) return actor.record({ ...step, obstacle: 'no earlier commit executed', effects: [] })
  const isForeign = manner === 'used-key-elsewhere'
  const client = isForeign ? actor.foreignClient : actor.client
  const { verb, args } = pending.intent.curated?.call ?? {
    verb: 'resource.create',
    args: { target: actor.profile?.target ?? '', data: pending.intent.data },
  }
  const proposed = isForeign ? await client.propose(verb, args) : undefined
  if (proposed && proposed.kind !== 'proposal')
    return actor.record({ ...step, obstacle: `a second workspace was ${summarize(proposed)}`, effects: [] })
  const proposal = proposed ?? pending.proposal
  const answer = await client.follow(proposal, () => client.commit(proposal.id, key))
  actor.record({ ...step, answer, effects: await actor.look(pending.intent) })
}

/** The present state of the records that a commit is about and did not write. */
function untouched(actor: Actor, { op, record, curated, undoes }: Intent, effects: readonly Seen[]): Seen[] {
  const { bench, profile } = actor
  const named = curated
    ? [...curated.call.parents, ...curated.verb.seen[0].asked.filter((one) => bench.wasThere(one))]
    : op === 'curated'
      ? (undoes?.effects ?? [])
      : [{ target: profile?.target ?? '', id: actor.keyOf(record) ?? '' }]
  return named.flatMap(({ target, id }) => {
    const row = bench.now.get(target)?.get(id)
    const isUntouched = bench.isLive(row) && !effects.some((effect) => isSameRecord({ target, id }, effect))
    return isUntouched ? [{ target, id, before: row, after: row, record, signs: [] }] : []
  })
}

/** Sends a commit that should execute, and approves it as the owner if it is parked. */
async function commitAndApprove(actor: Actor, pending: Pending, manner: Manner): Promise<void> {
  const { bench } = actor
  const { intent, proposal } = pending
  const key = manner === 'alike-key' ? alikeKey() : randomUUID()
  const sent = (await DELIVERIES[manner]?.(actor, pending, key)) ?? {
    answer: await commitToEnd(actor, pending, key),
  }
  const whileParked = isInState(sent.answer, 'pending_approval') ? await actor.look(intent) : undefined
  let { answer } = sent
  if (whileParked?.length === 0 && bench.subject.credentials.ownerToken !== undefined) {
    await actor.client.decide(proposal.id, true)
    answer = await commitToEnd(actor, pending, key)
  }
  const step = { type: 'commit', pending, manner, sent, whileParked } as const
  if (isInState(answer, 'pending_approval') || isInState(answer, 'approved'))
    return actor.record({ ...step, effects: whileParked ?? [], untouched: [] })
  const effects = await actor.look(intent)
  const at = actor.entries.length
  actor.record({
    ...step,
    answer,
    effects,
    wasEarly: bench.wasAnswerEarly,
    stored: actor.stored(intent.record),
    untouched: untouched(actor, intent, effects),
  })
  const { wasDisturbed = false } = sent
  if (hasExecuted(answer))
    actor.commits.push({ pending, key, status: answer, effects, at, wasDisturbed, age: bench.commitsSent })
}

export async function commit(actor: Actor, pending: Pending, manner: Manner): Promise<void> {
  actor.bench.commitsSent++
  if (manner.startsWith('used-key')) return commitUnderUsedKey(actor, pending, manner)
  const forbidden = FORBIDDEN[manner]
  if (!forbidden) return commitAndApprove(actor, pending, manner)
  const sent = await forbidden(actor, pending, randomUUID())
  await awaitQueued(actor)
  actor.record({ type: 'forbidden', pending, manner, ...sent, effects: await actor.look(pending.intent) })
}
