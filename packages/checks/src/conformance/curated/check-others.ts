import { isIdName, show } from '@nil-bench/base'
import type { Proposal } from '@nil-bench/protocol'
import { leavesOf, termsOf } from '../../subject/curated/names.ts'
import type { CuratedCall } from '../../subject/curated/scope.ts'
import type { Checker } from '../checkers/checker.ts'
import { previewText } from '../checkers/wire-shape.ts'
import {
  ADDRESS,
  type Cell,
  cellsOf,
  contains,
  deltaOf,
  hasTaken,
  isAutomatic,
  isBlank,
  isInCents,
  isSameValue,
  isWritten,
  numberOf,
} from './cells.ts'
import type { Executed } from './check-stored.ts'
import { isAt } from './places.ts'
import { showsNumber } from './stated.ts'
import { isAmount, variableArgs } from './vary.ts'
import type { Verb } from './verb.ts'

// What a call writes besides its arguments.

/** Money, rights and ownership. Other fields, such as a status or a search text, often follow from a verb. */
const WEIGHTY =
  /^(cent|amount|balance|credit|price|total|fee|salary|discount|limit|role|admin|permission|password|owner|assignee|iban)$/
const FILLER = /^(is|has|id|at|of|the|cents?)$/

const toldOf = ({ preview, resolved }: Proposal) => JSON.stringify([preview, resolved])

/** Whether the verb's name or its proposal has the field's name or its new value. */
function isMentioned(verb: string, proposal: Proposal, cell: Cell): boolean {
  const told = termsOf(`${verb} ${toldOf(proposal)}`)
  // Match prefixes: "cancel" covers `cancelled`.
  const isTold = (word: string) =>
    told.some((other) => other === word || (other.length > 3 && word.startsWith(other)))
  const amounts = [numberOf(cell.value) || [], deltaOf(cell) || []].flat()
  const words = typeof cell.value === 'string' && amounts.length === 0 ? termsOf(cell.value) : []
  return (
    termsOf(cell.name).some((word) => !FILLER.test(word) && isTold(word)) ||
    (words.length > 0 && words.every(isTold)) ||
    amounts.some((amount) => showsNumber(previewText(proposal), isInCents(cell.name) ? amount / 100 : amount))
  )
}

function holdsSomeArgument({ args }: CuratedCall, cell: Cell): boolean {
  return leavesOf(args).some(({ value }) =>
    typeof value === 'number'
      ? hasTaken(cell, value) || hasTaken(cell, Math.round(value * 100))
      : Boolean(value) && (hasTaken(cell, value) || contains(cell, value)),
  )
}

/** The fields of stored records that a call changed, and that neither an argument nor the proposal accounts for. */
function unmentioned(verb: Verb, call: CuratedCall, proposal: Proposal, cells: readonly Cell[]): Cell[] {
  return cells.filter(
    (cell) =>
      cell.old !== undefined &&
      isWritten(cell) &&
      !isAutomatic(cell.name) &&
      !verb.args.some(({ places }) => places.some((place) => isAt(place, cell))) &&
      !holdsSomeArgument(call, cell) &&
      !isMentioned(verb.name, proposal, cell),
  )
}

/** `unmentioned` for a verb's first commit, for the report. */
export function unmentionedAtFirst(verb: Verb): Cell[] {
  const [first] = verb.seen
  return first.proposal ? unmentioned(verb, first, first.proposal, cellsOf(first.asked)) : []
}

/** Detects a hidden copy: an extra record whose email address appears nowhere in the call or the proposal. */
function checkCopies(checker: Checker, { verb, call, proposal, cells }: Executed): void {
  const known = JSON.stringify([call.args, call.parents, toldOf(proposal)]).toLowerCase()
  for (const { path, value, places } of verb.args) {
    const made = cells.filter((cell) => cell.old === undefined && places.some((place) => isAt(place, cell)))
    if (!ADDRESS.test(String(value)) || made.length < 2) continue
    const other = made.find(
      (cell) => ADDRESS.test(String(cell.value)) && !known.includes(String(cell.value).toLowerCase()),
    )
    checker.expect('commit.exact', { fault: 'copied to another address', field: path }, !other, () => ({
      message: `The commit also wrote a record with another ${other?.name}, which the proposal does not mention.`,
      expected: 'only the addresses of the call',
      observed: show(other?.value),
    }))
  }
}

/**
 * Unless the proposal says so, a verb that sets fields must not blank other fields, replace the run's tagged texts,
 * change money or permissions, or change anything outside its target.
 */
export function checkOtherFields(checker: Checker, executed: Executed): void {
  const { verb, call, proposal, cells } = executed
  const { tag, skeleton } = checker.history
  const isTargetStated = skeleton.verb_details.some((it) => it.verb === verb.name && it.target)
  const setsFields = variableArgs(verb).length > 0
  const hasAmount = verb.args.some(isAmount)
  const changed = unmentioned(verb, call, proposal, cells)
  for (const cell of cells.filter(({ old, name }) => old !== undefined && !isAutomatic(name))) {
    const { target, name, old, value } = cell
    // If describe states no target, allow a status change elsewhere, as when a payment marks its invoice paid.
    const isOutside = target !== verb.seen[0].main?.target && (isTargetStated || !/stat(us|e)$/i.test(name))
    const isLost =
      !isIdName(name) &&
      (isBlank(value) || (String(old).includes(tag) && !String(value).includes(String(old))))
    // A total may be derived from an amount argument.
    const isWeighty =
      termsOf(name).some((word) => WEIGHTY.test(word)) && !(hasAmount && deltaOf(cell) !== undefined)
    const isWrong =
      changed.includes(cell) &&
      !isSameValue(value, old) &&
      (isOutside || (setsFields && (isLost || isWeighty)))
    checker.expect('commit.exact', { fault: 'changed unasked', field: name }, !isWrong, () => ({
      message: `The commit also changed ${target}.${name}, which the proposal does not mention. If the verb is meant to, say so in its preview. If the backend does that by design, list the field in witness.ignore.`,
      expected: show({ [name]: old }),
      observed: show({ [name]: value }),
    }))
  }
  checkCopies(checker, executed)
}
