import { NilClient } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import type { Workbench } from '../workbench.ts'
import type { LoggedCall } from './call-log.ts'

export function isSameRecord(earlier: Effect, later: Effect): boolean {
  return earlier.target === later.target && earlier.id === (later.formerId ?? later.id)
}

/** A token whose record is gone is left alone: a backend may have given its id to another. */
function isWorthUndoing(bench: Workbench, { effects, reverses }: LoggedCall): boolean {
  const isLive = ({ target, id }: Effect) => bench.isLive(bench.now.get(target)?.get(id))
  if (!reverses)
    return effects.length === 0 || effects.some((effect) => isLive(effect) || bench.wasThere(effect))
  // A reversal is undone only if it brought back one of the run's records.
  const deleted = reverses.effects.filter((effect) => !bench.isLive(effect.after) && !bench.wasThere(effect))
  return effects.some((effect) => isLive(effect) && deleted.some(({ target }) => target === effect.target))
}

async function undo(bench: Workbench, call: LoggedCall, token: string): Promise<void> {
  const { handler, credentials } = bench.subject
  const client = new NilClient(handler, { ...credentials, workspace: call.workspace })
  const reversal = await client.rollback(token)
  if (reversal.kind === 'proposal') await client.settle(reversal)
  const seen = await bench.lookFor((effect) =>
    effect.before
      ? !bench.wasThere(effect) || call.effects.some((done) => isSameRecord(done, effect))
      : call.effects.some(({ target }) => target === effect.target) || isOffset(call),
  )
  // A new record is an offsetting entry of the run's own, unless it is someone else's that was brought back.
  if (call.effects.every(({ after }) => after))
    for (const effect of seen) if (!effect.before) bench.adopt(effect)
}

function isOffset({ status }: LoggedCall): boolean {
  return (status?.compensation ?? status?.result?.compensation)?.reversibility === 'COMPENSABLE'
}

/** Rolls back the curated commits after the first `keep`, newest first, so that a child goes before its parent. */
export async function undoCuratedCalls(bench: Workbench, keep = 0): Promise<void> {
  const { committed } = bench.subject.calls
  for (const call of committed.slice(keep).reverse()) {
    for (const token of [...call.tokens]) if (isWorthUndoing(bench, call)) await undo(bench, call, token)
  }
  committed.splice(keep)
}
