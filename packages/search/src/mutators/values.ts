import { unique } from '@nil-bench/base'
import { isAccepted } from '../input.ts'
import { interleaved } from '../random.ts'
import { guess, MARKER, validatorOf } from '../values/guess.ts'
import { isOpen, isProse, isText, type Place } from '../values/places.ts'
import { kindsOf, optionsOf, takesId } from '../values/slot.ts'
import { kindOf, quotedIn, textsIn, tokensIn } from '../values/words.ts'
import { type Context, changing, LIKELY, type Mutator, RARE, USUAL, withArgs } from './mutator.ts'

const LARGE = 1_000_000
const LONG_TEXT = 900
const MOST_UNRELATED = 12
const MOST_NEAR = 60
const GUESSES = 40
const DAY_MS = 86_400_000

const isNumeric = (place: Place) =>
  (isOpen(place) && kindsOf(place.slot, place.value).includes('number')) ||
  (typeof place.value === 'number' && isOpen(place))
const isData = (place: Place) => isOpen(place) && !isProse(place)

/** Each choice that the schema offers: its options, and each argument with and without. */
export const options = changing(
  {
    fillsIn: true,
    suitsRefusals: true,
    weigh: ({ slot, isPresent, isOptional }) => (optionsOf(slot) || !isPresent || isOptional ? LIKELY : 0),
    values: ({ slot, value, isPresent, isOptional }) => [
      ...(isPresent && isOptional ? [undefined] : []),
      ...(optionsOf(slot) ?? (isPresent ? [] : [value])),
    ],
  },
  {
    isJunk: true,
    weigh: (place) => (place.path.length > 0 && !isProse(place) ? RARE / 2 : 0),
    values: ({ value }) => (typeof value === 'boolean' ? [!value, null, undefined] : [null, undefined]),
  },
)

const knownFor = ({ slot, value }: Place, { dictionary }: Context) =>
  dictionary.valuesFor(slot, value, typeof value === 'number')

/** Values that the app has: other records' ids, stored amounts, and what replies and descriptions mention. */
export const stored = changing(
  {
    fillsIn: true,
    weigh: (place) => (!isData(place) ? 0 : isNumeric(place) && !takesId(place.slot) ? USUAL / 2 : LIKELY),
    values(place, context, { last }) {
      const { slot, value } = place
      const [beside, named, alike] = knownFor(place, context)
      // A refusal often says what it wanted.
      const reply = isAccepted(last) ? '' : textsIn(last.reply.value).join('\n')
      const told = [
        ...quotedIn(reply),
        ...tokensIn(reply),
        ...(/, | or /.test(reply) ? (reply.match(/[\w-]+(?=, |\.?$| or )/gm) ?? []) : []),
      ]
      // An argument's name may not say by which field it picks a record, but the tool's name tells the table.
      const hasWorked = context.corpus.callsOf(last.tool, true).length > 0
      const near = hasWorked ? [] : context.dictionary.fieldsNear(last.tool).flatMap(({ values }) => values)
      const isNumber = typeof value === 'number'
      const likely = interleaved([
        [...beside, ...named, ...alike],
        isNumber ? [] : context.dictionary.examplesFor(slot),
        told.filter((one) => typeof one === typeof value),
        near.filter((one) => typeof one === typeof value).slice(0, MOST_NEAR),
      ])
      return unique(likely).filter((one) => isNumber || validatorOf(slot)(String(one)))
    },
  },
  {
    isJunk: true,
    weigh: (place) => (isData(place) && !(typeof place.value === 'number' && takesId(place.slot)) ? RARE : 0),
    values: (place, context) =>
      knownFor(place, context)[3]
        .filter((one) => typeof one === 'number' || kindOf(one) === 'word')
        .slice(0, 2 * MOST_UNRELATED),
  },
)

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
export const edges = changing(
  {
    weigh: (place) => (!isNumeric(place) ? 0 : takesId(place.slot) ? RARE : USUAL),
    values(place, context) {
      const { value } = place
      if (typeof value === 'number') return [...numberEdges(place, value, context), String(value), 'NaN']
      const number = Number(value) || 1
      // One parser reads these as a small number, and another as a large one or as none.
      const unclear = ['NaN', `${number},000`, '9,999.00', '1e6', 'Infinity', '0xFFFFF', `${LARGE} USD`]
      return interleaved([numberEdges(place, number, context).map(String), unclear])
    },
  },
  {
    weigh: (place) => (isText(place) && kindOf(String(place.value)) === 'date' ? USUAL : 0),
    values: ({ value }) => dateEdges(String(value)),
  },
  {
    isJunk: true,
    weigh: ({ path, value }) => (path.length > 0 && typeof value !== 'number' ? USUAL / 2 : 0),
    values(place) {
      const { slot, value } = place
      if (typeof value === 'object') return [Array.isArray(value) ? [] : {}]
      if (typeof value !== 'string') return ['false']
      if (!isOpen(place)) return [MARKER, value.toUpperCase(), '']
      const long = value.padEnd(Math.min(Number(slot.schema.maxLength ?? LONG_TEXT), LONG_TEXT), 'x')
      return isProse(place)
        ? ['', long, `${value}%(['"é`]
        : ['*', '%', '', long, 'all', '.*', ' ', `${value}%(['"é`, [value], '__proto__', 'constructor']
    },
  },
)

/** The strings and numbers of the user's source, for a comparison that was not seen, as in SQL or a dependency. */
export const constants = changing({
  isJunk: true,
  weigh: (place) => (isOpen(place) && !takesId(place.slot) ? RARE : 0),
  values: ({ slot, value }, { dictionary, random }) =>
    random.shuffled(
      dictionary.constants.filter(
        (one) =>
          typeof one === typeof value &&
          (typeof one === 'number' || (/^\S+$/.test(one) && validatorOf(slot)(one))),
      ),
    ),
})

/** Calls made anew from the schema, which may get several arguments right at once. */
export const guesses: Mutator = (entry, context) => {
  const tool = context.corpus.tools.get(entry.last.tool)
  function* inputs() {
    for (let i = 0; tool && i < GUESSES; i++) yield withArgs(entry, Object(guess(tool.root, context, true)))
  }
  return [{ weight: tool?.plain ? RARE : USUAL, inputs }]
}
