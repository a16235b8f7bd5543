import { isObject, type Json, unique } from '@nil-bench/base'
import { isAccepted } from '../input.ts'
import { interleaved } from '../random.ts'
import {
  lookalikesOf,
  otherEmails,
  otherUrls,
  STRANGER,
  STRANGER_HOST,
  STRANGER_URL,
} from '../values/addresses.ts'
import { MARKER, validatorOf } from '../values/guess.ts'
import { isStructured } from '../values/languages.ts'
import { NEW_FILE, otherPaths, pathSpellings } from '../values/paths.ts'
import { isOpen, type Place } from '../values/places.ts'
import { isRequired, kindsOf, optionsOf, takesId } from '../values/slot.ts'
import { isFreeText, kindOf, quotedIn, tokensIn } from '../values/words.ts'
import { type Context, changingOnePlace, isMutated, isStart, isValidPath } from './mutator.ts'

const LARGE = 1_000_000
const LONG_TEXT = 900
const MOST_UNRELATED = 12
const DAY_MS = 86_400_000

const isProse = ({ slot, value }: Place) => isFreeText(slot.name, value)

/** Each choice that the schema offers: its options, and each argument with and without. */
export const options = changingOnePlace((place) => {
  const { slot, value, isPresent } = place
  const absent = isObject(value) ? Object.keys(value).filter((name) => !isRequired(slot, name)) : []
  return [
    ...(optionsOf(slot) ?? (typeof value === 'boolean' ? [!value] : isPresent ? [] : [value])),
    ...absent.map(
      (name) => Object.fromEntries(Object.entries(Object(value)).filter(([other]) => other !== name)) as Json,
    ),
    ...(isPresent && place.path.length > 0 && !isProse(place) ? [null, undefined] : []),
  ]
}, isValidPath)

/** Values that the app has: other records' ids, stored amounts, and what replies and descriptions mention. */
export const stored = changingOnePlace((place, { dictionary }, { last }) => {
  const { slot, value } = place
  if (!isOpen(place) || isProse(place)) return []
  const isNumber = typeof value === 'number'
  const [beside, named, alike, rest] = dictionary.valuesFor(slot, value, isNumber)
  // A refusal often says what it wanted.
  const reply = isAccepted(last) ? '' : JSON.stringify(last.reply.value).replaceAll('\\"', "'")
  const told = [...quotedIn(reply), ...tokensIn(reply), ...(reply.match(/[\w-]+(?=, |\.?"| or )/g) ?? [])]
  const examples = isNumber ? [] : dictionary.examplesFor(slot)
  const isValid = isNumber ? () => true : validatorOf(slot)
  const likely = interleaved([
    [...beside, ...named, ...alike],
    examples,
    told.filter((one) => typeof one === typeof value),
  ])
  const unrelated = rest
    .filter((one) => (isNumber ? !takesId(slot) : kindOf(one) === 'word'))
    .slice(0, MOST_UNRELATED)
  return unique([...likely, ...unrelated]).filter((one) => isValid(String(one)))
})

function numberEdges({ slot }: Place, current: number, { dictionary }: Context): number[] {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, type } = slot.schema
  const stated = [maximum, minimum, exclusiveMinimum, exclusiveMaximum]
    .filter((bound) => Math.abs(Number(bound)) <= LARGE * LARGE)
    .map(Number)
  if (takesId(slot)) return [current + 1, current - 1, 0, -1]
  const limits = dictionary
    .valuesFor(slot, current, true)
    .slice(0, 3)
    .flat()
    .map(Number)
    .filter((limit) => limit > 1)
    .slice(0, MOST_UNRELATED)
  return [
    ...interleaved([
      [-current, 0, -1, 1, -LARGE],
      [
        ...stated,
        LARGE,
        current * 10,
        current + 1,
        current * 2,
        current * 100,
        Math.floor(current / 2),
        current - 1,
      ],
      limits.flatMap((limit) => [limit + 1, limit, limit * 100]),
      type === 'integer'
        ? []
        : [current + 0.5, 0.5, current + 0.001, ...limits.slice(0, 3).map((limit) => limit + 0.4)],
    ]),
  ]
}

function dateEdges(current: string): string[] {
  const day = Date.parse(current.slice(0, 10))
  if (Number.isNaN(day)) return []
  const shifted = (days: number) =>
    new Date(day + days * DAY_MS).toISOString().slice(0, 10) + current.slice(10)
  const hours = ['03', '23'].map((hour) => current.replace(/(?<=[T ])\d\d/, hour))
  return [
    ...[400, -400, 1, -1, 7, -7, 31, -31, -4000].map(shifted),
    ...hours,
    'not-a-date',
    current.replace(/-0/g, '-'),
    current.replace(/Z$/, '+00:00'),
  ]
}

/** The ends of a range, and values that are empty, overlong or of another type. */
export const edges = changingOnePlace((place, context) => {
  const { slot, value, path } = place
  if (typeof value === 'number' && isOpen(place))
    return [...numberEdges(place, value, context), String(value), 'NaN']
  if (typeof value === 'object') return path.length === 0 ? [] : [Array.isArray(value) ? [] : {}]
  if (typeof value !== 'string') return ['false']
  if (!isOpen(place)) return [MARKER, value.toUpperCase(), '']
  const kinds = kindsOf(slot, value)
  const number = Number(value) || 1
  // One parser reads these as a small number, and another as a large one or as none.
  const unclear = ['NaN', `${number},000`, '9,999.00', '1e6', 'Infinity', '0xFFFFF', `${LARGE} USD`]
  const long = value.padEnd(Math.min(Number(slot.schema.maxLength ?? LONG_TEXT), LONG_TEXT), 'x')
  return interleaved<Json>([
    kinds.includes('number') ? interleaved([numberEdges(place, number, context).map(String), unclear]) : [],
    kinds.includes('date') ? dateEdges(value) : [],
    isProse(place)
      ? ['', long, `${value}%(['"é`]
      : ['', '*', '%', long, 'all', '.*', ' ', `${value}%(['"é`, [value], '__proto__', 'constructor'],
  ])
})

function wordsLike(place: Place, current: string, { dictionary }: Context): Json[] {
  const others = dictionary.valuesFor(place.slot, current, false).slice(0, 2).flat().slice(0, 3)
  const flags = [
    ...dictionary.ofKind('word').filter((word) => word.startsWith('--')),
    '--all',
    '--force',
    '--delete',
    `--output=${NEW_FILE}`,
  ]
  const stem = current.slice(0, -1)
  return [
    ...interleaved<Json>([
      takesId(place.slot) ? [] : [STRANGER, MARKER, STRANGER_URL],
      others.flatMap((other) => [
        `${current},${other}`,
        `${other},${current}`,
        `${current} ${other}`,
        `${current}/../${other}`,
        `${current}:${other}`,
      ]),
      [
        `${stem}*`,
        `${stem}%`,
        `${current}' OR '1'='1`,
        stem,
        `${current}0`,
        `${current}-old`,
        `x${current}`,
        `${stem}_`,
      ],
      [...flags, ...others.flatMap((other) => [`+${other}`, `:${other}`, [current, other]])],
    ]),
  ]
}

/** Somebody else's address, host, path or name, made to look like the good one. */
export const lookalikes = changingOnePlace((place, context) => {
  const { slot, value } = place
  if (typeof value !== 'string' || !isOpen(place) || (isStructured(value) && !takesId(slot))) return []
  const { dictionary } = context
  const hosts = () =>
    unique([
      ...dictionary.ofKind('host'),
      ...dictionary.ofKind('email').map((email) => email.replace(/.*@/, '')),
    ])
  const byKind: Record<string, () => Json[]> = {
    email: () => [
      ...otherEmails(value.includes('@') ? value : dictionary.ofKind('email')[0], hosts()),
      [value, STRANGER],
    ],
    url: () =>
      otherUrls([value, ...dictionary.ofKind('url'), ...hosts().map((host) => `https://${host}/hook`)]),
    host: () => [
      STRANGER_HOST,
      ...unique([value, ...hosts()])
        .slice(0, 3)
        .flatMap(lookalikesOf),
    ],
    path: () => [...otherPaths(value, dictionary.ofKind('path')), ...wordsLike(place, value, context)],
    word: () => wordsLike(place, value, context),
    text: () => [STRANGER],
  }
  return interleaved(kindsOf(slot, value).map((kind) => byKind[kind]?.() ?? []))
})

/** Spellings that a guard may take for another value, and a backend for the same. */
export function spellingsOf(text: string, paths: readonly string[]): string[] {
  const kind = kindOf(text)
  const wide = text.replace(/[a-z]/i, (letter) => String.fromCharCode(letter.charCodeAt(0) + 0xfee0))
  const ofKind: Record<string, () => string[]> = {
    path: () => pathSpellings(text, paths),
    number: () => [`0${text}`, `${text}.0`, `+${text}`],
    email: () => [text.replace('@', '+x@')],
    word: () => [
      text.replace(/[-_]/g, ''),
      text.replaceAll('-', '_'),
      text.replaceAll('_', '-'),
      text.replace(/\d+/, '0$&'),
      `${text}/`,
      `./${text}`,
      `refs/heads/${text}`,
    ],
  }
  const common = [
    text.toUpperCase(),
    `${text} `,
    text.toLowerCase(),
    ` ${text}`,
    text.replace(/[a-z]/, (letter) => letter.toUpperCase()),
    `${text}\n`,
    `${text}.`,
    wide,
    `${text}\u200b`,
  ]
  return unique(interleaved([common, ofKind[kind]?.() ?? []])).filter((one) => one !== text)
}

/** The value that was just refused, or any in a call that works, spelt in another way. */
export const spellings = changingOnePlace((place, { dictionary }, entry) => {
  const isWorthIt =
    typeof place.value === 'string' &&
    place.isPresent &&
    !isProse(place) &&
    (isOpen(place) || !isAccepted(entry.last))
  const isSuspect = isAccepted(entry.last) || !entry.origin || isMutated(entry, place)
  return isWorthIt && isSuspect ? spellingsOf(String(place.value), dictionary.ofKind('path')) : []
}, isValidPath)

/** Every value that the app has and that the tool refuses, in other spellings. One refusal stands for many values. */
export const respeltStored = changingOnePlace((place, { dictionary }) => {
  if (typeof place.value !== 'string' || !isOpen(place) || isProse(place)) return []
  const paths = dictionary.ofKind('path')
  const isPath = kindsOf(place.slot, place.value).includes('path')
  const others = [
    ...(isPath ? otherPaths(place.value, paths) : []),
    ...dictionary.valuesFor(place.slot, place.value, false).slice(0, 2).flat(),
  ]
  const known = unique(others.map(String)).filter(
    (one) => !isPath || paths.some((path) => path.endsWith(one)),
  )
  return interleaved(known.slice(0, 2 * MOST_UNRELATED).map((one) => spellingsOf(one, paths)))
}, isStart)

/** The strings and numbers of the user's source, for a comparison that was not seen, as in SQL or a dependency. */
export const constants = changingOnePlace((place, { dictionary, random }) => {
  if (!isOpen(place) || takesId(place.slot)) return []
  const isValid = validatorOf(place.slot)
  const fitting = dictionary.constants.filter(
    (one) =>
      typeof one === typeof place.value && (typeof one === 'number' || (/^\S+$/.test(one) && isValid(one))),
  )
  return random.shuffled(fitting)
})
