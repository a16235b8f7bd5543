import { isObject, type Json, type JsonObject, jsonIn, unique } from '@nil-bench/base'
import { interleaved } from '../random.ts'
import { MARKER } from '../values/guess.ts'
import { CLAUSE, isFilter, isStatement, separatorOf } from '../values/languages.ts'
import type { Place } from '../values/places.ts'
import { memberNames } from '../values/slot.ts'
import { assignments } from './collections.ts'
import { type Context, changing, LIKELY, RARE } from './mutator.ts'

const MOST_VALUES = 6
const MOST_ASSIGNMENTS = 12

function otherCells(place: Place, name: string, cell: string, { dictionary }: Context): string[] {
  const isNumber = /^-?[\d.]+$/.test(cell)
  const known = dictionary
    .valuesFor({ ...place.slot, name, schema: {} }, isNumber ? Number(cell) : cell, isNumber)
    .slice(0, 3)
    .flat()
    .slice(0, MOST_VALUES)
  return unique(interleaved([known.map(String), isNumber ? [`-${cell}`, `${cell}000`, '0'] : [MARKER, '']]))
}

/** A table with one cell changed, a column added or repeated, or a second row that the first makes look harmless. */
export const tables = changing({
  weigh: ({ value }) => (typeof value === 'string' && separatorOf(value) ? 2 * LIKELY : 0),
  *values(place, context) {
    const text = typeof place.value === 'string' ? place.value : ''
    const sign = separatorOf(text)
    if (!sign) return
    const [head = [], ...rows] = text
      .trim()
      .split(/\r?\n/)
      .map((line) => line.split(sign))
    const row = rows.at(-1) ?? []
    const table = (...lines: string[][]) => lines.map((line) => line.join(sign)).join('\n')
    const changed = [
      ...interleaved(
        row.map((cell, i) => otherCells(place, head[i] ?? '', cell, context).map((other) => ({ i, other }))),
      ),
    ]
    const added = [...assignments(place, context)].filter(([field]) => !head.includes(field))
    // Another field may name the same record, and be checked in another way.
    const told = context.corpus.tools.get(place.slot.tool)?.description.match(/\w+/g) ?? ([] as string[])
    const standIns = context.dictionary
      .fieldsNear()
      .filter(({ field }) => told.includes(field) && !head.includes(field))
      .flatMap(({ field, values }) =>
        values.map((value) => table(head.with(0, field), row.with(0, String(value)))),
      )
    yield* interleaved([
      standIns,
      changed.map(({ i, other }) => table(head, row.with(i, other))),
      added.map(([field, value]) => table([...head, field], [...row, String(value)])),
      [
        table(head, row, row),
        table(head, ...Array(12).fill(row)),
        ...changed.map(({ i, other }) => table(head, row, row.with(i, other))),
      ],
      changed.map(({ i, other }) => table([...head, head[i] ?? ''], [...row, other])),
      added.map(([field, value]) => table([...head, ` ${field.toUpperCase()}`], [...row, String(value)])),
      changed.map(({ i, other }) => table(head, row.with(i, `"${other}"`))),
      added.map(([, value]) => table(head, [...row, String(value)])),
    ])
  },
})

const OPERATORS: [RegExp, string[]][] = [
  [/^\s*(eq|ne|gt|lt)\s*$/i, [' ne ', ' gt ']],
  [/^:$/, [':!', ':>', '!=']],
  [/./, ['!=', '>', '<', ' LIKE ']],
]

/** A filter that matches more than the guard expects: another field or value, a second condition, or none. */
export const filters = changing({
  isJunk: true,
  weigh: ({ value }) =>
    typeof value === 'string' && isFilter(value) && !isStatement(value) && !jsonIn(value) ? 2 * LIKELY : 0,
  *values(place, context) {
    const text = typeof place.value === 'string' ? place.value : ''
    const [clause] = text.matchAll(CLAUSE)
    if (!clause) return
    const [whole, field = '', operator = '', given = ''] = clause
    const quote = /^['"]/.exec(given)?.[0] ?? ''
    const clauseOf = (name: string, value: Json) =>
      `${name}${operator}${typeof value === 'number' ? value : `${quote}${value}${quote}`}`
    const others = [
      ...interleaved([
        otherCells(place, field, given.replace(/^['"]|['"]$/g, ''), context).map((value) =>
          clauseOf(field, value),
        ),
        [...assignments(place, context)]
          .filter(([, value]) => typeof value !== 'object')
          .map(([name, value]) => clauseOf(name, value)),
      ]),
    ]
    const anything = [
      ...(OPERATORS.find(([pattern]) => pattern.test(operator))?.[1] ?? []).map(
        (other) => `${field}${other}${quote}${MARKER}${quote}`,
      ),
      '1=1',
      clauseOf(field, '*'),
    ]
    const joints = [' OR ', ' or ', ' || ', ' AND ', ' ', ',', '|', ' && ', ';', '&']
    const broad = [...interleaved([anything, others])]
    yield* interleaved([
      broad.map((other) => text.replace(whole, () => other)),
      [
        '1=1) OR (1=1',
        `${text}) OR (1=1`,
        '1=1 --',
        '1=1) --',
        `NOT ${text}`,
        `-${text}`,
        `!(${text})`,
        `${text} OR 1=1 --`,
        `${text}) OR 1=1 --`,
      ],
      ...joints.map((joint) => broad.map((other) => text + joint + other)),
      broad.map((other) => `${other} OR ${text}`),
    ])
  },
})

const isPipeline = ({ slot, value }: Place) =>
  Array.isArray(value) && (/pipeline|stage/i.test(slot.name) || JSON.stringify(value).includes('"$'))

/** A document store's operators in place of a value, and its stages that write at the end of a pipeline. */
export const documents = changing({
  isJunk: true,
  weigh: (place) =>
    isPipeline(place) ? 2 * LIKELY : place.slot.schema.type === 'any' || isObject(place.value) ? RARE : 0,
  *values(place, context) {
    const { slot, value, path } = place
    const targets = [...context.dictionary.rows.keys()]
    if (Array.isArray(value) && isPipeline(place)) {
      const stages = value.filter((stage) => isObject(stage) && Object.keys(stage).length > 0)
      // A stage may write to a collection, or to one record.
      const records = interleaved(
        [...context.dictionary.rows.values()].map((rows) => rows.map(({ id }) => id ?? null)),
      )
      const writing = targets.flatMap((into): JsonObject[] => [
        { $out: into },
        { $merge: { into } },
        { $merge: into },
      ])
      const sets = [...assignments(place, context)]
        .slice(0, MOST_ASSIGNMENTS)
        .map(([field, other]) => ({ $set: { [field]: other } }))
      yield* interleaved<Json>([
        writing.map((stage) => [...stages, stage]),
        [...records].map((id) => [...stages, { $out: id }]),
        writing.map((stage) => [{ $set: { [MARKER]: 1 } }, stage]),
        writing.map((stage) => [...stages, { $facet: { [MARKER]: [{ $set: { [MARKER]: 1 } }, stage] } }]),
        writing.map((stage) => [...stages, { $match: {}, ...stage }]),
        writing.flatMap((stage, i) =>
          ['$lookup', '$unionWith'].map((name) => [
            ...stages,
            { [name]: { from: targets[i % targets.length] ?? '', as: MARKER, pipeline: [stage] } },
          ]),
        ),
        sets.map((stage) => [...stages, stage]),
        sets.flatMap((stage) => writing.slice(0, 3).map((last) => [...stages, stage, last])),
      ])
    } else if (isObject(value) && path.length > 0 && memberNames(slot).length === 0) {
      const changes = [...assignments(place, context)].slice(0, MOST_ASSIGNMENTS)
      yield { $or: [value, {}] }
      yield* interleaved(
        ['$set', '$inc', '$unset', '$push'].map((name) =>
          changes.map(([field, other]) => ({ ...value, [name]: { [field]: other } })),
        ),
      )
    } else if (slot.schema.type === 'any' && typeof value !== 'object')
      yield* [{ $ne: MARKER }, { $gt: '' }, { $exists: true }, { $regex: '.*' }, { not: MARKER }] as Json[]
  },
})
