import { show } from '@nil-bench/base'
import { type Status, unverifiedFields } from '@nil-bench/protocol'
import { changedFields, type Effect } from '@nil-bench/witness'
import { isSameName } from '../../subject/curated/names.ts'
import { isSameRecord } from '../../subject/curated/scope.ts'
import { isZeroOrFalse } from '../../subject/values.ts'
import { isWritten, tellCells } from '../cells.ts'
import { type Checker, tell } from '../checkers/checker.ts'
import type { CheckId } from '../checks.ts'
import type { Landing, Write } from './mapping.ts'

// Whether a commit that is reported executed stored what it was sent.

const VERIFIED = ['verified.earned', 'verified but not stored', 'The result says verified'] as const
const NOT_NAMED = ['verified.earned', 'lost but not named', 'The result names no loss'] as const
const EXECUTED = ['commit.exact', 'executed but not stored', 'The commit is reported executed'] as const

const about = ({ situation }: Checker, { field, kind }: Landing, fault: string) => ({
  fault,
  field,
  variants: [...(situation.variants ?? []), ...kind],
})

function isNamedAsLost(status: Status, { field, arg, place }: Landing): boolean {
  const named = status.result?.verified === true ? [] : unverifiedFields(status)
  return named.some((name) => isSameName(name, arg?.name ?? field) || isSameName(name, place.name))
}

export function expectStored(
  checker: Checker,
  check: CheckId,
  fault: string,
  landing: Landing,
  message: string,
): void {
  checker.expect(check, about(checker, landing, fault), landing.isStored, () => ({
    message,
    expected: show({ [landing.field]: landing.sent }),
    observed: tellCells(landing.cells),
  }))
}

/** Whether a write had its kind of effect, whatever the values. A curated verb's is that of its first commit. */
export function isDone({ pending, stored, seen: [first], asked, untouched, landings, call }: Write): boolean {
  const { op, curated } = pending.intent
  if (!first) return (stored === undefined) === (op === 'delete')
  const { main } = first
  const varied = landings.filter(({ arg }) => !arg?.isReference)
  if (asked.some(({ target }) => target === (main?.target ?? target))) return true
  const wasEdited = varied.some(
    ({ arg, sent }) => !String(arg?.value).includes('{tag}') && sent !== arg?.value,
  )
  if (!main?.before) return main !== undefined && !curated?.verb.isRepeatable && !wasEdited
  const named = untouched.filter(({ target }) => target === main.target)
  if (!main.after) return named.length === 0
  // An update may be a no-op, but not on a freshly created, unchanged record.
  const isNew = (record: Effect) =>
    call.parents.some(
      (parent) =>
        isSameRecord(parent, record) &&
        changedFields({ before: parent.after, after: record.after }).length === 0,
    )
  return varied.length > 0 || !named.some(isNew)
}

function adviceOn({ arg, cells }: Landing): string {
  if (!arg) return ''
  return cells.some(({ value }) => value)
    ? ' If the verb converts it, state the stored value in `resolved` or the preview.'
    : ' If the verb is not meant to store it, list it under `ignored` in the proposal.'
}

/** Each value must be stored as it was sent, or as the proposal says, unless the result names it as lost. */
export function checkStored(checker: Checker, write: Write, status: Status): void {
  const { verified, changed, claim = 'success' } = status.result ?? {}
  const [first] = write.seen
  // A curated call may rightly change nothing, and say so.
  const claimsChange = !first || (changed !== false && verified !== false)
  if (claimsChange && (verified === true || claim === 'success')) {
    const [check, fault, words] = verified === true ? VERIFIED : EXECUTED
    checker.expect(check, fault, isDone(write), () => ({
      message: `${words}, and the witness does not see the effect of ${write.call.verb}.`,
      expected: `a change in ${first?.main?.target ?? checker.history.profile?.target ?? 'the backend'}`,
      observed: tell(write.effects),
    }))
  }
  if ((claim === 'failure' && !verified) || (first && write.asked.length === 0 && !first.main?.before)) return
  const [check, fault, words] = verified === true ? VERIFIED : status.result ? NOT_NAMED : EXECUTED
  for (const landing of write.landings) {
    const message = `${words}, and the witness does not see ${landing.field}.${adviceOn(landing)}`
    if (!isNamedAsLost(status, landing)) expectStored(checker, check, fault, landing, message)
    else for (const [, passed] of [VERIFIED, NOT_NAMED]) checker.pass(check, about(checker, landing, passed))
  }
}

/** Naming a lost field excuses a value that the backend could not hold. A falsy one must be stored or refused. */
export function checkFalsy(checker: Checker, { landings }: Write, status: Status): void {
  for (const landing of landings.filter(({ sent }) => isZeroOrFalse(sent) || sent === '')) {
    const { field, sent, cells, isStored } = landing
    // A backend may put a default in place of `''`, but a text with the run's tag is no default.
    const isLost =
      sent !== '' ||
      cells.some((cell) => !isWritten(cell) && String(cell.value).includes(checker.history.tag))
    const message = `The commit is reported executed, and ${field} did not become ${show(sent)}. Store the value or refuse it: reporting it unverified is not enough.`
    // A loss that the result does not name is left to `checkStored`.
    if (isStored || (isLost && isNamedAsLost(status, landing)))
      expectStored(checker, 'commit.exact', 'falsy value not stored', landing, message)
  }
}
