import { setTimeout as sleep } from 'node:timers/promises'
import { effectsBetween } from '@nil-bench/witness'
import type { Actor } from './actor.ts'

/** Bounds the wait on a backend that never comes to rest. */
const MOST_WAITS = 10

/**
 * Waits until the backend of a late-committing adapter has been still for twice its usual delay. STATUS shows
 * the end of the one write that was due, and not a second one, or one that was queued behind a refusal.
 */
export async function awaitQueued(actor: Actor): Promise<void> {
  const { lagMs, witness } = actor.bench.subject
  const ms = 2 * lagMs()
  if (ms === 0) return
  actor.remark(`sleep ${Math.ceil(ms / 1000)}`)
  let before = await witness?.read()
  for (let waits = 0; waits < MOST_WAITS; waits++) {
    await sleep(ms)
    const after = await witness?.read()
    if (!before || !after || effectsBetween(before, after).length === 0) return
    before = after
  }
}
