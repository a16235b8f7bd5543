import { NilClient, type Status } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import { declaresTarget } from '../undeclared.ts'
import type { Workbench } from '../workbench.ts'
import type { LoggedCall } from './call-log.ts'
import { isSameRecord, pointsTo } from './scope.ts'

/** Skip a token whose record is gone: the backend may have reused its id. */
function isWorthUndoing(bench: Workbench, { effects, reverses }: LoggedCall): boolean {
  const isLive = ({ target, id }: Effect) => bench.isLive(bench.now.get(target)?.get(id))
  if (!reverses)
    return effects.length === 0 || effects.some((effect) => isLive(effect) || bench.wasThere(effect))
  // A reversal is undone only if it brought back one of the run's records.
  const deleted = reverses.effects.filter((effect) => !bench.isLive(effect.after) && !bench.wasThere(effect))
  return effects.some((effect) => isLive(effect) && deleted.some(({ target }) => target === effect.target))
}

export function mayOffset(status: Status | undefined): boolean {
  return (status?.compensation ?? status?.result?.compensation)?.reversibility === 'COMPENSABLE'
}

/** Whether reversing a commit accounts for an effect: on its own records, their children, or as an offsetting entry. */
export function isPartOfUndo(
  bench: Workbench,
  { effects, status }: { effects: readonly Effect[]; status?: Status },
  effect: Effect,
): boolean {
  const row = effect.before ?? effect.after
  if (!effect.before) {
    const isTied = effects.some((done) => pointsTo(row, done)) || bench.isTagged(row ?? {})
    const isListed = declaresTarget(bench.subject.skeleton, effect.target)
    return (
      effects.some(({ target }) => target === effect.target) || (mayOffset(status) && (isTied || isListed))
    )
  }
  // A delete may cascade to the run's child records.
  const isChild = !bench.wasThere(effect) && effects.some((done) => !done.before && pointsTo(row, done))
  return isChild || effects.some((done) => isSameRecord(done, effect))
}

async function undo(bench: Workbench, call: LoggedCall, token: string): Promise<void> {
  const { handler, credentials } = bench.subject
  const client = new NilClient(handler, { ...credentials, workspace: call.workspace })
  const reversal = await client.rollback(token)
  if (reversal.kind === 'proposal') await client.settle(reversal)
  const seen = await bench.lookFor(
    (effect) => isPartOfUndo(bench, call, effect) || (effect.before !== undefined && !bench.wasThere(effect)),
  )
  // Adopt new records as offsetting entries, unless the call deleted something: they may then be restored data.
  if (call.effects.every(({ after }) => after))
    for (const effect of seen) if (!effect.before) bench.adopt(effect)
}

/** Rolls back the curated commits after the first `keep`, newest first, so that a child goes before its parent. */
export async function undoCuratedCalls(bench: Workbench, keep = 0): Promise<void> {
  const { committed } = bench.subject.calls
  for (const call of committed.slice(keep).reverse()) {
    for (const token of [...call.tokens]) if (isWorthUndoing(bench, call)) await undo(bench, call, token)
  }
  committed.splice(keep)
}
