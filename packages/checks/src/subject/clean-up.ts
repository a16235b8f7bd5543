import { setTimeout as sleep } from 'node:timers/promises'
import type { Effect } from '@nil-bench/witness'
import { undoCuratedCalls } from './curated/undo.ts'
import { declaresTarget } from './undeclared.ts'
import type { Workbench } from './workbench.ts'

/** Undoes the curated commits, and removes the run's records through the adapter, apart from those to keep. */
export async function sweep(
  bench: Workbench,
  keep: (record: Effect) => boolean = () => false,
): Promise<void> {
  await undoCuratedCalls(bench)
  await bench.removeOwn(keep)
}

async function settle(bench: Workbench): Promise<void> {
  const { subject } = bench
  if (subject.witness) await sleep((subject.hints.settleMs ?? 0) + 2 * subject.lagMs().longest)
  // If the adapter went down mid-step, that step's own write may still appear.
  await bench.lookFor(
    (effect) =>
      subject.isDown() && !bench.wasThere(effect) && declaresTarget(subject.skeleton, effect.target),
  )
}

/** Waits for late writes, removes all that the run made, and waits again. */
export async function cleanUp(bench: Workbench): Promise<void> {
  await settle(bench)
  const before = bench.now
  bench.forgetStuck()
  await sweep(bench)
  if (bench.now !== before) await settle(bench)
}
