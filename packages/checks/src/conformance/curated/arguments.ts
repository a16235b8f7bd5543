import { isIdName, isObject, type JsonObject, own } from '@nil-bench/base'
import type { Snapshot } from '@nil-bench/witness'
import type { SentCall } from '../../subject/curated/calls.ts'
import { areAlike, isSameName, type Leaf, leavesOf, mentions } from '../../subject/curated/names.ts'
import { parentsIn } from '../../subject/curated/placeholders.ts'
import type { Workbench } from '../../subject/workbench.ts'
import { type Cell, cellsOf, hasTaken, isPlainField, isSameValue, isWritten } from '../cells.ts'
import { isAt, placeNumber, placesOf, placeText, type Sighting } from './places.ts'
import type { Argument, Verb } from './verb.ts'

// What a verb does with each argument, read from its first commits.

const SECRET = /pass(word|phrase)|secret|token/i

function schemaOf({ subject: { skeleton } }: Workbench, verb: string, { path, name }: Leaf): JsonObject {
  const { args_schema, target = '' } = skeleton.verb_details.find((details) => details.verb === verb) ?? {}
  const options = own(skeleton.targets, target)?.fields.find((field) => field.name === name)?.options
  const below = (schema: JsonObject, key: string) => {
    const found = isObject(schema.properties) ? own(schema.properties, key) : schema.items
    return isObject(found) ? found : {}
  }
  return { ...(options && { enum: options }), ...path.split('.').reduce(below, args_schema ?? {}) }
}

function sighting(call: SentCall, { path }: Leaf): Sighting {
  const args = leavesOf(call.args)
  const arg = args.find((leaf) => leaf.path === path) ?? { path, name: '', value: null }
  const resolved = leavesOf(call.proposal?.resolved).find((leaf) => leaf.path === path)?.value
  return { arg, others: args.filter((leaf) => leaf !== arg), resolved, cells: cellsOf(call.asked) }
}

/** The ids of the records that hold the argument's value, in targets named by the argument or a written link. */
function recordsNamed(stored: Snapshot, { arg, cells }: Sighting): string[] {
  const links = cells.filter((cell) => isWritten(cell) && isIdName(cell.name) && cell.path !== 'id')
  return [...stored].flatMap(([target, records]) => {
    const linked = links.filter(({ name }) => mentions(name, target) || areAlike(name, arg.name))
    const isSpokenOf = mentions(arg.name, target)
    const ids = isSpokenOf ? [...records.keys()] : linked.map(({ value }) => String(value))
    return ids.filter((id) =>
      typeof arg.value === 'string'
        ? leavesOf(records.get(id)).some(({ value }) => isSameValue(arg.value, value))
        : isSpokenOf &&
          Object.entries(records.get(id) ?? {}).some(
            ([name, value]) => value === arg.value && (name === 'id' || /number|no$|code/i.test(name)),
          ),
    )
  })
}

/** Whether the value picks the record that is updated or deleted, or is stored as a link and nowhere else. */
function picksRecord(call: SentCall, { arg, cells }: Sighting): boolean {
  const holding = cells.filter((cell) => isWritten(cell) && hasTaken(cell, arg.value) && cell.path !== 'id')
  if (holding.some(({ name }) => !isIdName(name))) return false
  const isKey = ({ id, before }: SentCall['asked'][number]) =>
    before && (id === String(arg.value) || leavesOf(before).some(({ value }) => value === arg.value))
  return typeof arg.value !== 'boolean' && (holding.length > 0 || call.asked.some(isKey))
}

function placeReference(
  call: SentCall,
  { arg, cells }: Sighting,
  ids: readonly string[],
): Argument['places'] {
  const written = cells.filter((cell) => isWritten(cell) && cell.path !== 'id')
  const isLink = ({ name, value }: Cell) =>
    isIdName(name) && [...ids, String(arg.value)].includes(String(value))
  const choices = [
    written.filter(({ name }) => isSameName(name, arg.name) || isSameName(name, `${arg.name} id`)),
    written.filter(
      ({ name }) =>
        isIdName(name) &&
        call.parents.length === 1 &&
        call.parents.some(({ target }) => mentions(name, target) && mentions(arg.name, target)),
    ),
    written.filter((cell) => isLink(cell) && !call.parents.length),
  ]
  // If several link fields match, the argument's own field is unknown.
  const [found = []] = choices.filter((links) => placesOf(links).length === 1)
  return placesOf(found)
}

/** `seen[0]` is the call with the user's sample arguments, and `stored` is the backend before it. */
export function argumentsOf(bench: Workbench, seen: Verb['seen'], stored: Snapshot): Argument[] {
  const [first, ...later] = seen
  const samples = bench.subject.hints.verbs ?? {}
  const args = leavesOf(own(samples, first.verb)).map((leaf) => {
    const sight = sighting(first, leaf)
    const isOwnText = String(leaf.value).includes('{tag}')
    const ids = isOwnText ? [] : recordsNamed(stored, sight)
    const isReference =
      !isOwnText &&
      (parentsIn(samples, leaf.value).length > 0 ||
        isIdName(leaf.name) ||
        ids.length > 0 ||
        picksRecord(first, sight))
    const places = isReference
      ? placeReference(first, sight, ids)
      : typeof leaf.value === 'number'
        ? placeNumber([sight, ...later.map((call) => sighting(call, leaf))])
        : placeText(sight, bench.tag)
    return { ...leaf, places, isReference, ids, options: [], schema: schemaOf(bench, first.verb, leaf) }
  })
  // List items share their fields, so an item that was not found is expected where its siblings were stored.
  const kindOf = ({ path }: Argument) => path.replace(/(?<=\.)\d+(?=\.|$)/g, '')
  return args.map((arg) => {
    const placed = [arg, ...args].find((other) => kindOf(other) === kindOf(arg) && other.places.length > 0)
    return { ...arg, places: placed?.places ?? [] }
  })
}

/** Whether varying the numbers changed a field that stores no argument, as `days` changes a due date. */
function hasDerivedField({ seen: [first, ...later], args }: Verb, tag: string): boolean {
  const isFree = (cell: Cell) =>
    isWritten(cell) &&
    !/^_?id$|creat|updat/i.test(cell.name) &&
    !isIdName(cell.name) &&
    !String(cell.value).includes(tag) &&
    !args.some(({ places }) => places.some((place) => isAt(place, cell)))
  const last = cellsOf(later.at(-1)?.asked ?? [])
  return cellsOf(first.asked)
    .filter(isFree)
    .some((cell) => last.some((other) => isAt(cell, other) && other.value !== cell.value))
}

/**
 * An argument that is stored nowhere may just be an option. But if the new record has an empty field that no verb
 * fills, assume that the argument belongs there and was lost.
 */
export function withLostArguments(verb: Verb, all: readonly Verb[], tag: string): Verb {
  const filled = all
    .flatMap(({ seen }) => seen.flatMap(({ asked }) => cellsOf(asked)))
    .filter(({ value }) => value)
  const claimed = all.flatMap(({ args }) => args.flatMap(({ places }) => places))
  const empty = cellsOf(verb.seen[0].asked).filter(
    (cell) =>
      cell.old === undefined &&
      isPlainField(cell.name) &&
      !/deleted|archived|removed|^is_/i.test(cell.name) &&
      ![...filled, ...claimed].some((place) => isAt(place, cell)),
  )
  const args = verb.args.map((arg) => {
    const isNumber = typeof arg.value === 'number'
    const isData = Boolean(arg.value) && typeof arg.value !== 'boolean' && !SECRET.test(arg.name)
    if (arg.places.length > 0 || arg.isReference || !isData || (isNumber && hasDerivedField(verb, tag)))
      return arg
    return { ...arg, places: placesOf(empty.filter(({ value }) => isNumber || value !== 0)).slice(0, 1) }
  })
  return { ...verb, args }
}
