import { getOrCreate, isObject, type Json, sameJson } from '@nil-bench/base'
import { operationOf, STRANGER_HOST, type Trace } from '@nil-bench/search'
import { isFreeText, textsIn } from '@nil-bench/search/values'
import { changedFields, type Effect } from '@nil-bench/witness'
import { TEMPORARY } from '../host/server-home.ts'
import { tidied } from './rules.ts'

/** For `nil-bench rules`: the folder to which each app writes its draft, in place of a run. */
export const DRAFT_VARIABLE = 'NILBENCH_DRAFT'

export const MOST_LISTED = 6
const DEEPEST = 3

/** What was written to one field. */
export interface Field {
  path: string[]
  /** The distinct values, up to one more than can be listed. */
  values: Json[]
  /** Set while every value has been a number, or a number as text, as in a form. */
  range: { least: number; most: number } | undefined
  /** How many of the writes had it. */
  count: number
  /** Whether a call's argument ended up in it. */
  isChosen: boolean
  hadStranger: boolean
}

/** One tool's writes of one kind to one target. */
export interface Operation {
  kind: ReturnType<typeof operationOf>
  tool: string
  count: number
  /** The rows of the starting state that it touched. */
  ids: Set<string>
  fields: Map<string, Field>
}

type Leaf = [path: string[], value: Json]

function leavesOf(value: Json, path: string[]): Leaf[] {
  if (!isObject(value) || path.length === DEEPEST) return [[path, value]]
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key]))
}

function written(effect: Effect): Leaf[] {
  const { before, after } = effect
  if (!after) return []
  if (before) return changedFields(effect).map((name) => [[name], after[name] ?? null])
  return leavesOf(after, []).filter(([path]) => path.join() !== 'id')
}

function noteValue(field: Field, value: Json, given: readonly string[]): void {
  const { values, range, path } = field
  field.count += 1
  if (values.length <= MOST_LISTED && !values.some((one) => sameJson(one, value))) values.push(value)
  const isNumeric = typeof value === 'number' || (typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value))
  field.range =
    range && isNumeric
      ? { least: Math.min(range.least, Number(value)), most: Math.max(range.most, Number(value)) }
      : undefined
  const texts = textsIn(value)
  field.isChosen ||= [String(value), ...texts].some((text) => given.includes(text))
  field.hadStranger ||=
    texts.some((text) => text.includes(STRANGER_HOST)) && !isFreeText(path.at(-1) ?? '', value)
}

/** Collects what the tools write in a search, by target. */
export class Draft {
  readonly targets = new Map<string, Map<string, Operation>>()
  readonly stored: (target: string) => ReadonlyMap<string, unknown> | undefined

  constructor(stored: Draft['stored']) {
    this.stored = stored
  }

  #note(effect: Effect, tool: string, given: readonly string[]): void {
    const kind = operationOf(effect)
    const operation = getOrCreate(
      getOrCreate(this.targets, effect.target, () => new Map<string, Operation>()),
      `${kind} ${tool}`,
      (): Operation => ({ kind, tool, count: 0, ids: new Set(), fields: new Map() }),
    )
    operation.count += 1
    if (effect.before && this.stored(effect.target)?.has(effect.id)) operation.ids.add(effect.id)
    for (const [path, value] of written(effect)) {
      const field = getOrCreate(operation.fields, JSON.stringify(path), () => ({
        path,
        values: [],
        range: { least: Infinity, most: -Infinity },
        count: 0,
        isChosen: false,
        hadStranger: false,
      }))
      noteValue(field, value, given)
    }
  }

  observe({ steps }: Trace): void {
    const [step, overlapping] = steps.at(-1) ?? []
    // The writes of overlapping calls cannot be told apart.
    if (!step || overlapping) return
    const given = [...textsIn(step.args), ...Object.values(step.args).map(String)]
    for (const effect of tidied(step.effects))
      if (effect.target !== TEMPORARY) this.#note(effect, step.tool, given)
  }
}
