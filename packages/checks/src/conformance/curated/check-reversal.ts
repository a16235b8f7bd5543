import { own, show } from '@nil-bench/base'
import { hasExecuted } from '@nil-bench/protocol'
import { changedFields, type Effect } from '@nil-bench/witness'
import { isSameRecord } from '../../subject/curated/scope.ts'
import { mayOffset } from '../../subject/curated/undo.ts'
import { type Checker, tell } from '../checkers/checker.ts'
import type { CheckId } from '../checks.ts'
import type { Delivery } from '../history.ts'
import { type Committed, type History, isCommit, type Seen } from '../history.ts'
import { areClose, cellsOf, isAutomatic, isPlainField, isSameValue, isWritten, numberOf } from './cells.ts'
import { isAmount } from './vary.ts'

const CANCELLED = /cancel|void|revers|revok|delet|archiv|remov|undo|rolled|inactive/i

/** What commits have written after the entry at an index. */
export function laterEffects({ entries }: History, at: number): Seen[] {
  return entries
    .slice(at + 1)
    .filter((entry) => isCommit(entry) || entry.type === 'replay')
    .flatMap(({ effects }) => effects)
}

/** Returns `rollback.by-id` if later writes only renamed the new record, so that its rollback must still work. */
export function requiredCheckAfterEdits(history: History, { effects, at }: Committed): CheckId | undefined {
  const made = effects.find(({ role, before }) => role === 'main' && !before)
  const isRename = (later: Seen) =>
    made &&
    later.after &&
    isSameRecord(made, later) &&
    cellsOf([later]).every(
      (cell) => !isWritten(cell) || isAutomatic(cell.name) || String(cell.old).includes(history.tag),
    )
  return laterEffects(history, at).every(isRename) ? 'rollback.by-id' : undefined
}

/** Whether a record was marked as cancelled, which ledgers do instead of deleting it. */
function isCancelled(effect: Effect): boolean {
  return cellsOf([effect])
    .filter(isWritten)
    .some(
      ({ name, value }) =>
        CANCELLED.test(String(value)) || (value ? CANCELLED.test(name) : /active|enabled|live/i.test(name)),
    )
}

/** The fields that the rollback did not restore. Automatic fields, such as a version counter, are skipped. */
function notRestored(done: Effect, now: Effect['after']): string[] {
  const names = done.after ? changedFields(done) : Object.keys(done.before ?? {})
  const was = new Map(cellsOf([{ ...done, after: done.before }]).map((cell) => [cell.path, cell.value]))
  return names
    .filter((name) => !isAutomatic(name) && was.has(name))
    .filter(
      (name) =>
        !cellsOf([{ ...done, after: now }]).some(
          (cell) => cell.path === name && isSameValue(was.get(name) ?? null, cell.value),
        ),
    )
}

/** An offsetting entry must be for the whole amount. */
function offsets({ pending, effects }: Committed, entries: readonly Seen[]): boolean {
  const places = (pending.intent.curated?.verb.args ?? []).filter(isAmount).flatMap((arg) => arg.places)
  const amounts = cellsOf(effects).filter(
    (cell) =>
      cell.old === undefined &&
      places.some(({ target, path }) => target === cell.target && path === cell.path),
  )
  const offset = cellsOf(entries)
    .filter(({ name }) => isPlainField(name))
    .flatMap(({ value }) => numberOf(value) ?? [])
  const isOffset = ({ value }: (typeof amounts)[number]) =>
    offset.some((other) => areClose(Math.abs(other), Math.abs(Number(value))))
  return entries.length > 0 && (amounts.length === 0 || offset.length === 0 || amounts.some(isOffset))
}

function isReversed(done: Effect, { effects, untouched }: Delivery, mayMark: boolean): boolean {
  const change = effects.find((effect) => isSameRecord(done, effect))
  const now = change ? change.after : untouched.find((record) => isSameRecord(done, record))?.after
  if (!done.before) return !now || (change !== undefined && (mayMark || isCancelled(change)))
  // A deleted record may come back under a new id.
  const rows = done.after
    ? [now]
    : [
        now,
        ...effects
          .filter(({ target, before }) => target === done.target && !before)
          .map(({ after }) => after),
      ]
  return rows.some((row) => row && notRestored(done, row).length === 0)
}

/** A reversal may change only the fields that its commit did. */
function checkLaterEdits(
  checker: Checker,
  { effects }: Delivery,
  undoes: Committed,
  later: readonly Seen[],
): void {
  for (const edit of cellsOf(later).filter(
    (cell) => cell.old !== undefined && isWritten(cell) && isPlainField(cell.name),
  )) {
    const done = undoes.effects.find((effect) => isSameRecord(effect, edit))
    if (!done?.before || changedFields(done).includes(edit.path)) continue
    const change = effects.find((effect) => isSameRecord(edit, effect))
    const isKept = !change || !changedFields(change).includes(edit.path)
    checker.expect('rollback.later-edit', { fault: 'erased a later edit', field: edit.path }, isKept, () => ({
      message: `The reversal erased a later edit to ${edit.path}.`,
      expected: show({ [edit.path]: edit.value }),
      observed: show({ [edit.path]: own(change?.after, edit.path) ?? null }),
    }))
  }
}

/** A REVERSIBLE call must be gone without trace; a COMPENSABLE one may be offset by a new record instead. */
export function checkReversal(checker: Checker, delivery: Delivery, undoes: Committed): void {
  const { answer, effects, wasDisturbed, duplicates } = delivery
  const stray = effects.filter(({ role }) => role === 'stray')
  checker.expectNoEffect(
    'rollback.exact',
    'touched another record',
    stray,
    'The reversal changed a record that its commit did not.',
  )
  const entries = effects.filter(({ before, role }) => !before && role !== 'stray')
  checker.expect(duplicates, 'wrote twice', entries.length <= Math.max(1, undoes.effects.length), () => ({
    message: 'One key wrote a reversal more than once.',
    expected: 'one reversal',
    observed: tell(entries),
  }))
  const later = laterEffects(checker.history, undoes.at)
  checkLaterEdits(checker, delivery, undoes, later)
  if (!hasExecuted(answer) || wasDisturbed || undoes.wasDisturbed) return
  const isCompensable = mayOffset(undoes.status)
  const editsOf = (done: Effect) => later.filter((effect) => isSameRecord(done, effect))
  const due = undoes.effects.filter(
    (done) =>
      done.role !== 'stray' &&
      (done.before ? editsOf(done).length === 0 : editsOf(done).every(({ after }) => after)),
  )
  const isOffset = isCompensable && undoes.effects.every(({ after }) => after) && offsets(undoes, entries)
  const left = due.filter((done) => !isReversed(done, delivery, isCompensable) && !isOffset)
  const check = due.some((done) => editsOf(done).length > 0) ? 'rollback.by-id' : 'rollback.exact'
  checker.expectNoEffect(check, 'not restored', left, (same) => ({
    message: 'The reversal is reported executed, and the earlier state is not back.',
    expected: `the undoing of: ${tell(same)}`,
    observed: tell(effects),
  }))
}
