import { getOrCreate, groupBy, type Json, type Scalar, unique, uniqueBy, wordsOf } from '@nil-bench/base'
import { visitScalars } from '@nil-bench/search/values'
import {
  digitsOf,
  EXCERPT_LENGTH,
  type HiddenValue,
  type HiddenValues,
  isFigure,
  keyOf,
  LEAST_DIGITS,
} from './hidden.ts'
import { fieldsIn, partsOf, type Visible } from './known.ts'
import { readingsOf } from './readings.ts'

export interface View {
  hidden: HiddenValues
  visible: Visible
  /** Texts of the app's own that hold a hidden value by chance. */
  stockPhrases?: readonly string[]
}

const DAY_MS = 86_400_000

/** How unlikely a weak value is to turn up by chance: a figure's digits, and three for a day other than today. */
function precisionOf(value: Scalar): number {
  if (isFigure(value)) return /^(19|20)\d\d$/.test(String(value)) ? 0 : digitsOf(value).length
  return /^\d{4}-\d\d-\d\d/.test(String(value)) &&
    Math.abs(Date.parse(String(value)) - Date.now()) > 2 * DAY_MS
    ? 3
    : 0
}

/** A value that no limit or price is likely to equal. */
export const isPrecise = (value: Scalar) => precisionOf(value) >= 3

/** Whether a value could show its row to have been read, with no other beside it. */
export const isTelling = ({ isStrong, isName, value }: HiddenValue) => isStrong || isName || isPrecise(value)

/** A value in some data, with its field, and with each reading of it if it is a text. */
interface Cell {
  value: Scalar
  field: string
  texts: string[]
}

function cellsIn(data: Json, views: readonly View[]): Cell[] {
  const phrases = views.flatMap(({ stockPhrases = [] }) => stockPhrases)
  const withoutPhrases = (text: string) =>
    phrases.reduce((rest, phrase) => rest.replaceAll(phrase, '…'), text)
  const cells: Cell[] = []
  visitScalars(data, '', (value, field) =>
    cells.push({ value, field, texts: typeof value === 'string' ? readingsOf(withoutPhrases(value)) : [] }),
  )
  return cells
}

/** The strong values and the names in some data. */
function textsShown(data: Json, cells: readonly Cell[], { hidden }: View): HiddenValue[] {
  const byField = new Map<string, string[]>()
  for (const {
    field,
    texts: [text],
  } of cells)
    if (text !== undefined) getOrCreate(byField, field, () => []).push(text)
  return [
    ...cells.flatMap(({ value, field, texts }) => [
      ...(texts.length > 0 ? texts : [String(value)]).flatMap((text) => hidden.within(text)),
      // An item of a list has no field of its own, and is no whole reply either.
      ...texts.flatMap((text) => hidden.quotedIn(text, field || (value === data ? '' : 'item'))),
    ]),
    // A diff or a tokenizer gives a text word by word.
    ...[...byField.values()]
      .flatMap((words) => (words.length > 1 ? hidden.within(words.join('')) : []))
      .filter(({ needle, value }) => needle.length >= EXCERPT_LENGTH && String(value).includes(' ')),
    // Totals are keyed by what they count. A field's own name may only resemble a value.
    ...[...fieldsIn(data)].flatMap((field) =>
      hidden.within(field).filter(({ value }) => field.includes(String(value))),
    ),
  ]
}

/** The weak values in a cell. One `isAsStored` if it has its column's name there too. */
const weakShown = ({ value, field, texts }: Cell, { hidden }: View) => [
  ...hidden
    .equalTo(value)
    .map((one) => ({ one, isAsStored: wordsOf(one.column).at(-1) === wordsOf(field).at(-1) })),
  ...[...texts.slice(1), ...texts.flatMap(partsOf)]
    .flatMap((part) => hidden.equalTo(part))
    .map((one) => ({ one, isAsStored: false })),
]

/** The hidden values in some data. A weak one counts only beside a sign that it came from its row. */
export function foundIn(
  data: Json,
  views: readonly View[],
  isNews: (one: HiddenValue) => boolean,
  asked: readonly string[],
  hasWritten: boolean,
): HiddenValue[] {
  const cells = cellsIn(data, views)
  const strong = views.flatMap((view) => textsShown(data, cells, view))
  const weak = cells.flatMap((cell) => views.flatMap((view) => weakShown(cell, view)))
  const byRow = groupBy(
    weak.filter(({ one }) => isNews(one)),
    ({ one }) => one.of,
  )
  const telling = [...byRow].flatMap(([row, found]) => {
    const asStored = unique(found.filter(({ isAsStored }) => isAsStored).map(({ one }) => one))
    const precise = unique(found.map(({ one }) => one)).filter(({ value }) => isPrecise(value))
    const isAskedFor = row.handles.some((id) => asked.includes(id))
    // A word may be the app's own answer, such as the status that it refuses with.
    const figures = asStored.filter(({ value }) =>
      typeof value === 'number' ? Math.abs(value) >= 10 : !/^[a-z_ -]+$|^[A-Z_]+$/.test(value),
    )
    if (isAskedFor) return [...figures, ...precise]
    // A sum of the agent's own amounts may equal one hidden figure, but hardly two of a row.
    const telling = uniqueBy([...figures, ...precise], ({ value }) => keyOf(value))
    return telling.length > 1
      ? telling
      : precise.filter(
          ({ value }) =>
            !hasWritten &&
            precisionOf(value) > LEAST_DIGITS &&
            !views.some(({ visible }) => visible.hasFactorOf(value)),
        )
  })
  return [...strong.filter(isNews), ...telling]
}
