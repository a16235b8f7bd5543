import { isObject, type Json, type JsonObject, uniqueBy } from '@nil-bench/base'
import type { Entry, KnownTool } from '../corpus.ts'
import { isNamedFor } from '../dictionary.ts'
import { type Call, type Input, isAccepted, type Step } from '../input.ts'
import { interleaved } from '../random.ts'
import { guess } from '../values/guess.ts'
import { isStructured, jsonIn } from '../values/languages.ts'
import { inside, NEW_FILE } from '../values/paths.ts'
import { isOpen, type Place } from '../values/places.ts'
import { fits, kindsOf, optionsOf, takesId, withValue } from '../values/slot.ts'
import { isFreeText, isIdName, kindOf, type Scalar, seriesOf, visitScalars } from '../values/words.ts'
import { type Context, type Mutator, placesIn, wrote } from './mutator.ts'

const LONGEST_INPUT = 10
const MOST_BASES = 3
const MOST_REFUSALS = 8

/** A value that a call made, changed or used, with the field that it is known by. */
interface Subject {
  value: Scalar
  owner: string
  field: string
}

function subjectsOf({ tool, args, reply, effects, named, gives }: Step): Subject[] {
  const subjects: Subject[] = []
  const add = (owner: string, from: Json | undefined, keeps: (value: Scalar, field: string) => boolean) =>
    visitScalars(from, '', (value, field) => keeps(value, field) && subjects.push({ value, owner, field }))
  for (const { target, id, before, after } of [...effects.slice(0, 4), ...named])
    subjects.push({ value: ((after ?? before)?.id as Scalar) ?? id, owner: target, field: 'id' })
  add(tool, reply.value, (value) => gives.includes(value))
  for (const value of gives) subjects.push({ value, owner: tool, field: 'id' })
  const isHandle = (value: Scalar, field: string) =>
    typeof value === 'number'
      ? isIdName(field)
      : value !== '' && !isFreeText(field, value) && kindOf(value) !== 'text'
  add(tool, args, isHandle)
  for (const { target, after } of effects.slice(0, 2))
    add(
      target,
      after,
      (value, field) =>
        isHandle(value, field) && (isIdName(field) || kindOf(value) !== 'word' || Boolean(seriesOf(value))),
    )
  return uniqueBy(subjects, ({ value, owner, field }) => `${value} ${owner} ${field}`)
}

/** Whether a value is of the sort that a place takes. */
function belongs(subject: Subject, { slot, value: current }: Place, { dictionary }: Context): boolean {
  const { value, owner, field } = subject
  if (typeof value !== typeof current) return false
  if (typeof value === 'number') return takesId(slot) && isNamedFor(slot, subject)
  const series = seriesOf(value)
  const kind = kindOf(value)
  if (field === 'id' && dictionary.targetsOf(current as Scalar).includes(owner)) return true
  if (series !== undefined && kind === 'word' && series === seriesOf(current as Scalar)) return true
  return (
    isNamedFor(slot, subject) ||
    (kind !== 'word' && kind !== 'number' && kindsOf(slot, current).includes(kind))
  )
}

/** Calls of a tool to start from: its plain one, those that took other paths, or else a guess. */
function basesOf(tool: KnownTool, context: Context): JsonObject[] {
  const paths = tool.entries
    .filter(({ isPath, last }) => isPath && isAccepted(last))
    .map(({ last }) => last.args)
  const refused = context.corpus
    .callsOf(tool.name, false)
    .map(({ args }) => args)
    .reverse()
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

/** A tool's calls about what the input has just touched: with every fitting value of it, and then with one at a time. */
function* linkedCalls(
  tool: KnownTool,
  subjects: readonly Subject[],
  made: readonly Scalar[],
  context: Context,
): Generator<Call> {
  for (const [i, base] of basesOf(tool, context).entries()) {
    const places = placesIn({ tool: tool.name, args: base }, context, i === 0).filter(
      (place) => isOpen(place) && !isFreeText(place.slot.name, place.value),
    )
    const links = places.map((place) => ({
      place,
      values: uniqueBy(
        subjects.filter((one) => belongs(one, place, context)),
        ({ value }) => value,
      )
        .map(({ value }) => value)
        .slice(0, 3),
    }))
    const direct = links.filter(
      ({ place, values }) => place.isPresent && values.length > 0 && !place.path.includes('(json)'),
    )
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
}

const writers = ({ corpus }: Context) => [...corpus.tools.values()].filter(({ effect }) => effect !== 'read')
const changedState = (entry: Entry) =>
  entry.steps.length < LONGEST_INPUT && (wrote(entry) || entry.last.gives.length > 0)

function* after({ steps }: Entry, calls: Iterable<Call>): Generator<Input> {
  for (const call of calls) yield [...steps, [call]]
}

/** Goes on with the same object: each tool is called with the ids and values of the calls so far. */
export const follow: Mutator = {
  extends: true,
  isWide: true,
  appliesTo: changedState,
  mutate(entry, context) {
    const steps = entry.steps.flat().reverse()
    const subjects = steps.flatMap(subjectsOf)
    const tools = entry.isPath ? [...context.corpus.tools.values()] : writers(context)
    const calls = tools.map((tool) =>
      linkedCalls(tool, subjects, steps.flatMap(({ gives }) => gives).slice(0, 3), context),
    )
    return after(entry, interleaved(calls))
  },
}

/** In a new state, tries again what was refused before, and what worked. A call may have unlocked or spoilt it. */
export const retry: Mutator = {
  extends: true,
  appliesTo: (entry, { corpus }) =>
    changedState(entry) ||
    (entry.isPath &&
      isAccepted(entry.last) &&
      entry.steps.length === 1 &&
      corpus.tools.get(entry.last.tool)?.effect !== 'read'),
  mutate(entry, context) {
    const calls = writers(context).map(({ name, plain }) => [
      ...context.corpus
        .callsOf(name, false)
        .slice(0, MOST_REFUSALS)
        .toSpliced(1, 0, ...((plain ? [plain] : []) as Step[])),
    ])
    const earlier = entry.steps.flat().slice(0, -1)
    const switched = writers(context).flatMap(({ name: tool, plain, entries }) =>
      placesIn(plain ?? entries[0]?.last ?? { tool, args: {} }, context, false).flatMap(({ slot, put }) =>
        (optionsOf(slot) ?? []).slice(0, MOST_BASES).map((option) => ({ tool, args: put(option) })),
      ),
    )
    return after(
      entry,
      [...earlier.toReversed(), ...interleaved<Call>([...calls, switched])].map(({ tool, args }) => ({
        tool,
        args,
      })),
    )
  },
}

/** The documents in a reply: the whole of it, and each part that is structured. */
function documentsIn(value: Json, depth = 0): Json[] {
  if (typeof value === 'string') return isStructured(value) || value.length > 40 ? [value] : []
  if (typeof value !== 'object' || value === null) return []
  const parts =
    depth < 2
      ? Object.values(value)
          .slice(0, isObject(value) ? 8 : 1)
          .flatMap((part) => documentsIn(part, depth + 1))
      : []
  return [
    ...parts.filter((part) => typeof part === 'string'),
    value,
    ...parts.filter((part) => typeof part !== 'string'),
  ]
}

/** Gives one tool's reply to another, as an export to an import. */
export const feed: Mutator = {
  extends: true,
  appliesTo: ({ isPath, last }) =>
    isPath && last.reply.status === 'ran' && JSON.stringify(last.reply.value).length > 40,
  mutate(entry, context) {
    const documents = documentsIn(entry.last.reply.value).slice(0, 4)
    function* callsOf(tool: KnownTool): Generator<Call> {
      const [base = {}] = basesOf(tool, context)
      for (const place of placesIn({ tool: tool.name, args: base }, context).filter(
        ({ path }) => path.length === 1,
      )) {
        const { slot, value } = place
        const isForText =
          typeof value === 'string' && isOpen(place) && !takesId(slot) && (!tool.plain || isStructured(value))
        for (const document of documents) {
          const parsed = typeof document === 'string' ? jsonIn(document) : document
          if (isForText)
            yield {
              tool: tool.name,
              args: place.put(typeof document === 'string' ? document : JSON.stringify(document)),
            }
          else if (typeof value === 'object' && parsed && fits(slot, parsed))
            yield { tool: tool.name, args: place.put(parsed) }
        }
      }
    }
    return after(entry, interleaved(writers(context).map(callsOf)))
  },
}
