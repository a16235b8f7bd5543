import { setTimeout as sleep } from 'node:timers/promises'
import { untilStill } from '../../subject/late-writes.ts'
import type { Actor } from './actor.ts'

/**
 * Waits until the backend of a late-committing adapter has been still for twice its usual delay. STATUS shows
 * the end of the one write that was due, and not a second one, or one that was queued behind a refusal.
 */
export async function awaitQueued(actor: Actor): Promise<void> {
  const { lagMs, witness } = actor.bench.subject
  const ms = 2 * lagMs().usual
  if (ms === 0) return
  actor.remark(`sleep ${Math.ceil(ms / 1000)}`)
  await (witness ? untilStill(witness, ms, await witness.read()) : sleep(ms))
}
