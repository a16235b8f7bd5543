import { claimEffects } from '../../subject/curated/calls.ts'
import { isPartOfUndo } from '../../subject/curated/undo.ts'
import type { Workbench } from '../../subject/workbench.ts'
import type { Intent, Seen } from '../history.ts'

/** Gives each effect of a curated commit its role. */
export function markRoles(bench: Workbench, { curated, undoes }: Intent, effects: Seen[]): void {
  const scope = curated && claimEffects(bench, curated.call, effects)
  for (const effect of effects) {
    const isStray = scope ? scope.stray.includes(effect) : !undoes || !isPartOfUndo(bench, undoes, effect)
    effect.role = isStray ? 'stray' : effect === scope?.main ? 'main' : undefined
  }
  if (undoes?.effects.every(({ after }) => after))
    for (const effect of effects) if (!effect.before && !effect.role) bench.adopt(effect)
  bench.noteUnexplained(effects.filter(({ role }) => role === 'stray'))
}
