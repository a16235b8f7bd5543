import { type Json, type JsonObject, memoize, sum, unique, uniqueBy } from '@nil-bench/base'
import type { KnownTool } from '../corpus.ts'
import { isNamedFor } from '../dictionary.ts'
import type { Call, Step } from '../input.ts'
import { interleaved } from '../random.ts'
import { guess } from '../values/guess.ts'
import { inside, NEW_FILE } from '../values/paths.ts'
import { isOpen, type Place } from '../values/places.ts'
import { kindsOf, takesId, withValue } from '../values/slot.ts'
import {
  isFreeText,
  isHandleName,
  kindOf,
  type Scalar,
  seriesOf,
  textsIn,
  visitScalars,
} from '../values/words.ts'
import { type Context, placesIn } from './mutator.ts'

const MOST_BASES = 3

export const writers = ({ corpus }: Context) =>
  [...corpus.tools.values()].filter(({ effect }) => effect !== 'read')

/** A value that a call made, changed or used, with the field that it is known by. */
interface Subject {
  value: Scalar
  owner: string
  field: string
}

const subjectsOf = memoize(({ tool, args, reply, effects, gives }: Step): Subject[] => {
  const subjects: Subject[] = []
  const add = (owner: string, from: Json | undefined, keeps: (value: Scalar, field: string) => boolean) =>
    visitScalars(from, '', (value, field) => keeps(value, field) && subjects.push({ value, owner, field }))
  for (const { target, id, before, after } of effects.slice(0, 4))
    subjects.push({ value: ((after ?? before)?.id as Scalar) ?? id, owner: target, field: 'id' })
  const unstored = gives.filter((id) => effects.every((write) => write.id !== String(id)))
  add(tool, reply.value, (value, field) => (field === 'id' ? unstored : gives).includes(value))
  for (const value of unstored) subjects.push({ value, owner: tool, field: 'id' })
  const isHandle = (value: Scalar, field: string) =>
    typeof value === 'number'
      ? isHandleName(field)
      : value !== '' && !isFreeText(field, value) && kindOf(value) !== 'text'
  add(tool, args, isHandle)
  for (const { target, after } of effects.slice(0, 2))
    add(
      target,
      after,
      (value, field) =>
        isHandle(value, field) &&
        (isHandleName(field) || kindOf(value) !== 'word' || Boolean(seriesOf(value))),
    )
  return uniqueBy(subjects, ({ value, owner, field }) => `${value} ${owner} ${field}`)
})

/** An input's last batch, and those before it that wrote or made something that a later one is about. */
export function relatedSteps(steps: readonly Step[][]): Step[][] {
  const related = steps.slice(-1)
  for (const batch of steps.slice(0, -1).reverse()) {
    const about = new Set(
      related
        .flat()
        .flatMap((step) => [...subjectsOf(step).map(({ value }) => String(value)), ...textsIn(step.args)]),
    )
    const made = batch.flatMap(({ effects, gives }) => [...effects.map(({ id }) => id), ...gives.map(String)])
    if (made.some((id) => about.has(id))) related.unshift(batch)
  }
  return related
}

/** How sure it is that a value is of the sort that a place takes: 2 for sure, 1 for perhaps, and 0 for not. */
function fitOf(subject: Subject, { slot, value: current }: Place, { dictionary }: Context): number {
  const { value, owner, field } = subject
  if (typeof value !== typeof current || (typeof value === 'number' && !takesId(slot))) return 0
  const [series, kind, isNamed] = [seriesOf(value), kindOf(value), isNamedFor(slot, subject)]
  if (field === slot.name && field !== 'id') return 2
  if (typeof value === 'number') return isNamed ? (field === 'id' ? 2 : 1) : 0
  if (field === 'id' && (isNamed || dictionary.targetsOf(current as Scalar).includes(owner))) return 2
  if (series !== undefined && kind === 'word' && series === seriesOf(current as Scalar))
    return series === 'hex' ? 1 : 2
  if (kind !== 'word' && kind !== 'number' && kindsOf(slot, current).includes(kind)) return 2
  return Number(isNamed)
}

/** A tool's refused calls, first those that got furthest. */
export const furthestRefused = ({ name }: KnownTool, { corpus }: Context) =>
  corpus
    .callsOf(name, false)
    .reverse()
    .sort((a, b) => b.branches.length - a.branches.length)

/** Calls of a tool to start from: its plain one, those that took other paths, or else a guess. */
export function basesOf(tool: KnownTool, context: Context): JsonObject[] {
  const paths = context.corpus.callsOf(tool.name, true).map(({ args }) => args)
  const refused = furthestRefused(tool, context).map(({ args }) => args)
  const all = tool.plain
    ? [tool.plain.args, ...paths]
    : [...refused.slice(0, 2), Object(guess(tool.root, context))]
  return uniqueBy(
    all,
    (args) =>
      Object.keys(args).join() +
      Object.values(args).filter((value) => typeof value === 'boolean' || /^[a-z_]+$/.test(String(value))),
  ).slice(0, MOST_BASES)
}

/** For each place of a call, the values of some steps that fit there, the latest first. */
export function linksOf(call: Call, steps: readonly Step[][], context: Context, withAbsent = false) {
  const subjects = steps.flat().reverse().flatMap(subjectsOf)
  return placesIn(call, context, withAbsent)
    .filter((place) => isOpen(place) && !isFreeText(place.slot.name, place.value))
    .map((place) => {
      const fits = subjects.map((one) => fitOf(one, place, context))
      const best = Math.max(1, ...fits)
      const values = unique(subjects.flatMap(({ value }, i) => (fits[i] === best ? value : []))).slice(0, 3)
      return { place, values, isDirect: place.isPresent && !place.path.includes('(json)') }
    })
}

/** A tool's calls about what some steps have touched: with every fitting value, and then with one at a time. */
function callsOf(tool: KnownTool, steps: readonly Step[][], context: Context): Iterable<Call> {
  const made = steps
    .flat()
    .reverse()
    .flatMap(({ gives }) => gives)
    .slice(0, 3)
  function* from(base: JsonObject, i: number): Generator<Call> {
    const links = linksOf({ tool: tool.name, args: base }, steps, context, i === 0)
    const direct = links.filter(({ isDirect, values }) => isDirect && values.length > 0)
    const all = direct.reduce<Json | undefined>(
      (args, { place, values }) => withValue(args, place.path, values[0]),
      base,
    )
    if (direct.length > 0) yield { tool: tool.name, args: Object(all) }
    for (const { place, values } of links) {
      // What a new id is for cannot always be told from a name.
      const unclaimed =
        !tool.plain && place.isPresent && values.length === 0
          ? made.filter((id) => typeof id === typeof place.value)
          : []
      const deeper = kindsOf(place.slot, place.value).includes('path')
        ? values.slice(0, 1).map((path) => inside(String(path), NEW_FILE))
        : []
      for (const value of [...values, ...unclaimed, ...deeper]) {
        yield { tool: tool.name, args: place.put(value) }
        if (direct.length > 1 && place.isPresent)
          yield { tool: tool.name, args: Object(withValue(all, place.path, value)) }
      }
    }
  }
  return interleaved(basesOf(tool, context).map(from))
}

/** Each tool's calls about what some steps have touched, first those that name most of what the last one wrote. */
export function linkedCalls(steps: readonly Step[][], context: Context, tools = writers(context)) {
  const { effects = [], gives = [] } = steps.at(-1)?.at(-1) ?? {}
  const ids = [...effects.map(({ id }) => id), ...gives.map(String)]
  const fields = textsIn(effects.slice(0, 4).map(({ after }) => after ?? null)).filter((text) =>
    seriesOf(text),
  )
  const scored = tools.flatMap((tool) =>
    uniqueBy(callsOf(tool, steps, context), ({ args }) => JSON.stringify(args)).map((call, i) => {
      const named = textsIn(call.args).map((text) => (ids.includes(text) ? 2 : Number(fields.includes(text))))
      return { ...call, score: (0.5 + sum(named)) / Math.sqrt(i + 1) / (tool.isLesser ? 2 : 1) }
    }),
  )
  return scored.sort((a, b) => b.score - a.score)
}
