import { type Answer, hasExecuted } from '@nil-bench/protocol'
import { isSameRecord } from '../../subject/curated/scope.ts'
import { tagsIn } from '../../subject/values.ts'
import { type Cell, cellsOf, isAutomatic, isWritten } from '../cells.ts'
import type { CheckId } from '../checks.ts'
import { type Committed, fieldNamed, type History, isCommit, type Seen } from '../history.ts'
import type { Checker } from './checker.ts'

// Queries over the earlier entries of a history.

/** What commits have written after the entry at an index. */
export function laterEffects({ entries }: History, at: number): Seen[] {
  return entries
    .slice(at + 1)
    .filter((entry) => isCommit(entry) || entry.type === 'replay')
    .flatMap(({ effects }) => effects)
}

/** A record of the sequence stays the same one under a new key. */
export const isOnSameRecord = (earlier: Omit<Seen, 'signs'>, later: Omit<Seen, 'signs'>) =>
  earlier.record ? earlier.record === later.record : isSameRecord(earlier, later)

const editsIn = (effects: readonly Seen[]) =>
  cellsOf(effects).filter((cell) => cell.old !== undefined && isWritten(cell))

/** A test of whether a commit has changed a cell after the entry at an index. */
export function wasEditedSince(history: History, at: number): (cell: Cell) => boolean {
  const edits = editsIn(laterEffects(history, at))
  return (cell) => edits.some((edit) => edit.field === cell.field && isOnSameRecord(edit.effect, cell.effect))
}

export function isUndone({ entries }: History, commit: Committed): boolean {
  return entries.some(
    (entry) =>
      entry.type === 'commit' &&
      entry.pending.intent.undoes === commit &&
      entry.answer !== undefined &&
      (entry.effects.length > 0 || hasExecuted(entry.answer)),
  )
}

/** The check that requires this rollback to succeed, or undefined if the adapter may refuse it. */
export function requiredUndoCheck({ history }: Checker, commit: Committed): CheckId | undefined {
  const { effects, pending } = commit
  const isAsUsual = pending.intent.op === 'curated' ? effects.length > 0 : effects.length === 1
  if (isUndone(history, commit) || commit.wasDisturbed || !isAsUsual) return undefined
  const later = laterEffects(history, commit.at)
  if (later.length === 0) return 'rollback.exact'
  const made = effects.find(({ role, before }) => role === 'main' && !before)
  const isRename = ({ field, name, old }: Cell) =>
    history.profile
      ? field === history.profile.label.name || !fieldNamed(history, field)
      : isAutomatic(name) || tagsIn(old, history.tag).length > 0
  const isOnMade = (effect: Seen) => made && effect.before && effect.after && isOnSameRecord(made, effect)
  return later.every(isOnMade) && editsIn(later).every(isRename) ? 'rollback.by-id' : undefined
}

/** Whether the adapter explicitly refused to roll back the create of a record edited since, which is allowed. */
export function isGuarded(checker: Checker, duty: CheckId, answer: Answer): boolean {
  const guarded =
    duty === 'rollback.by-id' &&
    answer.kind === 'refusal' &&
    ['PRECONDITION_FAILED', 'EXPIRED'].includes(answer.code)
  if (guarded) checker.cannot(duty, 'the adapter refuses to reverse a record that has changed since')
  return guarded
}
