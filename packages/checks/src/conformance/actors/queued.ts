import { setTimeout as sleep } from 'node:timers/promises'
import { untilStill } from '../../subject/late-writes.ts'
import type { Actor } from './actor.ts'

/**
 * For an asynchronous adapter, waits until the backend has not changed for twice the usual delay. STATUS tracks only
 * the expected write, so it would miss a duplicate, or a write queued despite a refusal.
 */
export async function awaitQueued(actor: Actor): Promise<void> {
  const { lagMs, witness } = actor.bench.subject
  const ms = 2 * lagMs().usual
  if (ms === 0) return
  actor.remark(`sleep ${Math.ceil(ms / 1000)}`)
  await (witness ? untilStill(witness, ms, await witness.read()) : sleep(ms))
}
