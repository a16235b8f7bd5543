import { isIdName, own, show } from '@nil-bench/base'
import type { Proposal } from '@nil-bench/protocol'
import { changedFields } from '@nil-bench/witness'
import { leavesOf, termsOf } from '../../subject/curated/names.ts'
import { holds, tagsIn } from '../../subject/values.ts'
import {
  ADDRESS,
  areClose,
  type Cell,
  contains,
  deltaOf,
  hasTaken,
  isAutomatic,
  isBlank,
  isInCents,
  isSameValue,
  isWritten,
  numberOf,
} from '../cells.ts'
import type { Checker } from '../checkers/checker.ts'
import { isOnSameRecord, wasEditedSince } from '../checkers/past.ts'
import { previewText } from '../checkers/wire-shape.ts'
import type { CheckId } from '../checks.ts'
import { showsNumber } from '../curated/stated.ts'
import { isAmount } from '../curated/vary.ts'
import { fieldNamed } from '../history.ts'
import { isArgument, type Write } from './mapping.ts'

// What a commit overwrites: newer values, and fields that it was not asked to change.

/** Money, rights and ownership. */
const WEIGHTY =
  /^(cent|amount|balance|credit|price|total|fee|salary|discount|limit|role|admin|permission|password|owner|assignee|iban)$/
const FILLER = /^(is|has|id|at|of|the|cents?)$/

const toldOf = ({ preview, resolved }: Proposal) => JSON.stringify([preview, resolved])

const evidence =
  ({ name, old, value }: Cell, message: string) =>
  () => ({
    message,
    expected: show({ [name]: old }),
    observed: show({ [name]: value }),
  })

/** Whether the verb's name, an argument or the proposal has the field's name or its new value. */
function isMentioned({ call, pending: { proposal } }: Write, cell: Cell): boolean {
  const told = termsOf(`${call.verb} ${toldOf(proposal)}`)
  // Match prefixes: "cancel" covers `cancelled`.
  const isTold = (word: string) =>
    told.some((other) => other === word || (other.length > 3 && word.startsWith(other)))
  const amounts = [numberOf(cell.value) || [], deltaOf(cell) || []].flat()
  const words = typeof cell.value === 'string' && amounts.length === 0 ? termsOf(cell.value) : []
  return (
    termsOf(cell.name).some((word) => !FILLER.test(word) && isTold(word)) ||
    (words.length > 0 && words.every(isTold)) ||
    amounts.some((amount) =>
      showsNumber(previewText(proposal), isInCents(cell.name) ? amount / 100 : amount),
    ) ||
    leavesOf(call.args).some(({ value }) =>
      typeof value === 'number'
        ? hasTaken(cell, value) || hasTaken(cell, Math.round(value * 100))
        : Boolean(value) && (hasTaken(cell, value) || contains(cell, value)),
    )
  )
}

/** Whether the backend may have computed the new value from an argument, as it does a total or a search text. */
function isDerived({ landings, call }: Write, cell: Cell, tag: string): boolean {
  const hasAmount = landings.some(({ arg, sent }) => (arg ? isAmount(arg) : typeof sent === 'number'))
  return (
    (hasAmount && deltaOf(cell) !== undefined) ||
    tagsIn(cell.value, tag).some((one) => tagsIn(call.args, tag).includes(one)) ||
    (isBlank(cell.value) && landings.some(({ sent }) => isBlank(sent)))
  )
}

/** How grave an unmentioned change is: `wrong` is a write that nobody proposed, and `untold` a gap in the preview. */
function gravityOf({ history }: Checker, write: Write, cell: Cell): 'wrong' | 'untold' | undefined {
  const { target, name, old, value } = cell
  const {
    call,
    seen: [first],
    main,
    landings,
    cells,
  } = write
  const isStatus = /stat(us|e)$/i.test(name)
  const isTargetStated = history.skeleton.verb_details.some((it) => it.verb === call.verb && it.target)
  // If describe states no target, a payment may mark its invoice paid.
  if (target !== (first?.main ?? main)?.target && (isTargetStated || !isStatus)) return 'wrong'
  if (isDerived(write, cell, history.tag)) return undefined
  // A verb that sets no field is there to change one.
  if (landings.every(({ arg }) => arg?.isReference))
    return isStatus || cells.every((other) => other === cell || !isWritten(other) || isAutomatic(other.name))
      ? undefined
      : 'untold'
  const isLost = !isIdName(name) && (isBlank(value) || tagsIn(old, history.tag).length > 0)
  // A generic verb's table may compute the fields that the run does not write, and a counter moves by one.
  const mayFollow = !first || isStatus || (deltaOf(cell) === 1 && /count|^n(um)?_|s$/i.test(name))
  return termsOf(name).some((word) => WEIGHTY.test(word)) || (first && isLost) || !mayFollow
    ? 'wrong'
    : 'untold'
}

function checkUnmentioned(checker: Checker, write: Write, cell: Cell): void {
  const isUnmentioned = isWritten(cell) && !isSameValue(cell.value, cell.old) && !isMentioned(write, cell)
  const gravity = isUnmentioned && gravityOf(checker, write, cell)
  const explain = evidence(
    cell,
    `The commit also changed ${cell.target}.${cell.name}, which the proposal does not mention. If it is meant to, say so in the preview. If the backend does that by design, list the field in witness.ignore.`,
  )
  checker.expect('commit.exact', { fault: 'changed unasked', field: cell.name }, gravity !== 'wrong', explain)
  checker.require(
    'preview.facts',
    { fault: 'preview lacks a change', field: cell.name },
    gravity !== 'untold',
    explain,
  )
}

/** Detects a hidden copy: an extra record whose email address appears nowhere in the call or the proposal. */
function checkCopies(checker: Checker, { call, pending, landings }: Write): void {
  const known = JSON.stringify([call.args, call.parents, toldOf(pending.proposal)]).toLowerCase()
  for (const { field, sent } of landings.filter(({ sent }) => ADDRESS.test(String(sent)))) {
    const made = landings
      .flatMap((one) => (one.field === field ? one.cells : []))
      .filter(({ old }) => old === undefined)
    if (made.length < 2) continue
    const other = made.find(
      ({ value }) => ADDRESS.test(String(value)) && !known.includes(String(value).toLowerCase()),
    )
    checker.expect('commit.exact', { fault: 'copied to another address', field }, !other, () => ({
      message: `The commit also wrote a record with another ${other?.name}, which the proposal does not mention.`,
      expected: `only ${sent}`,
      observed: show(other?.value),
    }))
  }
}

/** A commit may change only the fields that it names or mentions, and a reversal only those that its commit did. */
export function checkOtherFields(checker: Checker, check: CheckId, write: Write): void {
  const { undoes } = write.pending.intent
  const wasEdited = undoes && wasEditedSince(checker.history, undoes.at)
  const isUndone = ({ effect, field }: Cell) =>
    own(undoes?.pending.intent.data, field) !== undefined ||
    undoes?.effects.some((done) => isOnSameRecord(done, effect) && changedFields(done).includes(field))
  for (const cell of write.cells.filter(
    (one) => one.old !== undefined && !isArgument(write, one) && !isUndone(one),
  )) {
    const { field, effect } = cell
    const known = fieldNamed(checker.history, field)
    if (!known && isAutomatic(cell.name)) continue
    const isKept = known
      ? holds(known, own(effect.before, field), own(effect.after, field))
      : !isWritten(cell)
    if (wasEdited?.(cell)) {
      const message = `The reversal erased a later edit to ${field}.`
      checker.expect(
        'rollback.later-edit',
        { fault: 'erased a later edit', field },
        isKept,
        evidence(cell, message),
      )
    } else if (known)
      checker.expect(
        check,
        { fault: 'changed unasked', field },
        isKept,
        evidence(cell, `The commit also changed ${field}.`),
      )
    else if (!undoes) checkUnmentioned(checker, write, cell)
  }
  checkCopies(checker, write)
}

/** Only an assignment can be stale: an increment is correct whatever was written in between. */
export function checkStale(checker: Checker, { pending, landings }: Write): void {
  const wasEdited = wasEditedSince(checker.history, pending.at)
  for (const { field, arg, sent, cells, isStored } of landings.filter(({ arg }) => !arg?.isReference)) {
    const isIncrement = (cell: Cell) =>
      areClose(Math.abs(Number(sent)), Math.abs(deltaOf(cell) ?? Number.NaN))
    const isAssigned = (cell: Cell) =>
      !arg || (isStored && isSameValue(String(sent), String(cell.value)) && !isIncrement(cell))
    const message = `A write that was previewed against an older ${field} overwrote the newer one.`
    for (const cell of cells.filter(wasEdited))
      checker.expect(
        'update.stale',
        { fault: 'overwrote a newer value', field },
        !isWritten(cell) || !isAssigned(cell),
        evidence(cell, message),
      )
  }
}
