import { randomUUID } from 'node:crypto'
import { tokenOf } from '@nil-bench/protocol'
import type { Command } from '../commands.ts'
import type { Committed } from '../history.ts'
import type { Actor } from './actor.ts'
import { commitToEnd } from './deliver.ts'
import { awaitQueued } from './queued.ts'

export async function replay(
  actor: Actor,
  committed: Committed,
  how: Extract<Command, { do: 'replay' }>['how'],
): Promise<void> {
  const { pending, key, status } = committed
  const token = tokenOf(status)
  if (how === 'foreign-rollback') {
    const answer = await actor.foreignClient.rollback(token ?? 'no-such-token')
    return actor.record({ type: 'token', committed, how: 'foreign', answer, effects: await actor.look() })
  }
  if (how === 'after-restart') {
    actor.remark('kill -9 the adapter, and start it again')
    await actor.bench.subject.controls.restart?.()
  }
  const answer = await commitToEnd(actor, pending, how === 'new-key' ? randomUUID() : key)
  await awaitQueued(actor)
  const age = actor.bench.commitsSent - committed.age
  actor.record({
    type: 'replay',
    committed,
    how: how ?? 'same-key',
    answer,
    age,
    effects: await actor.look(),
  })
  if (how === 'after-restart' && token && answer.kind === 'status') {
    const reversal = await actor.client.rollback(token)
    actor.record({ type: 'token', committed, how, answer: reversal, effects: await actor.look() })
  }
}
