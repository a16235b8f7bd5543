import { claimEffects } from '../../subject/curated/calls.ts'
import { isPartOfUndo } from '../../subject/curated/undo.ts'
import type { Intent, Seen } from '../history.ts'
import type { Actor } from './actor.ts'

/** Gives each effect of a commit its role. */
export function markRoles(
  { bench, profile }: Actor,
  { op, record, curated, undoes }: Intent,
  effects: Seen[],
): void {
  const scope = curated && claimEffects(bench, curated.call, effects)
  const roleOf = (effect: Seen): Seen['role'] => {
    if (scope) return scope.stray.includes(effect) ? 'stray' : effect === scope.main ? 'main' : undefined
    if (op === 'curated') return undoes && isPartOfUndo(bench, undoes, effect) ? undefined : 'stray'
    const isMain =
      op === 'create'
        ? effect.target === profile?.target && !effect.before
        : effect.record === record && (op === 'delete') === !effect.after
    return isMain ? 'main' : 'stray'
  }
  for (const effect of effects) effect.role = roleOf(effect)
  if (op !== 'curated') return
  if (undoes?.effects.every(({ after }) => after))
    for (const effect of effects) if (!effect.before && !effect.role) bench.adopt(effect)
  bench.noteUnexplained(effects.filter(({ role }) => role === 'stray'))
}
