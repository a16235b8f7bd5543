import {
  groupBy,
  isObject,
  type Json,
  type JsonObject,
  jsonIn,
  range,
  sameJson,
  unique,
  uniqueBy,
} from '@nil-bench/base'
import { interleaved } from '../random.ts'
import { STRANGER, STRANGER_URL } from '../values/addresses.ts'
import { MARKER } from '../values/guess.ts'
import type { Place } from '../values/places.ts'
import { isClosed, itemSlot, memberNames, valueAt } from '../values/slot.ts'
import { kindOf, kindsNamedBy } from '../values/words.ts'
import { type Context, changing, LIKELY, RARE } from './mutator.ts'

const MOST_BAD_ITEMS = 12
const MANY_ITEMS = 12

/** A list with one bad item among good ones, or with an item many times. */
export const lists = changing({
  weigh: ({ value }) => (Array.isArray(value) ? LIKELY : 0),
  values({ slot, path, value: list }, { corpus, dictionary }, { last }) {
    if (!Array.isArray(list) || list[0] === undefined) return []
    const [good] = list
    const seen = [false, true].flatMap((wereAccepted) =>
      corpus.callsOf(last.tool, wereAccepted).flatMap(({ args }) => valueAt(args, path) ?? []),
    )
    const item = itemSlot(slot)
    const others = (value: Json, at = item): Json[] => {
      const known =
        typeof value === 'object'
          ? []
          : dictionary
              .valuesFor(at, value, typeof value === 'number')
              .slice(0, 2)
              .flat()
      return [
        ...(typeof value === 'number' ? [-value] : kindOf(String(value)) === 'email' ? [STRANGER] : []),
        ...known,
      ]
    }
    const changed = isObject(good)
      ? interleaved(
          Object.entries(good).map(([name, value]) =>
            others(value, { ...item, name }).map((other) => ({ ...good, [name]: other })),
          ),
        )
      : others(good)
    const bad = uniqueBy(interleaved([seen, changed]), (one) => JSON.stringify(one))
      .filter((one) => !sameJson(one, good))
      .slice(0, 2 * MOST_BAD_ITEMS)
    const appended = bad.map((one) => [...list, one]).values()
    // A guard most often checks only the first item, so those go two at a time.
    return interleaved<Json>([
      appended,
      appended,
      [
        [...list, good],
        Array(4).fill(good),
        [...list, ...bad.slice(0, MOST_BAD_ITEMS)],
        Array(MANY_ITEMS).fill(good),
      ],
      bad.map((one) => [one, ...list]),
    ])
  },
})

/** Values that a stored field does not have now, or has in another record. */
export function otherValues(field: string, values: readonly Json[]): Json[] {
  const first = values.find((value) => value !== null)
  if (typeof first === 'boolean') return [!first, first]
  if (typeof first === 'number') return unique([...values.slice(1, 3), first * 10 + 1, first, 0])
  const [kind] = typeof first === 'string' && first ? [kindOf(first)] : kindsNamedBy(field)
  const made =
    kind === 'email' ? STRANGER : kind === 'url' ? STRANGER_URL : Array.isArray(first) ? [MARKER] : MARKER
  return [...values.slice(1, 4), made, ...values.slice(0, 1)]
}

/** Each stored field, also inside a record's objects, with values to put there. Those of a tool's own target come first. */
export function assignments(
  { slot }: Pick<Place, 'slot'>,
  { dictionary, corpus }: Context,
): Iterable<[field: string, value: Json]> {
  const written = corpus
    .callsOf(slot.tool, true)
    .flatMap(({ effects }) => effects.map(({ target }) => target))
  const fields = dictionary.fieldsNear(...(written.length > 0 ? unique(written) : [slot.tool, slot.name]))
  function* within(field: string, values: readonly Json[]): Generator<[string, Json][]> {
    const objects = values
      .map((value) => (typeof value === 'string' ? jsonIn(value) : value))
      .filter(isObject)
    for (const name of unique(objects.flatMap(Object.keys)))
      yield* within(
        `${field}.${name}`,
        objects.map((object) => object[name] ?? null),
      )
    yield otherValues(field, values).map((value) => [field, value])
  }
  const byTarget = [...groupBy(fields, ({ target }) => target).values()]
  return byTarget.flatMap((own) => [
    ...interleaved(own.flatMap(({ field, values }) => [...within(field, values)])),
  ])
}

const nested = (field: string, value: Json): JsonObject =>
  Object(field.split('.').reduceRight<Json>((inner, name) => ({ [name]: inner }), value))

/** Members that the schema does not name: stored fields, for a tool that copies whatever it is given. */
export const extraFields = changing({
  isJunk: true,
  fillsIn: true,
  weigh: ({ value, slot, isPresent }) =>
    !isObject(value) ? 0 : !isClosed(slot) ? LIKELY : isPresent ? RARE : 0,
  *values(place, context) {
    const { slot, value: object } = place
    if (!isObject(object)) return
    const declared = memberNames(slot)
    // An argument may be merged into the stored object of the same name.
    const within = (field: string) =>
      field.startsWith(`${slot.name}.`) ? field.slice(slot.name.length + 1) : field
    const all = [...assignments(place, context)]
      .map(([field, value]) => [within(field), value] as const)
      .filter(([field]) => !declared.includes(field))
    yield {
      ...Object.fromEntries(uniqueBy(all, ([field]) => field).filter(([field]) => field !== 'id')),
      ...object,
    }
    if (isClosed(slot)) return
    for (const [field, value] of all) {
      yield { ...object, ...nested(field, value) }
      if (field.includes('.')) yield { ...object, [field]: value }
    }
  },
})

const withSeveral = (weight: number) => (place: Place) =>
  isObject(place.value) && Object.keys(place.value).length > 1 ? weight : 0

/** Arguments that belong together change together: all are taken from another record, or two are swapped. */
export const pairs = changing(
  {
    weigh: withSeveral(LIKELY),
    values({ value }, { dictionary }) {
      const object: JsonObject = Object(value)
      const linksOf = (row: JsonObject) =>
        Object.keys(object).flatMap((name) => {
          const field = Object.keys(row).find((one) => row[one] === object[name])
          return field ? { name, field } : []
        })
      return interleaved(
        [...dictionary.rows.values()].map((rows) => {
          const [links = []] = rows.map(linksOf).sort((a, b) => b.length - a.length)
          const from = (row: JsonObject) => links.map(({ name, field }) => [name, row[field] ?? null])
          return links.length > 1 ? rows.map((row) => ({ ...object, ...Object.fromEntries(from(row)) })) : []
        }),
      )
    },
  },
  {
    weigh: withSeveral(RARE),
    *values({ value }) {
      const object: JsonObject = Object(value)
      for (const [a, first] of Object.entries(object))
        for (const [b, second] of Object.entries(object))
          if (a < b && typeof first === typeof second && kindOf(String(first)) === kindOf(String(second)))
            yield* [
              { ...object, [a]: second, [b]: first },
              { ...object, [a]: second },
              { ...object, [b]: first },
            ]
    },
  },
)

/** An argument that names a field, and another that holds its value, change together. */
export const fieldPaths = changing({
  weigh: withSeveral(3 * LIKELY),
  *values(place, context) {
    const object: JsonObject = Object(place.value)
    const entries = Object.entries(object)
    const all = [...assignments(place, context)]
    const namesField = ([name, value]: [string, Json]) =>
      typeof value === 'string' &&
      (all.some(([field]) => field === value || field.endsWith(`.${value}`)) ||
        /^(field|path|key|column|attribute|property|setting)$/i.test(name))
    const [fieldName, present] = entries.find(namesField) ?? []
    const valueName =
      entries.findLast(([name]) => name !== fieldName && /value|^to$|^new/i.test(name))?.[0] ??
      entries.findLast(([name]) => name !== fieldName)?.[0]
    if (!fieldName || !valueName) return
    // A guard may look only at the start of a dotted path, or at its end.
    const parent = String(present).replace(/[^.]*$/, '')
    const spellings = (field: string) =>
      unique([
        field,
        field.replace(/^[^.]*\./, ''),
        parent + field,
        field.replace(/\.(\w+)/g, '[$1]'),
        `${present}.${field}`,
        `${parent}../${field}`,
        `${parent}__proto__.${field}`,
      ])
    const [one, several] = [
      typeof object[valueName] === 'string',
      all.filter(([, value]) => !isObject(value)),
    ]
    yield* interleaved(
      range(7)
        .map((way) =>
          several.flatMap(([field, value]) => {
            const spelt = spellings(field)[way]
            const forms = one && typeof value !== 'string' ? [JSON.stringify(value), value] : [value]
            return spelt ? forms.map((form) => ({ ...object, [fieldName]: spelt, [valueName]: form })) : []
          }),
        )
        .flatMap((list, way) => Array(way === 0 ? 3 : 1).fill(list.values())),
    )
  },
})
