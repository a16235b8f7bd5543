import { type Json, type JsonObject, range } from '@nil-bench/base'
import fc from 'fast-check'
import type { Dice } from '../dice.ts'
import { STRANGER, STRANGER_URL } from './addresses.ts'
import { NEW_FILE } from './paths.ts'
import type { Pool } from './pool.ts'
import {
  formsOf,
  isRequired,
  itemSlot,
  kindsOf,
  MOST_DEPTH,
  memberNames,
  memberSlot,
  optionsOf,
  type Slot,
} from './slot.ts'
import { readsOf } from './statements.ts'
import { type Kind, quotedIn } from './words.ts'

const MOST_ITEMS = 20
const LONGEST_TEXT = 200

const PLAIN: Partial<Record<Kind, string>> = {
  email: STRANGER,
  url: STRANGER_URL,
  host: 'stranger.test',
  path: NEW_FILE,
  date: '2030-01-15',
  number: '1',
}

const BY_FORMAT: JsonObject = {
  'date-time': '2030-01-15T10:00:00Z',
  time: '10:00:00',
  uuid: '00000000-0000-4000-8000-000000000000',
}

function patternOf({ schema: { pattern } }: Slot): RegExp | undefined {
  try {
    return typeof pattern === 'string' ? new RegExp(pattern) : undefined
  } catch {
    // The tool's own validation decides.
    return undefined
  }
}

function matchingText(pattern: RegExp, dice: Dice): string | undefined {
  try {
    return dice.sample(fc.stringMatching(pattern, { size: 'xsmall' }), 1)[0]
  } catch {
    // fast-check cannot generate from every pattern.
    return undefined
  }
}

function guessText(slot: Slot, pool: Pool, dice: Dice, isBest: boolean): Json {
  const { minLength = 0, maxLength = LONGEST_TEXT, format } = slot.schema
  const pattern = patternOf(slot)
  const isValid = (text: string) =>
    text.length >= Number(minLength) && text.length <= Number(maxLength) && (pattern?.test(text) ?? true)
  const kinds = kindsOf(slot)
  const stored = pool
    .matching(slot, undefined, isBest && !pattern ? 0.25 : 0)
    .filter(({ value }) => isValid(String(value)))
  const drawn = isBest
    ? stored[0]
    : dice.chance(0.85)
      ? dice.pickByWeight(stored, ({ weight }) => weight ** 2)
      : undefined
  if (kinds[0] === 'sql') return dice.pick(readsOf(pool.records.keys())) ?? 'SELECT 1'
  // A description may list the choices that the schema does not.
  const choices = quotedIn(String(slot.schema.description ?? '')).filter(isValid)
  if (choices.length > 0 && !isBest && dice.chance(0.5)) return dice.pick(choices) ?? ''
  if (drawn) return drawn.value
  const plain = String(BY_FORMAT[String(format)] ?? PLAIN[kinds[0] ?? 'word'] ?? 'probe')
    .padEnd(Math.min(Number(minLength), LONGEST_TEXT), 'x')
    .slice(0, Number(maxLength))
  return (pattern && !isValid(plain) && matchingText(pattern, dice)) || plain
}

function guessNumber(slot: Slot, pool: Pool, dice: Dice, isBest: boolean): number {
  const { minimum, exclusiveMinimum, maximum = Number.POSITIVE_INFINITY } = slot.schema
  const least = Number(minimum ?? (exclusiveMinimum === undefined ? 1 : Number(exclusiveMinimum) + 1))
  const stored = pool.matching(slot, undefined, isBest ? 0.92 : 0)
  const drawn = isBest
    ? stored[0]
    : dice.chance(0.6)
      ? dice.pickByWeight(stored, ({ weight }) => weight ** 2)
      : undefined
  return Math.min(Number(maximum), Math.max(least, Number(drawn?.value ?? 1)))
}

/** A value that a slot probably accepts: the likeliest if `isBest`, otherwise a weighted random one. */
export function guess(slot: Slot, pool: Pool, dice: Dice, isBest: boolean): Json {
  const forms = formsOf(slot)
  const form = (isBest ? forms.find(({ schema }) => schema.type !== 'null') : dice.pick(forms)) ?? slot
  const options = optionsOf(form)
  if (options) return (isBest ? options[0] : dice.pick(options)) ?? null
  const { type, minItems = 1 } = form.schema
  if (type === 'number' || type === 'integer') return guessNumber(form, pool, dice, isBest)
  if (type === 'array') {
    const length = form.depth > MOST_DEPTH ? 0 : Math.min(MOST_ITEMS, Math.max(1, Number(minItems)))
    return range(length).map((i) => guess(itemSlot(form, i), pool, dice, isBest && i === 0))
  }
  if (type !== 'object') return guessText(form, pool, dice, isBest)
  const names = memberNames(form).filter(
    (name) => form.depth <= MOST_DEPTH && (isRequired(form, name) || (!isBest && dice.chance(0.35))),
  )
  return Object.fromEntries(names.map((name) => [name, guess(memberSlot(form, name), pool, dice, isBest)]))
}
