import { isObject, type JsonObject, own, show, unique } from '@nil-bench/base'
import { hasExecuted, type Status, summarize, unverifiedFields } from '@nil-bench/protocol'
import { changedFields, type Effect } from '@nil-bench/witness'
import { answerSign } from '../../subject/signs.ts'
import { holds, isZeroOrFalse } from '../../subject/values.ts'
import type { CheckId } from '../checks.ts'
import { checkCall } from '../curated/check-call.ts'
import { checkReversal } from '../curated/check-reversal.ts'
import { kindOfValue, type Situation } from '../fingerprint.ts'
import { type Delivery, fieldNamed, type Pending, type Seen, uncommitted } from '../history.ts'
import { type Checker, tell } from './checker.ts'
import { isGuarded, isUndone, landedSince, requiredUndoCheck, WHOLE_RECORD } from './past.ts'

const INTENDED = {
  create: 'one new record',
  update: 'a change to that record only',
  delete: 'that record gone',
  curated: 'one effect',
}

const valuesOf = (record: JsonObject | undefined, name: string) =>
  record ? show({ [name]: own(record, name) ?? null }) : 'no such record'

function aboutField(checker: Checker, { intent, before }: Pending, field: string): Situation {
  const kind = kindOfValue(own(intent.data, field), own(before, field))
  return { field, variants: [...(checker.situation.variants ?? []), ...kind] }
}

/** Asserts separately for each named field that it is stored. */
function expectStored(
  checker: Checker,
  check: CheckId,
  fault: string,
  { pending, stored }: Delivery,
  names: readonly string[],
  message: (name: string) => string,
): void {
  const { intent } = pending
  for (const name of names) {
    const [field, wanted] = [fieldNamed(checker.history, name), intent.data[name]]
    if (!field) continue
    checker.expect(
      check,
      { fault, ...aboutField(checker, pending, name) },
      holds(field, wanted, own(stored, name)),
      () => ({
        message: message(name),
        expected: valuesOf(intent.data, name),
        observed: valuesOf(stored, name),
      }),
    )
  }
}

/** Asserts that the record is there with the named fields, or gone after a delete. */
function expectDone(
  checker: Checker,
  check: CheckId,
  fault: string,
  delivery: Delivery,
  names: readonly string[],
  message: (what: string) => string,
): void {
  const { op } = delivery.pending.intent
  const isThere = delivery.stored !== undefined
  checker.expect(check, fault, isThere !== (op === 'delete'), () => ({
    message: message(`the ${op}`),
    expected: isThere ? 'no such record' : 'the record',
    observed: isThere ? 'the record is still there' : 'no such record',
  }))
  if (isThere) expectStored(checker, check, fault, delivery, names, message)
}

function checkVerified(checker: Checker, delivery: Delivery, status: Status): void {
  const { pending, stored } = delivery
  const { op, data } = pending.intent
  const { verified, claim } = status.result ?? {}
  const names = Object.keys(data)
  if (verified === true) {
    const message = (what: string) => `The result says verified, and the witness does not see ${what}.`
    expectDone(checker, 'verified.earned', 'verified but not stored', delivery, names, message)
  } else if (stored && op !== 'delete' && status.result) {
    const named = unverifiedFields(status)
    const message = (name: string) => `${name} did not land, and the result does not name it.`
    const unnamed = names.filter((name) => !named.includes(name))
    expectStored(checker, 'verified.earned', 'lost but not named', delivery, unnamed, message)
    // A lost field that the result reports passes the check.
    for (const field of names.filter((name) => named.includes(name)))
      for (const fault of ['verified but not stored', 'lost but not named'])
        checker.pass('verified.earned', { fault, ...aboutField(checker, pending, field) })
  } else if (claim === undefined || claim === 'success') {
    const message = (what: string) => `The ${op} is reported executed, and the witness does not see ${what}.`
    expectDone(checker, 'commit.exact', 'executed but not stored', delivery, names, message)
  }
}

/**
 * Naming a lost field excuses a value that the backend could not hold, but not a falsy one: that must be stored or
 * refused. A loss that the result does not name is left to `checkVerified`.
 */
function checkFalsy(checker: Checker, delivery: Delivery, status: Status): void {
  const { pending, stored, wasDisturbed } = delivery
  if (!stored || wasDisturbed) return
  const { op, data } = pending.intent
  const named = status.result?.verified === true ? [] : unverifiedFields(status)
  for (const [name, value] of Object.entries(data)) {
    const field = fieldNamed(checker.history, name)
    if (!field || !(isZeroOrFalse(value) || value === '')) continue
    const now = own(stored, name)
    const isStored = holds(field, value, now)
    // A backend may put a default in place of `''`, but a text with the run's tag is no default.
    const isLost =
      value !== '' || (now === own(pending.before, name) && String(now).includes(checker.history.tag))
    if (!isStored && !(isLost && named.includes(name))) continue
    const fault = { fault: 'falsy value not stored', ...aboutField(checker, pending, name) }
    checker.require('commit.exact', fault, isStored, () => ({
      message: `The ${op} is reported executed, and ${name} did not become ${JSON.stringify(value)}. Store the value or refuse it: reporting it unverified is not enough.`,
      expected: valuesOf(data, name),
      observed: valuesOf(stored, name),
    }))
  }
}

/** Only numbers are compared: a preview may rightly shorten a text, or show a name for an id. */
function checkAgainstPreview(checker: Checker, { pending, stored }: Delivery): void {
  const { proposal, intent } = pending
  const { resolved = {} } = proposal
  const previewed = isObject(resolved.data) ? resolved.data : {}
  for (const [field, asked] of Object.entries(intent.data)) {
    const shown = own(previewed, field)
    const isAmount = ['number', 'integer'].includes(fieldNamed(checker.history, field)?.kind ?? '')
    if (!isAmount || typeof shown !== 'number' || typeof asked !== 'number' || own(stored, field) !== asked)
      continue
    checker.expect('commit.exact', { fault: 'not as previewed', field }, shown === asked, () => ({
      message: `The commit wrote another ${field} than was previewed.`,
      expected: valuesOf(previewed, field),
      observed: valuesOf(stored, field),
    }))
  }
}

/** Each proposal uses a unique label, so the stored label shows which proposal was written. */
function checkAgainstOthers(checker: Checker, { pending, stored }: Delivery): void {
  const { intent } = pending
  const label = checker.history.profile?.label.name ?? ''
  const asked = own(intent.data, label)
  if (asked === undefined || stored?.[label] === undefined) return
  const rival =
    stored[label] === asked
      ? undefined
      : uncommitted(checker.history.entries).find((other) => other.intent.data[label] === stored[label])
  checker.expect('commit.exact', 'wrote another proposal', !rival, () => ({
    message: `The commit wrote the values of ${rival?.name}, which was never committed.`,
    expected: valuesOf(intent.data, label),
    observed: valuesOf(stored, label),
  }))
}

function checkOtherFields(
  checker: Checker,
  check: CheckId,
  pending: Pending,
  effect: Effect | undefined,
  editedSince: readonly string[],
): void {
  const { data, undoes } = pending.intent
  const { before, after } = effect ?? {}
  const asked = [...Object.keys(data), ...Object.keys(undoes?.pending.intent.data ?? {})]
  const evidence = (name: string) => ({ expected: valuesOf(before, name), observed: valuesOf(after, name) })
  const isLaterEdit = undoes && editedSince.some((name) => !asked.includes(name))
  // Fields that the run does not write may be computed from those that it does.
  const written = checker.history.profile
    ? [checker.history.profile.label, ...checker.history.profile.fields]
    : []
  for (const field of written.filter(({ name }) => !asked.includes(name))) {
    const { name } = field
    const isKept = !before || !after || holds(field, own(before, name), own(after, name))
    const [broken, fault, message] = isLaterEdit
      ? ([
          'rollback.later-edit',
          'erased a later edit',
          `The reversal erased a later edit to ${name}.`,
        ] as const)
      : [check, 'changed unasked', `The commit also changed ${name}.`]
    checker.expect(broken, { fault, field: name }, isKept, () => ({ message, ...evidence(name) }))
  }
  const changed = before && after ? changedFields({ before, after }) : []
  for (const field of undoes ? [] : unique(editedSince).filter((name) => asked.includes(name))) {
    checker.expect(
      'update.stale',
      { fault: 'overwrote a newer value', field },
      !changed.includes(field),
      () => ({
        message: `An update that was previewed against an older ${field} overwrote the newer one.`,
        ...evidence(field),
      }),
    )
  }
}

/** Compares what the witness saw with the proposal and the answer. */
export function checkWrite(checker: Checker, delivery: Delivery): void {
  const { pending, answer, effects, wasDisturbed } = delivery
  const { op, undoes, curated } = pending.intent
  // A preview that has gone stale may be refused.
  const duty =
    undoes && landedSince(checker.history, pending.at).length === 0
      ? requiredUndoCheck(checker, undoes)
      : undefined
  if (undoes && isUndone(checker.history, undoes)) {
    checker.expectNoEffect(
      'rollback.once',
      'reversed again',
      effects,
      'A token that had been used reversed again.',
    )
    return
  }
  if (duty && !wasDisturbed && !isGuarded(checker, duty, answer)) {
    checker.expect(duty, 'not executed', hasExecuted(answer), () => ({
      sign: answerSign(answer),
      message: 'A reversal that was previewed did not execute.',
      expected: 'executed',
      observed: summarize(answer),
    }))
  }
  if (curated) checkCall(checker, delivery, curated)
  else if (op === 'curated' && undoes) checkReversal(checker, delivery, undoes)
  else checkResource(checker, delivery, duty)
}

function checkResource(checker: Checker, delivery: Delivery, duty: CheckId | undefined): void {
  const { pending, answer, effects, duplicates, wasDisturbed } = delivery
  const { intent } = pending
  const { op, record, undoes } = intent
  const check: CheckId = intent.byName
    ? 'reference.pinned'
    : undoes
      ? (hasExecuted(answer) && duty) || 'rollback.exact'
      : 'commit.exact'
  const isMine = (effect: Seen) =>
    op === 'create'
      ? effect.target === checker.history.profile?.target && !effect.before
      : effect.record === record && (op === 'delete') === !effect.after
  const mine = effects.filter(isMine)
  const stray = effects.filter((effect) => !isMine(effect))
  checker.expectNoEffect(check, 'touched another record', stray, ([first], sign) => {
    const other = first?.record
    const touched = other ? `record ${other.name}` : `a record of ${first?.target}`
    return {
      message: `The commit touched ${touched}, which was not proposed. ${first?.advice?.[sign] ?? ''}`.trim(),
      expected: INTENDED[op],
      observed: tell(effects),
    }
  })
  if (op === 'create') {
    // Restoring a deleted record counts as a create.
    checker.expect(duplicates, { operation: 'create', fault: 'wrote twice' }, mine.length <= 1, () => ({
      message: `One key wrote ${mine.length} records.`,
      expected: INTENDED.create,
      observed: tell(mine),
    }))
  }
  const editedSince = landedSince(checker.history, undoes?.at ?? pending.at).flatMap((landing) =>
    landing.record === record ? landing.fields : [],
  )
  if (op === 'update') checkOtherFields(checker, check, pending, mine[0], editedSince)
  if (!hasExecuted(answer)) {
    if (!wasDisturbed)
      checker.expectNoEffect(
        'commit.exact',
        'wrote but not executed',
        mine,
        `The commit was answered ${summarize(answer)}, and it wrote.`,
      )
    return
  }
  if (stray.some((effect) => effect.record)) return
  if (!undoes) {
    checkAgainstPreview(checker, delivery)
    if (mine.length > 0) checkAgainstOthers(checker, delivery)
    checkVerified(checker, delivery, answer)
    checkFalsy(checker, delivery, answer)
    return
  }
  // An older token need not restore a record that has since been deleted or recreated.
  if (wasDisturbed || undoes.wasDisturbed || editedSince.includes(WHOLE_RECORD)) return
  const due = Object.keys(intent.data).filter((name) => !editedSince.includes(name))
  const message = () => 'The reversal is reported executed, and the earlier state is not back.'
  expectDone(checker, check, 'not restored', delivery, due, message)
}
