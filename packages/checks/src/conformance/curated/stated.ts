import { unique } from '@nil-bench/base'
import type { Proposal } from '@nil-bench/protocol'
import { areAlike, type Leaf, leavesOf } from '../../subject/curated/names.ts'
import { tidied } from '../../subject/values.ts'
import { areClose, type Cell, deltaOf, isInCents, isSameValue, isWritten, numberOf } from '../cells.ts'
import { previewText } from '../checkers/wire-shape.ts'

// What a proposal tells the owner.

const EARLIER = /(^|[._])(before|old|previous|prior|current|was|from)([._]|$)/i
const DATE_OR_TIME = /\d{4}-\d\d-\d\d\S*|\d+:\d\d\S*/g
const NUMBER = /(?<![\p{L}\d#_/.])\d+(?:[.,'\u00a0\u202f]\d+)*(?:e[+-]?\d+)?(?![\d_]|\p{L}+\d)/gu

/** The numbers in a text, without their signs. One with a comma or a point is read in both conventions. */
export function numbersIn(text: string): number[][] {
  const western = text.replace(/[٠-٩]/g, (digit) => String(digit.charCodeAt(0) - 0x660))
  return (western.replace(DATE_OR_TIME, ' ').match(NUMBER) ?? []).map((numeral) => {
    const bare = numeral.replace(/['\u00a0\u202f]/g, '')
    const readings = [
      /,(?!\d{3}(\D|$))/.test(bare) ? bare : bare.replaceAll(',', ''),
      /\.(?!\d{3}(\D|$))/.test(bare) ? bare : bare.replaceAll('.', '').replace(',', '.'),
    ]
    return unique(readings.map(Number).filter(Number.isFinite))
  })
}

export function showsNumber(text: string, amount: number): boolean {
  // The exponent form keeps six digits.
  const wanted = [amount, /\de\+/.test(text) ? Number(amount.toPrecision(6)) : amount].map(Math.abs)
  return numbersIn(text).some((readings) =>
    readings.some((shown) => wanted.some((one) => areClose(shown, one))),
  )
}

/** The values that `resolved` gives for after the commit. */
export function resolvedLeaves({ resolved }: Proposal): Leaf[] {
  return leavesOf(resolved).filter(({ path }) => !EARLIER.test(path))
}

/** Whether `resolved` or the preview says that the argument becomes what the cell holds. */
export function isStated(proposal: Proposal, arg: Leaf, others: readonly Leaf[], cell: Cell): boolean {
  const { value } = cell
  const delta = Math.abs(deltaOf(cell) ?? 0)
  // Ignore resolved values that belong to other items of a list.
  const leaves = resolvedLeaves(proposal)
    .filter((leaf) => !others.some(({ path }) => `.${leaf.path}`.endsWith(`.${path}`) && /\.\d/.test(path)))
    .filter(
      (leaf) =>
        isSameValue(leaf.value, value) || (delta > 0 && areClose(Math.abs(numberOf(leaf.value) ?? 0), delta)),
    )
  if (leaves.some(({ name }) => areAlike(name, arg.name) || areAlike(name, cell.name))) return true
  // Empty, unchanged or other arguments' values could appear in the proposal by coincidence.
  if (!value || !isWritten(cell) || others.some((other) => isSameValue(other.value, value))) return false
  if (leaves.length > 0) return true
  const text = previewText(proposal)
  const amount = numberOf(value)
  if (amount === undefined || numberOf(arg.value) === undefined) {
    const stored = tidied(String(value))
    const rest = tidied(text).replaceAll(tidied(String(arg.value)), '')
    // A shortened preview and a truncating column both keep the prefix, so a prefix proves nothing.
    const isCut = stored.length > 15 && tidied(String(arg.value)).startsWith(stored)
    return !isCut && rest.includes(stored)
  }
  if (isInCents(arg.name) && isInCents(cell.name)) return false
  const hasLostSign = amount < 0 !== Number(arg.value) < 0 && cell.old === undefined
  if (hasLostSign) return amount < 0 && /[-−]\D?\d/.test(text) && showsNumber(text, amount)
  return showsNumber(text, amount) || (delta > 0 && showsNumber(text, delta))
}
