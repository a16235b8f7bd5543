import { type Leaf, leavesOf, termsOf } from '../../subject/curated/names.ts'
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
} from '../cells.ts'
import type { Write } from '../write/mapping.ts'
import { isAt, type Place } from './places.ts'
import { isStated } from './stated.ts'
import type { Argument } from './verb.ts'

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
function overwrites(first: readonly Cell[], { value }: Argument): boolean {
  return first.some(
    (cell) =>
      isSameValue(value, cell.value) &&
      deltaOf(cell) &&
      !areClose(Math.abs(deltaOf(cell) ?? 0), Math.abs(Number(value))),
  )
}

/** Whether a cell holds what a curated verb was sent, in any form that the verb may give it. */
export function holdsArgument(
  { seen, call, pending: { proposal }, cells }: Pick<Write, 'seen' | 'call' | 'pending' | 'cells'>,
  { arg, sent, place }: { arg: Argument; sent: Leaf; place: Place },
  cell: Cell,
): boolean {
  const first = cellsOf(seen[0]?.asked ?? []).filter((one) => isAt(place, one))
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
  if (value === 0 && overwrites(first, arg))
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
  // A new record may get a default for an empty text. An option may be stored as its number, though not as another's.
  const isSamples = value !== arg.value && first.some((one) => one.value === cell.value)
  const isCode = typeof cell.value === 'number' && !isSamples && /^[\p{L}_ ]+$/u.test(value)
  const wasSet = cell.value !== cell.old || arg.options.includes(value)
  return (value === '' && cell.old === undefined) || (isCode && wasSet) || isSplit(value, cells)
}
