import { uniqueBy } from '@nil-bench/base'
import { areAlike, isSameName, type Leaf } from '../../subject/curated/names.ts'
import { tagsIn } from '../../subject/values.ts'
import {
  ADDRESS,
  areClose,
  type Cell,
  contains,
  DATE,
  deltaOf,
  hasTaken,
  isAutomatic,
  isPlainField,
  isPowerOfTen,
  isSameValue,
  isWritten,
  numberOf,
} from '../cells.ts'

/** Where a verb stores an argument. */
export interface Place {
  target: string
  path: string
  name: string
  /** The argument is only a part of the text there. */
  isShared?: boolean
}

/** One argument in one commit, with the other arguments and what was stored. */
export interface Sighting {
  arg: Leaf
  others: Leaf[]
  /** What `resolved` says under the argument's name. */
  resolved: Leaf['value'] | undefined
  cells: Cell[]
}

const TWO_DAYS_MS = 48 * 3600_000

export const isAt = (place: Place, cell: Cell) => place.target === cell.target && place.path === cell.path

export function placesOf(cells: readonly Cell[], isShared = false): Place[] {
  const places = cells.map(({ target, path, name }) => ({
    target,
    path,
    name,
    ...(isShared && { isShared }),
  }))
  return uniqueBy(places, ({ target, path }) => JSON.stringify([target, path]))
}

function firstOf(...choices: Cell[][]): Cell[] {
  return choices.find((cells) => cells.length > 0) ?? []
}

/** The fields with the argument's name, or else with a similar name that matches no other argument. */
function namesakes({ arg, others }: Sighting, cells: readonly Cell[]): Cell[] {
  const isFree = (cell: Cell) =>
    !others.some(({ name, value }) => isSameName(name, cell.name) || isSameValue(value, cell.value))
  return firstOf(
    cells.filter(({ name }) => isSameName(name, arg.name)),
    cells.filter((cell) => areAlike(cell.name, arg.name) && !isAutomatic(cell.name) && isFree(cell)),
  )
}

/** The fields that have this argument's name but hold another argument's value. */
function mixedUp({ arg, others, cells }: Sighting): Cell[] {
  const named = cells.filter((cell) => isWritten(cell) && isSameName(cell.name, arg.name))
  return named.some((cell) => hasTaken(cell, arg.value))
    ? []
    : named.filter((cell) =>
        others.some(({ name, value }) => name !== arg.name && value && isSameValue(value, cell.value)),
      )
}

/** For a date or email argument, a field that got a different one. Dates near today count as automatic. */
function lookalikes({ arg, others }: Sighting, written: readonly Cell[]): Cell[] {
  const shape = [DATE, ADDRESS].find((pattern) => pattern.test(String(arg.value)))
  const isNow = (text: string) => Math.abs(Date.parse(text) - Date.now()) < TWO_DAYS_MS
  return written
    .filter(
      ({ value }) =>
        shape?.test(String(value)) &&
        !isNow(String(value)) &&
        !others.some((other) => isSameValue(other.value, value)),
    )
    .slice(0, 1)
}

export function placeText(seen: Sighting, tag: string): Place[] {
  const { arg, resolved, cells } = seen
  const written = cells.filter((cell) => isWritten(cell) && !/^_?id$/.test(cell.path))
  const holding = written.filter(
    (cell) => hasTaken(cell, arg.value) || (resolved != null && isSameValue(resolved, cell.value)),
  )
  const named = namesakes(seen, written)
  const sure = firstOf(
    mixedUp(seen),
    holding.filter((cell) => named.includes(cell)),
    // An empty field with the argument's name wins over a copy elsewhere, such as in a log line.
    named.filter(({ name, value }) => isSameName(name, arg.name) && !value),
    typeof arg.value === 'boolean' ? [] : holding,
    named,
  )
  if (sure.length > 0) return placesOf(sure)
  const text = String(arg.value)
  const sharing = text.length > 3 ? written.filter((cell) => contains(cell, arg.value)) : []
  if (sharing.length > 0) return placesOf(sharing, true)
  const marked = written.filter(({ value }) => tagsIn(value, tag).includes(tagsIn(text, tag)[0] ?? ''))
  return placesOf(firstOf(marked, namesakes(seen, cells), lookalikes(seen, written)))
}

/** The ratios of stored value to argument that hold in every commit. */
function factorsAt(place: Cell, sightings: readonly Sighting[]): number[] {
  const [first = [], ...rest] = sightings.map(({ arg, cells }) =>
    cells
      .filter((cell) => isAt(place, cell))
      .flatMap((cell) => [numberOf(cell.value) ?? [], deltaOf(cell) ?? []].flat())
      .map((stored) => Math.abs(stored / Number(arg.value)))
      .filter((factor) => factor !== 0 && Number.isFinite(factor)),
  )
  return first.filter((factor) => rest.every((factors) => factors.some((other) => areClose(factor, other))))
}

/** A small number can match by chance, so a field must track it across commits with different values. */
export function placeNumber(sightings: readonly [Sighting, ...Sighting[]]): Place[] {
  const [seen] = sightings
  const wasVaried = sightings.some(({ arg }) => arg.value !== seen.arg.value)
  const all = sightings.flatMap(({ cells }) => cells)
  const written = all.filter((cell) => isWritten(cell) && isPlainField(cell.name))
  const following = (fits: (factor: number) => boolean) =>
    written.filter((cell) => factorsAt(cell, sightings).some(fits))
  const equal = following((factor) => areClose(factor, 1))
  const scaled = following(isPowerOfTen)
  const named = namesakes(seen, written)
  const meant = firstOf(
    mixedUp(seen),
    named.filter((cell) => isSameName(cell.name, seen.arg.name) || scaled.includes(cell)),
  )
  const sharing = written.filter(
    (place) =>
      typeof place.value === 'string' &&
      sightings.every(({ arg, cells }) =>
        cells.some((cell) => isAt(place, cell) && contains(cell, String(arg.value))),
      ),
  )
  const found = wasVaried
    ? firstOf(
        [...meant, ...equal],
        scaled,
        following(() => true),
        named,
      )
    : firstOf(meant, equal, named)
  if (found.length === 0 && wasVaried && sharing.length > 0) return placesOf(sharing, true)
  return placesOf(firstOf(found, namesakes(seen, all)))
}
