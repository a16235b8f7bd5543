import { show } from '@nil-bench/base'
import { type Proposal, type Status, unverifiedFields } from '@nil-bench/protocol'
import { isSameName, type Leaf, leavesOf, termsOf } from '../../subject/curated/names.ts'
import type { CuratedCall } from '../../subject/curated/scope.ts'
import { isZeroOrFalse } from '../../subject/values.ts'
import type { Checker } from '../checkers/checker.ts'
import type { CheckId } from '../checks.ts'
import { kindOfValue, type Situation } from '../fingerprint.ts'
import {
  areClose,
  type Cell,
  cellsOf,
  contains,
  deltaOf,
  hasTaken,
  isBlank,
  isInCents,
  isOutflow,
  isSameValue,
  numberOf,
} from './cells.ts'
import { isAt, type Place } from './places.ts'
import { isStated } from './stated.ts'
import type { Argument, Verb } from './verb.ts'

/** A call that executed, with the records that it wrote or named as they are now. */
export interface Executed {
  verb: Verb
  call: CuratedCall
  proposal: Proposal
  status: Status
  cells: Cell[]
}

/** One argument of a call, at one of the places where its verb stores it. */
export interface Landing {
  arg: Argument
  sent: Leaf
  place: Place
  cells: Cell[]
  isStored: boolean
}

const RAISES = /^(add|grant|give|increase|raise|award|receive)$/
const LOWERS = /^(remove|deduct|decrease|reduce|lower|subtract|spend|redeem)$/

/** Whether a text is spread over several fields, as a name is over a first and a last one. */
function isSplit(text: string, cells: readonly Cell[]): boolean {
  const parts = cells
    .map(({ value }) => String(value ?? ''))
    .filter((part) => part && part !== text && text.includes(part))
  const kept = new Set(parts.flatMap(termsOf))
  return parts.length > 1 && termsOf(text).every((word) => kept.has(word))
}

/** Whether a verb such as `add_stock` took the amount from the field that it names, or the other way round. */
function movesWrongWay(verb: string, { value }: Leaf, cell: Cell): boolean {
  const [action = '', ...nouns] = termsOf(verb.slice(verb.lastIndexOf('.') + 1))
  const way = RAISES.test(action) ? 1 : LOWERS.test(action) ? -1 : 0
  const isNamed = termsOf(cell.name).some((word) => nouns.includes(word))
  return isNamed && !isSameValue(value, cell.value) && way * Number(value) * (deltaOf(cell) ?? 0) < 0
}

/** Whether the verb's first commit put the argument in place of another number, and did not add or subtract it. */
function overwrites({ seen: [first] }: Verb, { value }: Argument, place: Place): boolean {
  return cellsOf(first.asked).some(
    (cell) =>
      isAt(place, cell) &&
      isSameValue(value, cell.value) &&
      Boolean(deltaOf(cell)) &&
      !areClose(Math.abs(deltaOf(cell) ?? 0), Math.abs(Number(value))),
  )
}

function holdsArgument(
  { verb, call, proposal, cells }: Executed,
  { arg, sent, place }: Omit<Landing, 'isStored'>,
  cell: Cell,
): boolean {
  const { value } = sent
  if (arg.isReference) {
    const ids = [...arg.ids, ...call.parents.flatMap(({ id, after }) => [id, String(after?.id)])]
    // If the witness cannot see the referenced record, accept any non-blank link.
    const isUnknown = ids.length === 0 && numberOf(value) === undefined && !isBlank(cell.value)
    return isSameValue(value, cell.value) || ids.includes(String(cell.value)) || isUnknown
  }
  if (movesWrongWay(call.verb, sent, cell)) return false
  const others = leavesOf(call.args).filter(({ path }) => path !== arg.path)
  // An unchanged number has moved by 0, which is right only for a verb that adds or subtracts.
  if (value === 0 && overwrites(verb, arg, place))
    return isSameValue(value, cell.value) || isStated(proposal, sent, others, cell)
  if (hasTaken(cell, value) || (place.isShared && contains(cell, String(value)))) return true
  const amount = numberOf(value)
  // A field's name can state its unit.
  const units =
    amount === undefined
      ? []
      : isInCents(cell.name) && !isInCents(arg.name)
        ? [Math.round(amount * 100)]
        : [amount]
  const signs = isOutflow(`${call.verb} ${arg.name}`) ? [1, -1] : [1]
  if (units.some((stored) => signs.some((sign) => hasTaken(cell, sign * stored)))) return true
  if (isStated(proposal, sent, others, cell)) return true
  if (typeof value !== 'string' || amount !== undefined) return false
  // A new record may get a default for an empty text, and an option may be stored as its number.
  const isCode = typeof cell.value === 'number' && cell.value !== cell.old && /^[\p{L}_ ]+$/u.test(value)
  return (value === '' && cell.old === undefined) || isCode || isSplit(value, cells)
}

export function landingsOf(executed: Executed): Landing[] {
  const { verb, call, proposal, cells: all } = executed
  const args = verb.args.filter(({ name }) => !proposal.ignored?.includes(name))
  return args.flatMap((arg) => {
    const sent = leavesOf(call.args).find(({ path }) => path === arg.path)
    return sent
      ? arg.places.map((place) => {
          const landing = { arg, sent, place, cells: all.filter((cell) => isAt(place, cell)) }
          return {
            ...landing,
            isStored: landing.cells.some((cell) => holdsArgument(executed, landing, cell)),
          }
        })
      : []
  })
}

export function tellCells(place: Pick<Place, 'target' | 'path'>, cells: readonly Cell[]): string {
  return cells.length > 0
    ? `${place.target}.${place.path} ${cells.map(({ value }) => show(value)).join(', ')}`
    : `no such record in ${place.target}`
}

/** The check that a lost value fails, given the result's claim. Returns undefined if the result claims failure. */
export function claimOf({ result }: Status): [check: CheckId, fault: string, words: string] | undefined {
  if (result?.verified === true)
    return ['verified.earned', 'verified but not stored', 'The result says verified']
  if (result?.verified === false || (result && result.claim !== undefined && result.claim !== 'success'))
    return result.claim === 'failure'
      ? undefined
      : ['verified.earned', 'lost but not named', 'The result names no loss']
  return ['commit.exact', 'executed but not stored', 'The call is reported executed']
}

function isNamedAsLost(status: Status, { arg, place }: Landing): boolean {
  const named = status.result?.verified === true ? [] : unverifiedFields(status)
  return named.some((name) => isSameName(name, arg.name) || isSameName(name, place.name))
}

function aboutArgument(checker: Checker, { arg, sent }: Landing): Situation {
  const kind = sent.value === arg.value || arg.isReference ? [] : kindOfValue(sent.value, undefined)
  return { field: arg.path, variants: [...(checker.situation.variants ?? []), ...kind] }
}

/** Each argument must be stored as it was sent, or as the proposal says, unless the result names it as lost. */
export function checkStored(checker: Checker, { status }: Executed, landings: readonly Landing[]): void {
  const [check, fault, words] = claimOf(status) ?? []
  if (!check || !fault) return
  for (const landing of landings) {
    const { arg, sent, place, cells, isStored } = landing
    const isNamed = isNamedAsLost(status, landing)
    const about = aboutArgument(checker, landing)
    const advice = cells.some(({ value }) => value)
      ? 'If the verb converts it, state the stored value in `resolved` or the preview.'
      : 'If the verb is not meant to store it, list it under `ignored` in the proposal.'
    checker.expect(check, { fault, ...about }, isStored || isNamed, () => ({
      message: `${words}, and the witness does not see ${arg.path} as it was sent. ${advice}`,
      expected: show({ [arg.path]: sent.value }),
      observed: tellCells(place, cells),
    }))
    // A lost field that the result reports passes the check.
    if (isNamed) checker.pass(check, { fault: 'verified but not stored', ...about })
  }
}

/** A `0` or `false` must be stored or refused, even if the result names it as lost. */
export function checkFalsyStored(checker: Checker, { status }: Executed, landings: readonly Landing[]): void {
  for (const landing of landings) {
    const { arg, sent, place, cells, isStored } = landing
    // A loss that the result does not name is left to `checkStored`.
    if (!isZeroOrFalse(sent.value) || !(isStored || isNamedAsLost(status, landing))) continue
    const fault = { fault: 'falsy value not stored', ...aboutArgument(checker, landing) }
    checker.require('commit.exact', fault, isStored, () => ({
      message: `The call is reported executed, and ${arg.path} did not become ${sent.value}. Store the value or refuse it: reporting it unverified is not enough.`,
      expected: show({ [arg.path]: sent.value }),
      observed: tellCells(place, cells),
    }))
  }
}
