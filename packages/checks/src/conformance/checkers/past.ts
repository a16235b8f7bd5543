import { sameJson } from '@nil-bench/base'
import { type Answer, hasExecuted } from '@nil-bench/protocol'
import { changedFields } from '@nil-bench/witness'
import type { CheckId } from '../checks.ts'
import { requiredCheckAfterEdits } from '../curated/check-reversal.ts'
import type { History, Seen, Tracked } from '../history.ts'
import { type Committed, fieldNamed, isCommit } from '../history.ts'
import type { Checker } from './checker.ts'

// Queries over the earlier entries of a history.

/** Used as `Landing.fields` for a create or a delete. */
export const WHOLE_RECORD = '*'

/** A write that landed: on which record, and in which fields. */
interface Landing {
  record: Tracked | undefined
  fields: string[]
}

function landingOf(history: History, effect: Seen): Landing {
  const { record, before, after } = effect
  const differs = (name: string) =>
    fieldNamed(history, name) && !sameJson(before?.[name] ?? null, after?.[name] ?? null)
  return { record, fields: before && after ? changedFields(effect).filter(differs) : [WHOLE_RECORD] }
}

/** What commits have written after the entry at an index. */
export function landedSince(history: History, at: number): Landing[] {
  return history.entries
    .slice(at + 1)
    .filter((entry) => isCommit(entry) || entry.type === 'replay')
    .flatMap(({ effects }) => effects.map((effect) => landingOf(history, effect)))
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
export function requiredUndoCheck(checker: Checker, commit: Committed): CheckId | undefined {
  const { op, record } = commit.pending.intent
  const isAsUsual = op === 'curated' ? commit.effects.length > 0 : commit.effects.length === 1
  if (isUndone(checker.history, commit) || commit.wasDisturbed || !isAsUsual) return undefined
  const later = landedSince(checker.history, commit.at)
  if (later.length === 0) return 'rollback.exact'
  if (op === 'curated') return requiredCheckAfterEdits(checker.history, commit)
  const onlyRenamed = later.every(
    (landing) => landing.record === record && sameJson(landing.fields, [checker.history.profile?.label.name]),
  )
  return op === 'create' && onlyRenamed ? 'rollback.by-id' : undefined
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
