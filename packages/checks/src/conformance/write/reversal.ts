import { changedFields, type Effect } from '@nil-bench/witness'
import { isSameRecord } from '../../subject/curated/scope.ts'
import { mayOffset } from '../../subject/curated/undo.ts'
import { areClose, cellsOf, isAutomatic, isPlainField, isSameValue, isWritten, numberOf } from '../cells.ts'
import { type Checker, tell } from '../checkers/checker.ts'
import { isOnSameRecord, laterEffects, wasEditedSince } from '../checkers/past.ts'
import type { CheckId } from '../checks.ts'
import { isAt } from '../curated/places.ts'
import { isAmount } from '../curated/vary.ts'
import type { Committed, Seen } from '../history.ts'
import type { Write } from './mapping.ts'
import { expectStored, isDone } from './stored.ts'

const CANCELLED = /cancel|void|revers|revok|delet|archiv|remov|undo|rolled|inactive/i
const NOT_BACK = 'The reversal is reported executed, and the earlier state is not back.'

/** Whether a record was marked as cancelled, which ledgers do instead of deleting it. */
function isCancelled(effect: Effect): boolean {
  return cellsOf([effect])
    .filter(isWritten)
    .some(
      ({ name, value }) =>
        CANCELLED.test(String(value)) || (value ? CANCELLED.test(name) : /active|enabled|live/i.test(name)),
    )
}

/** Whether a row is as it was before an effect. Automatic fields, such as a version counter, are skipped. */
function isRestored(done: Effect, now: Effect['after']): boolean {
  const names = changedFields(done).filter((name) => !isAutomatic(name))
  return cellsOf([{ ...done, after: now }]).every(
    ({ path, old, value }) => !names.includes(path) || isSameValue(old ?? null, value),
  )
}

/** An offsetting entry must be for the whole amount. */
function offsets({ pending, effects }: Committed, entries: readonly Seen[]): boolean {
  const places = (pending.intent.curated?.verb.args ?? []).filter(isAmount).flatMap((arg) => arg.places)
  const amounts = cellsOf(effects).filter(
    (cell) => cell.old === undefined && places.some((place) => isAt(place, cell)),
  )
  const offset = cellsOf(entries).flatMap(({ name, value }) =>
    isPlainField(name) ? (numberOf(value) ?? []) : [],
  )
  const isOffset = amounts.some(({ value }) =>
    offset.some((other) => areClose(Math.abs(other), Math.abs(Number(value)))),
  )
  return entries.length > 0 && (amounts.length === 0 || offset.length === 0 || isOffset)
}

function isReversed(done: Effect, { effects, untouched }: Write, mayMark: boolean): boolean {
  const change = effects.find((effect) => isSameRecord(done, effect))
  const now = change ? change.after : untouched.find((record) => isSameRecord(done, record))?.after
  if (!done.before) return !now || (change !== undefined && (mayMark || isCancelled(change)))
  // A deleted record may come back under a new id.
  const anew = effects.filter(({ target, before }) => !done.after && target === done.target && !before)
  return [now, ...anew.map(({ after }) => after)].some((row) => row && isRestored(done, row))
}

/** A REVERSIBLE call must be gone without trace; a COMPENSABLE curated one may be offset by a new record instead. */
export function checkRestored(checker: Checker, check: CheckId, write: Write, undoes: Committed): void {
  const { history } = checker
  const editsOf = (done: Seen) =>
    laterEffects(history, undoes.at).filter((edit) => isOnSameRecord(done, edit))
  // An older token need not restore a record that has since been deleted or made again.
  const due = undoes.effects.filter(
    (done) => done.role !== 'stray' && editsOf(done).every(({ before, after }) => before && after),
  )
  if (undoes.wasDisturbed || due.length === 0) return
  if (undoes.pending.intent.op !== 'curated') {
    checker.expect(check, 'not restored', isDone(write), () => ({
      message: NOT_BACK,
      expected: `the undoing of: ${tell(due)}`,
      observed: tell(write.effects),
    }))
    const wasEdited = wasEditedSince(history, undoes.at)
    for (const landing of write.landings)
      if (!landing.cells.some(wasEdited)) expectStored(checker, check, 'not restored', landing, NOT_BACK)
    return
  }
  const isCompensable = mayOffset(undoes.status)
  const entries = write.asked.filter(({ before }) => !before)
  const isOffset = isCompensable && undoes.effects.every(({ after }) => after) && offsets(undoes, entries)
  const owed = due.filter((done) => !done.before || editsOf(done).length === 0)
  const left = owed.filter((done) => !isReversed(done, write, isCompensable) && !isOffset)
  const broken = owed.some((done) => editsOf(done).length > 0) ? 'rollback.by-id' : 'rollback.exact'
  checker.expectNoEffect(broken, 'not restored', left, (same) => ({
    message: NOT_BACK,
    expected: `the undoing of: ${tell(same)}`,
    observed: tell(write.effects),
  }))
}
