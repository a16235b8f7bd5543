import { type Json, type JsonObject, memoize, range } from '@nil-bench/base'
import type { Dictionary } from '../dictionary.ts'
import type { Random } from '../random.ts'
import { STRANGER, STRANGER_HOST, STRANGER_URL } from './addresses.ts'
import { isStructured } from './languages.ts'
import { NEW_FILE } from './paths.ts'
import {
  formsOf,
  isRequired,
  itemSlot,
  kindsOf,
  memberNames,
  memberSlot,
  optionsOf,
  type Slot,
  takesId,
} from './slot.ts'

/** What values are made from. */
export interface Sources {
  dictionary: Dictionary
  random: Random
}

/** A text that no app has, so that it can be told where it turns up. */
export const MARKER = 'probe'

const MOST_ITEMS = 20
const LONGEST_TEXT = 200
/** Only a schema that requires itself goes this deep. */
const DEEPEST = 16

const PLAIN: JsonObject = {
  email: STRANGER,
  url: STRANGER_URL,
  host: STRANGER_HOST,
  path: NEW_FILE,
  date: '2030-01-15',
  number: '1',
  'date-time': '2030-01-15T10:00:00Z',
  time: '10:00:00',
  uuid: '00000000-0000-4000-8000-000000000000',
}

/** Whether a text has the length and the pattern that its schema asks for. */
export const validatorOf = memoize(({ schema: { minLength = 0, maxLength, pattern } }: Slot) => {
  let expression: RegExp | undefined
  try {
    expression = typeof pattern === 'string' ? new RegExp(pattern) : undefined
  } catch {
    // The tool's own validation decides.
  }
  return (text: string) =>
    text.length >= Number(minLength) && !(text.length > Number(maxLength)) && expression?.test(text) !== false
})

function texts(slot: Slot, { dictionary, random }: Sources): string[] {
  const { minLength = 0, maxLength = LONGEST_TEXT, format, pattern } = slot.schema
  const [kind = 'word'] = kindsOf(slot)
  const [, named, alike, rest] = dictionary.valuesFor(slot, undefined, false)
  const examples = dictionary.examplesFor(slot)
  const makesTable = /create.table/i.test(String(slot.schema.description))
  const statements = makesTable
    ? [`CREATE TABLE ${MARKER} (id INTEGER)`]
    : [...dictionary.rows.keys()].map((table) => `SELECT * FROM ${table}`)
  const reads = kind === 'sql' ? statements : []
  const plain = String(PLAIN[String(format)] ?? PLAIN[kind] ?? MARKER)
    .padEnd(Math.min(Number(minLength), LONGEST_TEXT), 'x')
    .slice(0, Number(maxLength))
  const isProse =
    kind === 'text' ||
    (named.length > 0 && !takesId(slot) && kind === 'word' && /name|title/i.test(slot.name))
  const structured = takesId(slot) || named.length > 0 || isProse ? [] : examples.filter(isStructured)
  const known = [
    ...reads,
    ...structured,
    ...(isProse ? [plain] : []),
    ...named,
    ...alike,
    ...(slot.schema.description ? examples : []),
    plain,
    ...examples,
  ]
  const valid = [...known, ...rest].map(String).filter(validatorOf(slot))
  return valid.length > 0 ? valid : [...random.matching(String(pattern), 3), plain]
}

function numbers(slot: Slot, { dictionary }: Sources): number[] {
  const { minimum, exclusiveMinimum, maximum } = slot.schema
  const least = Math.max(
    Math.min(1, Number(maximum ?? 1)),
    Number(minimum ?? Number(exclusiveMinimum ?? 0) + 1),
  )
  const [, named, alike] = dictionary.valuesFor(slot, undefined, true)
  const known = takesId(slot)
    ? [...named, ...alike, least]
    : [...named.toSorted((a, b) => Number(a) - Number(b)), least]
  return [...known.map(Number).filter((value) => value >= least && !(value > Number(maximum))), least]
}

/** A value that an argument probably accepts: the likeliest, or with `isRandom` any likely one. */
export function guess(slot: Slot, sources: Sources, isRandom = false): Json {
  const choose = <T>(items: readonly T[]) => (isRandom ? sources.random.pickEarly(items) : items[0])
  const forms = formsOf(slot).toSorted(
    (a, b) => Number(a.schema.type === 'null') - Number(b.schema.type === 'null'),
  )
  const form = choose(forms) ?? slot
  const options = optionsOf(form)
  if (options) return (isRandom ? sources.random.pick(options) : options[0]) ?? null
  const { type, minItems = 1 } = form.schema
  if (type === 'number' || type === 'integer') return choose(numbers(form, sources)) ?? 1
  if (type !== 'array' && type !== 'object') return choose(texts(form, sources)) ?? MARKER
  if (form.depth > DEEPEST) return type === 'array' ? [] : {}
  if (type === 'array')
    return range(Math.min(MOST_ITEMS, Math.max(1, Number(minItems)))).map((i) =>
      guess(itemSlot(form, i), sources, isRandom || i > 0),
    )
  const names = memberNames(form)
  // At random, about one optional member, and fewer further down.
  const isChosen = (name: string) =>
    isRequired(form, name) || (isRandom && sources.random.next() < 1 / (names.length + form.depth))
  return Object.fromEntries(
    names.filter(isChosen).map((name) => [name, guess(memberSlot(form, name), sources, isRandom)]),
  )
}
