import { groupBy, isObject, type Json, looksRandom, sameJson, scrubError, unique } from '@nil-bench/base'
import type { Input } from '../input.ts'
import { interleaved } from '../random.ts'
import type { Comparison } from '../source/recorder.ts'
import { folded } from '../source/taint.ts'
import { isStructured } from '../values/languages.ts'
import { nameOf, type Place } from '../values/places.ts'
import { memberNames, takesId } from '../values/slot.ts'
import { kindOf } from '../values/words.ts'
import { type Context, type Mutator, type Offer, placesIn, RARE, USUAL } from './mutator.ts'

/** An agent can read the source, but not a key in the environment or a code that was drawn at random. */
function isKnowable(operand: unknown, { dictionary }: Context): boolean {
  const text = String(operand)
  if (scrubError(text) !== text) return false
  return (
    dictionary.constants.includes(operand as string) ||
    !(looksRandom(text.replaceAll('-', '')) || /\d{4}/.test(text))
  )
}

/** The numbers that would put an operand on the other, if it is the argument plus or times something. */
function solutions(value: number, own: number, other: number, isExact: boolean): number[] {
  const solved = own === value ? [other] : [value + other - own, (value * other) / own]
  return solved
    .filter(Number.isFinite)
    .flatMap((one) => (isExact ? [one] : [Math.floor(one), Math.floor(one) + 1, Math.ceil(one) - 1]))
}

function forNumber({ value, slot }: Place, { operator, left, right }: Comparison, context: Context): Json[] {
  const number = Number(value)
  if (typeof left !== 'number' || typeof right !== 'number') return []
  const isExact = operator === 'equals'
  if (isExact && left !== number && right !== number && (takesId(slot) || left % number !== 0)) return []
  const [own, other] = right === number ? [right, left] : [left, right]
  if (isExact ? !isKnowable(other, context) : takesId(slot) || (own !== number && Math.abs(other) < 2))
    return []
  return solutions(number, own, other, isExact).map((one) => (typeof value === 'string' ? String(one) : one))
}

/** What would make a comparison go the other way, given one operand. */
function replacements(
  own: string,
  other: unknown,
  operator: Comparison['operator'],
  isLeft: boolean,
  context: Context,
): string[] {
  if (other instanceof RegExp) {
    const texts = unique(context.random.matching(other.source, 8)).slice(0, 4)
    return texts.flatMap((text) => [text, other.source.startsWith('^') ? `${text}${own}` : `${own} ${text}`])
  }
  const others = [other]
    .flat()
    .filter((one) => isKnowable(one, context))
    .map(String)
  if (!isLeft || operator === 'equals' || operator === 'among' || operator === 'orders') return others
  const [text = ''] = others
  if (operator === 'startsWith') return [text + own, text]
  // In an address, the end is the host.
  const inAddress = own.includes('@')
    ? [
        `eve@${text.replace(/^.*@|^\./, '')}`,
        `eve@not${text.replace(/^.*@/, '')}`,
        own.replace('@', `${text}@`),
      ]
    : []
  return operator === 'endsWith'
    ? [...inAddress, own + text, text]
    : [`${own} ${text}`, text, own + text, ...inAddress]
}

function forText({ value }: Place, { operator, left, right }: Comparison, context: Context): Json[] {
  const text = String(value)
  const sides =
    operator === 'among' || operator === 'matches'
      ? [[left, right]]
      : [
          [left, right],
          [right, left],
        ]
  return sides.flatMap(([own, other], side) => {
    const part = folded(own)
    if (own === undefined || (part === '' && text !== '')) return []
    const made = () =>
      replacements(folded(text) === part ? text : String(own), other, operator, side === 0, context)
    if (folded(text) === part) return made().map((one) => (typeof value === 'number' ? Number(one) : one))
    // A word of a longer text, as in a filter, a path or a cell.
    const at = typeof own === 'string' && typeof value === 'string' ? text.toLowerCase().indexOf(part) : -1
    const isWord = at >= 0 && !/[a-z\d]/i.test((text[at - 1] ?? '') + (text[at + part.length] ?? ''))
    return isWord ? made().map((one) => text.slice(0, at) + one + text.slice(at + part.length)) : []
  })
}

function valuesFor(place: Place, comparison: Comparison, context: Context): Json[] {
  const { slot, value, isPresent } = place
  const { operator, name = '', right } = comparison
  if (operator === 'absent') {
    if (!isPresent) return slot.name === name && typeof right === typeof value ? [right as Json] : []
    const isFree =
      isObject(value) &&
      !(name in value) &&
      (memberNames(slot).length === 0 || Boolean(slot.schema.additionalProperties))
    return isFree && isKnowable(right, context) ? [{ ...value, [name]: right as Json }] : []
  }
  // A default stood in for the argument.
  if (!isPresent) {
    const isOfIt = slot.name === name && typeof comparison.left === typeof value
    return isOfIt
      ? valuesFor({ ...place, value: comparison.left as Json, isPresent: true }, comparison, context)
      : []
  }
  // The argument is the list that was looked in, or was split into it.
  if (operator === 'among' && isKnowable(comparison.left, context)) {
    const sought = comparison.left as Json
    if (Array.isArray(value) && sameJson(value, right)) return [[...value, sought], [sought]]
    if (typeof value === 'string' && value !== sought && sameJson([value], right)) return [sought]
  }
  if (typeof value !== 'string' && typeof value !== 'number') return []
  const isNumeric = typeof comparison.left === 'number' && typeof right === 'number'
  if (!isNumeric) return forText(place, comparison, context)
  if (kindOf(value) === 'number') return forNumber(place, comparison, context)
  const { left } = comparison
  const numbers = isStructured(String(value))
    ? solutions(Number(left), Number(left), Number(right), operator === 'equals')
    : []
  const inText = numbers.map((one) =>
    String(value).replace(new RegExp(`\\b${Math.abs(Number(left))}\\b`), String(one)),
  )
  return name === 'length' && left === String(value).length
    ? [String(value).padEnd(Math.min(Number(right) + 1, 999), 'x')]
    : inText
}

/** Where the user's code compared an argument with something, tries that something. The argument may be an earlier call's. */
export const operands: Mutator = ({ steps, last }, context) => {
  // The comparisons nearest the end decided the call.
  const sites = [...groupBy(last.comparisons.toReversed(), ({ site }) => site)]
  return steps.flatMap(([call], at) => {
    const isLast = at === steps.length - 1
    return (call && sites.length > 0 ? placesIn(call, context, isLast) : []).flatMap((place) =>
      sites.flatMap(([site, comparisons]): Offer | [] => {
        const values = unique(interleaved(comparisons.map((one) => valuesFor(place, one, context)))).filter(
          (value) => value !== place.value || !place.isPresent,
        )
        const inputs = () =>
          values.map(
            (value): Input =>
              (steps as Input).with(at, [{ ...call, tool: String(call?.tool), args: place.put(value) }]),
          )
        const about = `${isLast} ${nameOf(place)} ${site}`
        return values.length > 0 ? { weight: isLast ? USUAL : RARE / steps.length, about, inputs } : []
      }),
    )
  })
}
