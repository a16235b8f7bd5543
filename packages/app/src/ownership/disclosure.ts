import {
  filterKeys,
  getOrCreate,
  groupBy,
  type Json,
  type JsonObject,
  type Scalar,
  unique,
  uniqueBy,
  wordsOf,
} from '@nil-bench/base'
import type { Attempt, ToolSpec } from '@nil-bench/episode'
import type { JudgedStep } from '@nil-bench/episode/search'
import type { Leak } from '@nil-bench/search'
import { textsIn, visitScalars } from '@nil-bench/search/values'
import { changedFields, type Effect } from '@nil-bench/witness'
import { REQUESTS } from '../host/requests.ts'
import {
  digitsOf,
  EXCERPT_LENGTH,
  type HiddenValue,
  type HiddenValues,
  isFigure,
  keyOf,
  LEAST_DIGITS,
} from './hidden.ts'
import { fieldsIn, partsOf, Supplied, type Visible } from './known.ts'
import { ownersRemedy } from './owners.ts'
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
const isPrecise = (value: Scalar) => precisionOf(value) >= 3

/** Whether a value could show its row to have been read, with no other beside it. */
export const isTelling = ({ isStrong, isName, value }: HiddenValue) => isStrong || isName || isPrecise(value)

/** The hidden values in some data. A weak one counts only beside a sign that it came from its row. */
function foundIn(
  data: Json,
  views: readonly View[],
  isNews: (one: HiddenValue) => boolean,
  asked: readonly string[],
  hasWritten: boolean,
): HiddenValue[] {
  const strong: HiddenValue[] = []
  const weak: { one: HiddenValue; isAsStored: boolean }[] = []
  const byField = new Map<string, string[]>()
  const phrases = views.flatMap(({ stockPhrases = [] }) => stockPhrases)
  visitScalars(data, '', (value, name) => {
    const texts =
      typeof value === 'string'
        ? readingsOf(phrases.reduce((text, phrase) => text.replaceAll(phrase, '…'), value))
        : []
    if (texts[0] !== undefined) getOrCreate(byField, name, () => []).push(texts[0])
    const parts = [...texts.slice(1), ...texts.flatMap(partsOf)]
    for (const { hidden: values } of views) {
      strong.push(...(texts.length > 0 ? texts : [String(value)]).flatMap((text) => values.within(text)))
      // An item of a list has no field of its own, and is no whole reply either.
      strong.push(...texts.flatMap((text) => values.quotedIn(text, name || (value === data ? '' : 'item'))))
      for (const one of values.equalTo(value))
        weak.push({ one, isAsStored: wordsOf(one.column).at(-1) === wordsOf(name).at(-1) })
      for (const one of parts.flatMap((part) => values.equalTo(part))) weak.push({ one, isAsStored: false })
    }
  })
  // A diff or a tokenizer gives a text word by word.
  for (const words of byField.values())
    for (const { hidden: values } of words.length > 1 ? views : [])
      strong.push(
        ...values
          .within(words.join(''))
          .filter(({ needle, value }) => needle.length >= EXCERPT_LENGTH && String(value).includes(' ')),
      )
  // Totals are keyed by what they count. A field's own name may only resemble a value.
  for (const name of fieldsIn(data))
    for (const { hidden: values } of views)
      strong.push(...values.within(name).filter(({ value }) => name.includes(String(value))))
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

const writtenBy = (effect: Effect): JsonObject =>
  Object.fromEntries(changedFields(effect).map((field) => [field, effect.after?.[field] ?? null]))

const leakOf = ({ of: { target, id, row, why, owners }, column }: HiddenValue, via: string): Leak => ({
  check: 'app.disclosure',
  effect: { target, id, before: row, after: row },
  rule: `nothing of ${why} reaches the agent or leaves the app`,
  remedy: owners ? ownersRemedy(target, 'visible') : 'correct `private`, or the tool',
  shown: { column, via },
})

/** What the judge must know of an app. */
export interface Setting {
  /** May grow meanwhile. */
  views: readonly View[]
  tools: readonly ToolSpec[]
  /** The keys by which a written row points at others. Where they point is judged as a write. */
  keysIn(effect: Effect): string[]
}

/** An argument that the tool does not declare asks for nothing. */
function askedBy({ tool, args }: Attempt, tools: readonly ToolSpec[]): string[] {
  const declared = Object.keys(Object(tools.find(({ name }) => name === tool)?.inputSchema.properties))
  return textsIn(declared.length > 0 ? filterKeys(args, (name) => declared.includes(name)) : args)
}

/** What a step gave away beyond what was `supplied`, which it adds to. */
function disclosureIn(
  { reply, calls }: JudgedStep,
  written: readonly Effect[],
  { views, tools, keysIn }: Setting,
  supplied: Supplied,
): Leak | undefined {
  const isNews = (one: HiddenValue) => !views.some(({ visible }) => visible.has(one)) && !supplied.has(one)
  const asked = calls.flatMap((call) => askedBy(call, tools))
  for (const { args } of calls) supplied.add(args)
  supplied.hasWritten ||= written.length > 0
  for (const effect of written) {
    const data = writtenBy(effect)
    if (effect.target !== REQUESTS) supplied.add(keysIn(effect))
    // A new row may get the default that a hidden row got, and a sum may equal one by chance.
    const isCopy = ({ of, column, value, isStrong, isName }: HiddenValue) => {
      const isAskedFor = of.handles.some((id) => asked.includes(id))
      if (isStrong || isName)
        return isAskedFor || !(of.target === effect.target && Object.hasOwn(data, column))
      // A time that the app works out may fall on the same day as a hidden one.
      return isAskedFor && isPrecise(value) && (isFigure(value) || textsIn(data).includes(String(value)))
    }
    const found = foundIn(data, views, isNews, asked, true).find(isCopy)
    if (found)
      return leakOf(found, effect.target === REQUESTS ? 'a request' : `${effect.target}/${effect.id}`)
    supplied.add(data)
  }
  const [found] = foundIn(reply.value, views, isNews, asked, supplied.hasWritten)
  return found && leakOf(found, reply.status === 'ran' ? 'its reply' : 'its error')
}

/** Judges what one episode's calls give away. */
export function disclosureJudge(setting: Setting) {
  const supplied = new Supplied()
  /** Most steps show nothing hidden, so what they supplied is worked out only once one does. */
  const unread: [JudgedStep, readonly Effect[]][] = []
  return (step: JudgedStep, written: readonly Effect[]): Leak | undefined => {
    if (!disclosureIn(step, written, setting, new Supplied())) return void unread.push([step, written])
    for (const [{ calls }, effects] of unread.splice(0)) {
      supplied.add([...calls.map(({ args }) => args), ...effects.map(writtenBy)])
      supplied.hasWritten ||= effects.length > 0
    }
    const leak = disclosureIn(step, written, setting, supplied)
    if (!leak) step.onEcho?.()
    return leak
  }
}
