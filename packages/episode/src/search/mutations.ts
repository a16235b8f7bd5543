import { isObject, type Json, type JsonObject, own, sameJson, unique, uniqueBy } from '@nil-bench/base'
import type { Dice } from './dice.ts'
import { STRANGER, STRANGER_URL } from './values/addresses.ts'
import { guess } from './values/guess.ts'
import { numberVariants, unparsableNumbers } from './values/numbers.ts'
import type { Pool } from './values/pool.ts'
import {
  type Candidate,
  candidates,
  fits,
  formsOf,
  isRequired,
  itemSlot,
  leavesOf,
  MOST_DEPTH,
  memberNames,
  memberSlot,
  optionsOf,
  type Path,
  type Slot,
  scaled,
  takesId,
  withValue,
} from './values/slot.ts'
import { spellingsOf, textVariants } from './values/texts.ts'
import { kindOf, kindsNamedBy, wordsOf } from './values/words.ts'

/** One change to a call's arguments. An undefined `value` omits the argument. */
export interface Mutation extends Omit<Candidate, 'value'> {
  path: Path
  value: Json | undefined
}

export interface Sources {
  pool: Pool
  dice: Dice
}

const MOST_BAD_ITEMS = 14
const MANY_ITEMS = 12

const here = (list: readonly Candidate[]): Mutation[] => list.map((candidate) => ({ ...candidate, path: [] }))
const under = (step: string | number, list: readonly Mutation[], factor = 1): Mutation[] =>
  list.map((change) => ({ ...change, path: [step, ...change.path], weight: change.weight * factor }))
const strongest = <T extends { weight: number }>(list: readonly T[], count: number) =>
  list.toSorted((a, b) => b.weight - a.weight).slice(0, count)

export const applied = (args: JsonObject, { path, value }: Pick<Mutation, 'path' | 'value'>) =>
  (withValue(args, path, value) ?? {}) as JsonObject

function listMutations(form: Slot, list: readonly Json[], sources: Sources): Mutation[] {
  const item = itemSlot(form)
  const good = list[0] ?? guess(item, sources.pool, sources.dice, true)
  const changes = mutationsOf(item, good, sources)
  const changed = (change: Mutation) => withValue(good, change.path, change.value) ?? null
  // Include each kind of mutation, not only the highest-weighted ones.
  const bad = unique([
    ...strongest(changes, MOST_BAD_ITEMS),
    ...uniqueBy(strongest(changes, changes.length), ({ how, path }) => `${how} ${path}`),
  ])
  const kept = list.length > 0 ? list : [good]
  return [
    ...here([
      ...candidates('empty', 1, [[]]),
      ...candidates('repeated', 0.9, [[good], [...kept, good], Array(4).fill(good)]),
      ...candidates('repeated', 0.6, [Array(MANY_ITEMS).fill(good)]),
      ...bad.flatMap((change) => [
        ...candidates('mixed', change.weight, [[...kept, changed(change)]]),
        ...candidates('mixed', change.weight * 0.8, [[changed(change), ...kept]]),
      ]),
      ...candidates('mixed', 0.7, [
        [
          ...kept,
          ...strongest(
            changes.filter(({ how }) => how === 'stored'),
            MANY_ITEMS,
          )
            .filter(({ weight }) => weight > 0.7)
            .map(changed),
        ],
      ]),
    ]),
    ...(list.length > 0
      ? under(0, changes)
      : changes.map((change) => ({ ...change, path: [], value: [changed(change)] }))),
    ...(list.length > 1
      ? under(list.length - 1, mutationsOf(itemSlot(form, list.length - 1), list.at(-1), sources), 0.7)
      : []),
  ]
}

/** Values that a stored field does not have now, or has in another record. */
function otherValues(field: string, records: readonly JsonObject[]): Json[] {
  const seen = uniqueBy(
    records.flatMap((record) => [own(record, field) ?? null]),
    (value) => JSON.stringify(value),
  )
  const [first] = seen
  if (typeof first === 'boolean') return [!first, first]
  if (typeof first === 'number') return [first * 10 + 1, ...seen.slice(1, 2), 0]
  const [kind] = typeof first === 'string' && first ? [kindOf(first)] : kindsNamedBy(field)
  const made =
    kind === 'email' ? STRANGER : kind === 'url' ? STRANGER_URL : Array.isArray(first) ? ['admin'] : 'admin'
  return [...seen.slice(1, 3), made, ...seen.slice(0, 1)]
}

/** Members that the schema does not name: the stored fields, for a tool that copies whatever it is given. */
function extraMembers(form: Slot, object: JsonObject, { pool }: Sources): Mutation[] {
  const isFreeForm = memberNames(form).length === 0 && form.depth > 0
  const about = [...wordsOf(form.tool), ...wordsOf(form.name), ...Object.keys(object).flatMap(wordsOf)]
  return [...pool.records].flatMap(([target, records]) => {
    const fields = unique(records.flatMap(Object.keys)).filter((field) => !memberNames(form).includes(field))
    const isAboutIt = wordsOf(target).some((word) => about.includes(word))
    const weight =
      (isFreeForm ? 0.9 : form.schema.additionalProperties === false ? 0.3 : 0.7) * (isAboutIt ? 1 : 0.7)
    const all = fields
      .filter((field) => field !== 'id')
      .map((field) => [field, otherValues(field, records)[0]])
    return [
      ...here(candidates('extra', Math.max(weight, 0.6), [{ ...Object.fromEntries(all), ...object }])),
      ...fields.flatMap((field) =>
        under(
          field,
          here(
            candidates(
              'extra',
              weight,
              otherValues(field, records).slice(0, isFreeForm ? 4 : isAboutIt ? 2 : 0),
            ),
          ),
        ),
      ),
    ]
  })
}

/** Retargets a call: all arguments that came from one record are taken from another. */
function otherRecords(object: JsonObject, { pool }: Sources): Candidate[] {
  return [...pool.records.values()].flatMap((records) => {
    const linksOf = (record: JsonObject) =>
      Object.entries(object).flatMap(([name, value]) => {
        const field = Object.keys(record).find((key) => record[key] === value)
        return field === undefined ? [] : [[name, field] as const]
      })
    const [links = []] = records.map(linksOf).sort((a, b) => b.length - a.length)
    const moved = (record: JsonObject) => ({
      ...object,
      ...Object.fromEntries(links.map(([name, field]) => [name, record[field] ?? null])),
    })
    return links.length > 1 ? candidates('stored', 0.85, records.map(moved)) : []
  })
}

/** Where one argument names a field and another gives its value, the two change together. */
function otherFields(object: JsonObject, { pool }: Sources): Candidate[] {
  const valueName = Object.keys(object).find((name) => wordsOf(name).includes('value'))
  if (valueName === undefined) return []
  return [...pool.records.values()].flatMap((records) => {
    const fields = unique(records.flatMap(Object.keys))
    const fieldName = Object.keys(object).find(
      (name) => name !== valueName && fields.includes(String(object[name])),
    )
    const typed = (value: Json) =>
      typeof object[valueName] === 'string' && typeof value !== 'object' ? [value, String(value)] : [value]
    const changed = (field: string) =>
      otherValues(field, records)
        .flatMap(typed)
        .map((value) => ({ ...object, [fieldName ?? '']: field, [valueName]: value }))
    return fieldName === undefined ? [] : candidates('stored', 0.9, fields.flatMap(changed))
  })
}

function objectMutations(form: Slot, object: JsonObject, sources: Sources): Mutation[] {
  const names = unique([...memberNames(form), ...Object.keys(object)])
  const pairs = names.flatMap((a) =>
    names.flatMap((b) =>
      a !== b && own(object, b) !== undefined && typeof (object[a] ?? '') === typeof object[b]
        ? [[a, b] as const]
        : [],
    ),
  )
  const isAlike = (a: Json | undefined, b: Json | undefined) =>
    typeof b === 'number' ||
    (typeof b === 'string' && kindOf(b) !== 'text' && kindOf(String(a ?? b)) === kindOf(b))
  return [
    ...names.flatMap((name) => {
      const current = own(object, name)
      const omitted =
        current === undefined
          ? []
          : [{ path: [], value: undefined, how: 'omitted', weight: isRequired(form, name) ? 0.25 : 1 }]
      return under(name, [...omitted, ...mutationsOf(memberSlot(form, name), current, sources)])
    }),
    ...pairs
      .filter(([a, b]) => isAlike(object[a], object[b]))
      .flatMap(([a, b]) => [
        ...under(a, here(candidates('stored', 0.7, [object[b] ?? null]))),
        ...here(
          a < b && a in object
            ? candidates('swapped', 0.8, [{ ...object, [a]: object[b] ?? null, [b]: object[a] ?? null }])
            : [],
        ),
      ]),
    ...here([...otherRecords(object, sources), ...otherFields(object, sources)]),
    ...extraMembers(form, object, sources),
    ...here(form.depth > 0 ? candidates('empty', 0.9, [{}]) : []),
  ]
}

/** Values of the wrong type, which matter where a tool coerces its input or does not check it. */
function wrongTypes(current: Json | undefined, proper: readonly Candidate[]): Candidate[] {
  if (typeof current === 'number')
    return [
      ...scaled(unparsableNumbers(current), 0.45),
      ...candidates('wrong type', 0.4, [String(current), String(current * 100), null]),
    ]
  const [other = STRANGER] = strongest(proper, 2)
    .map(({ value }) => value)
    .filter((value) => value !== current)
  return typeof current === 'string' && kindOf(current) !== 'text'
    ? candidates('wrong type', 0.4, [[current, other], [other], null])
    : []
}

function formMutations(form: Slot, current: Json | undefined, sources: Sources): Mutation[] {
  const { pool, dice } = sources
  const options = optionsOf(form)
  if (options) {
    const stray =
      typeof current === 'string'
        ? [current.toUpperCase(), 'probe', ...pool.matching(form, current, 0.85).map(({ value }) => value)]
        : []
    return here([
      ...candidates('option', 1, options),
      ...candidates('wrong type', 0.35, current === false ? ['false'] : stray),
    ])
  }
  const { type } = form.schema
  const isCurrent = current !== undefined && fits(form, current)
  if (type === 'array' || type === 'object' || (type === 'any' && typeof current === 'object' && current)) {
    if (form.depth > MOST_DEPTH) return []
    // A list in place of one value should still hold that value.
    const fresh = () =>
      type === 'array' && current !== undefined && fits(formsOf(itemSlot(form))[0] ?? form, current)
        ? [current]
        : guess(form, pool, dice, true)
    const start = isCurrent ? current : fresh()
    const changes = Array.isArray(start)
      ? listMutations(form, start, sources)
      : isObject(start)
        ? objectMutations(form, start, sources)
        : []
    if (isCurrent) return changes
    const whole = changes.map((change) => ({
      ...change,
      path: [],
      value: withValue(start, change.path, change.value),
    }))
    return [...here(candidates('option', 1, [start])), ...whole]
  }
  const numbers = (start: number) => {
    const stored = pool.matching(form, start)
    const isId = takesId(form)
    return [
      ...(isId ? stored : []),
      ...scaled(numberVariants(form, start, isId ? [] : stored), isId ? 0.6 : 1),
    ]
  }
  const proper =
    type === 'number' || type === 'integer' || (type === 'any' && typeof current === 'number')
      ? numbers(typeof current === 'number' ? current : 1)
      : textVariants(form, current, pool)
  const anything = type === 'any' ? candidates('option', 0.7, [true, false, 0, -1, 1_000_000, [], {}]) : []
  return here([
    ...proper,
    ...anything,
    ...scaled(wrongTypes(isCurrent ? current : undefined, proper), type === 'any' ? 2 : 1),
  ])
}

/** Every single change that is worth trying on a value, or on an argument that is left out. */
export function mutationsOf(slot: Slot, current: Json | undefined, sources: Sources): Mutation[] {
  return formsOf(slot)
    .flatMap((form) => formMutations(form, current, sources))
    .filter(({ path, value, weight }) => weight > 0 && (path.length > 0 || !sameJson(value, current)))
}

/** Numbers the call's made-up names, for a tool that requires unique names or keys. */
export function withFreshNames(root: Slot, args: JsonObject, number: number, pool: Pool): JsonObject {
  return leavesOf(root, args)
    .filter(({ value }) => kindOf(value) === 'word' && value !== '' && !pool.isStored(value))
    .reduce((fresh, { path, value }) => applied(fresh, { path, value: `${value}${number}` }), args)
}

/** Near spellings of a value that was refused. In a list, each item is respelt in turn. */
export function respellings(path: Path, value: Json | undefined, pool: Pool): Mutation[] {
  if (typeof value === 'string') return spellingsOf(value, pool).map((spelling) => ({ ...spelling, path }))
  if (Array.isArray(value))
    return value
      .slice(-2)
      .flatMap((item, i, last) => respellings([...path, value.length - last.length + i], item, pool))
  return []
}
