import { isObject, type Json, type JsonObject, jsonIn, own, unique } from '@nil-bench/base'
import { guess, type Sources, validatorOf } from './guess.ts'
import {
  fits,
  formFor,
  formsOf,
  isClosed,
  isRequired,
  itemSlot,
  memberNames,
  memberSlot,
  optionsOf,
  type Path,
  type Slot,
  withValue,
} from './slot.ts'
import { isFreeText } from './words.ts'

/** Somewhere in a call's arguments that a value can go. */
export interface Place {
  slot: Slot
  /** All the forms that a value may take here, of which `slot` is that of `value`. */
  forms: readonly Slot[]
  isOptional: boolean
  path: Path
  value: Json
  /** False for an optional argument that the call lacks, or another form of one. Its `value` is then a guess. */
  isPresent: boolean
  /** The arguments with another value here, or with none. */
  put(value: Json | undefined): JsonObject
}

/** A recursive schema has endlessly many, so the nearest are taken, and a mutated call goes on from there. */
const MOST_ABSENT = 60
const MOST_ITEMS = 3

const ANY: JsonObject = {}

function child(
  { slot: parent, path, value: whole, isPresent, put }: Place,
  slot: Slot,
  step: string | number,
  value: Json,
): Place {
  return {
    slot: formFor(slot, value),
    forms: formsOf(slot),
    isOptional: !isRequired(parent, String(step)),
    path: [...path, step],
    value,
    isPresent,
    put: (other) => put(withValue(whole, [step], other)),
  }
}

/** The places of the values inside one. JSON in a text is opened, and written back as text. */
function presentIn(place: Place): Place[] {
  const { slot, path, value, put } = place
  if (Array.isArray(value))
    return unique([0, 1, value.length - 1].slice(0, MOST_ITEMS)).flatMap((i) =>
      i in value ? child(place, itemSlot(slot, i), i, value[i] ?? null) : [],
    )
  if (isObject(value))
    return Object.entries(value)
      .filter(([name]) => !isClosed(slot) || memberNames(slot).includes(name))
      .map(([name, member]) => child(place, memberSlot(slot, name), name, member))
  const inner = typeof value === 'string' ? jsonIn(value) : undefined
  if (inner === undefined) return []
  return [
    {
      ...place,
      slot: formFor({ ...slot, schema: ANY }, inner),
      forms: [],
      path: [...path, '(json)'],
      value: inner,
      put: (other) => put(JSON.stringify(other)),
    },
  ]
}

function* absentIn(place: Place, sources: Sources): Generator<Place> {
  const { slot, value } = place
  if (!isObject(value)) return
  const forms = (member: Slot) => formsOf(member).filter(({ schema }) => schema.type !== 'null')
  for (const name of memberNames(slot)) {
    const current = own(value, name)
    for (const form of forms(memberSlot(slot, name)).filter(
      (one) => current === undefined || !fits(one, current),
    )) {
      // A list in place of one value should still hold that value.
      const isWrapped = current !== undefined && current !== null && form.schema.type === 'array'
      yield {
        ...child(place, form, name, isWrapped ? [current] : guess(form, sources)),
        slot: form,
        isPresent: false,
      }
    }
  }
}

/** Every place in some arguments: first those that hold a value, and then, nearest first, those that could. */
export function placesOf(root: Slot, args: JsonObject, sources?: Sources): Place[] {
  const top: Place = {
    slot: formFor(root, args),
    forms: [],
    isOptional: false,
    path: [],
    value: args,
    isPresent: true,
    put: (value) => Object(value),
  }
  const places = [top]
  for (const place of places) places.push(...presentIn(place))
  const most = places.length + MOST_ABSENT
  for (const place of sources ? places : []) {
    if (!place.isPresent) places.push(...presentIn(place))
    for (const absent of sources ? absentIn(place, sources) : [])
      if (places.push(absent) >= most) return places
  }
  return places
}

/** Whether a place takes a text or a number of the caller's choice. */
export const isOpen = ({ slot, value }: Place) =>
  (typeof value === 'string' || typeof value === 'number') && !optionsOf(slot)

/** A place's name without list positions, such as `items.sku`. */
export const nameOf = ({ path }: Pick<Place, 'path'>) =>
  path.filter((step) => typeof step === 'string' && step !== '(json)').join('.')

/** Whether a value could pass the schema. It errs towards yes. */
export function conforms({ slot, forms, isOptional }: Place, value: Json | undefined): boolean {
  if (value === undefined) return isOptional
  const form = [slot, ...forms].find((one) => fits(one, value))
  if (!form || typeof value === 'object')
    return form !== undefined && !(Array.isArray(value) && value.length < Number(form.schema.minItems))
  if (typeof value !== 'number') return typeof value !== 'string' || validatorOf(form)(value)
  const { type, minimum, maximum, exclusiveMinimum, exclusiveMaximum } = form.schema
  const isOutside =
    value < Number(minimum) ||
    value > Number(maximum) ||
    value <= Number(exclusiveMinimum) ||
    value >= Number(exclusiveMaximum)
  return !isOutside && (type !== 'integer' || Number.isInteger(value))
}

export const isProse = ({ slot, value }: Place) => isFreeText(slot.name, value)

export const isText = (place: Place) => typeof place.value === 'string' && isOpen(place)
