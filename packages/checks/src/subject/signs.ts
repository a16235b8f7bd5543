import { unique } from '@nil-bench/base'
import { type Answer, summarize } from '@nil-bench/protocol'
import { changedFields, type Effect } from '@nil-bench/witness'
import { BOOKKEEPING } from './fields.ts'
import type { Workbench } from './workbench.ts'

// A sign says what happened without ids or values, so that it reads the same in every run.

function signsOfOne(bench: Workbench, effect: Effect): string[] {
  const { target, before, after } = effect
  if (!before) return [`created ${target}`]
  const isGone = !bench.isLive(after) && (!after || bench.isLive(before))
  // A parent counts as an existing record, even if the run created it.
  if (!bench.wasThere(effect) && !bench.isParent(effect))
    return [`${isGone ? 'deleted' : 'updated'} ${target}`]
  if (isGone) return [`deleted existing ${target}`]
  // Omit timestamps, which change only if the clock has ticked and would make the sign unstable.
  const fields = changedFields(effect).filter((name) => !BOOKKEEPING.test(name))
  return fields.length > 0
    ? fields.map((name) => `updated existing ${target}.${name}`)
    : [`updated existing ${target}`]
}

export function effectSigns(bench: Workbench, effects: readonly Effect[]): string[] {
  return unique(effects.flatMap((effect) => signsOfOne(bench, effect)))
}

/** Each sign, with the effects that have it. */
export function bySign(bench: Workbench, effects: readonly Effect[]): [sign: string, effects: Effect[]][] {
  return effectSigns(bench, effects).map((sign) => [
    sign,
    effects.filter((effect) => signsOfOne(bench, effect).includes(sign)),
  ])
}

export function answerSign(answer: Answer): string {
  return answer.kind === 'error' ? `HTTP ${answer.httpStatus}` : summarize(answer)
}
