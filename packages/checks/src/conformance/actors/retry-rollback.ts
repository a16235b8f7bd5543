import { randomUUID } from 'node:crypto'
import { tokenOf } from '@nil-bench/protocol'
import type { Actor } from './actor.ts'

export async function retryRollback(actor: Actor): Promise<void> {
  const committed = actor.commits.at(-1)
  const token = committed && tokenOf(committed.status)
  if (!token) return
  actor.story.push(
    `roll back ${committed.pending.name} twice with one key; commit; roll back with that key again`,
  )
  const key = randomUUID()
  const send = () => actor.client.rollback(token, 'agent_repair', key)
  const first = await send()
  const retries = [await send()]
  if (first.kind === 'proposal') {
    await actor.client.settle(first)
    retries.push(await send())
  }
  actor.record({ type: 'retry-rollback', first, retries, effects: await actor.look() })
}
