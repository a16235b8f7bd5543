import { isObject, type Json, type JsonObject, memoize, own, unique, wordsOf } from '@nil-bench/base'
import { isHandleName, type Kind, kindOf, kindsNamedBy, tokensIn } from './words.ts'

/** A place in a tool's arguments that takes a value. */
export interface Slot {
  tool: string
  name: string
  schema: JsonObject
  /** The tool's whole schema, in which references are looked up. */
  root: JsonObject
  depth: number
}

/** For references and unions that lead straight to one another. */
const MOST_HOPS = 8

function resolve(schema: Json | undefined, root: JsonObject, hops = 0): JsonObject {
  if (!isObject(schema) || hops > MOST_HOPS) return {}
  const { $ref, allOf, ...rest } = schema
  const referred =
    typeof $ref === 'string'
      ? $ref
          .split('/')
          .slice(1)
          .reduce<Json | undefined>((part, key) => own(Object(part), key), root)
      : undefined
  const parts = [referred, ...(Array.isArray(allOf) ? allOf : [])].map((part) =>
    resolve(part, root, hops + 1),
  )
  return [...parts, rest].reduce(merged)
}

function merged(whole: JsonObject, part: JsonObject): JsonObject {
  const both: JsonObject = { ...whole, ...part }
  if (whole.properties && part.properties)
    both.properties = { ...Object(whole.properties), ...Object(part.properties) }
  if (whole.required && part.required) both.required = [whole.required, part.required].flat()
  return both
}

export function rootSlot(tool: string, schema: JsonObject): Slot {
  return { tool, name: '', schema: { type: 'object', ...resolve(schema, schema) }, root: schema, depth: 0 }
}

function within(slot: Slot, name: string, schema: Json | undefined): Slot {
  return { ...slot, name, schema: resolve(schema, slot.root), depth: slot.depth + 1 }
}

const childrenOf = memoize((_slot: Slot) => new Map<string | number, Slot>())

function child(slot: Slot, step: string | number, name: string, schema: Json | undefined): Slot {
  const known = childrenOf(slot).get(step) ?? within(slot, name, schema)
  childrenOf(slot).set(step, known)
  return known
}

export function memberSlot(slot: Slot, name: string): Slot {
  return child(
    slot,
    name,
    name,
    own(Object(slot.schema.properties), name) ?? slot.schema.additionalProperties,
  )
}

export function itemSlot(slot: Slot, index = 0): Slot {
  const { items, prefixItems = items } = slot.schema
  return Array.isArray(prefixItems)
    ? child(slot, index, slot.name, prefixItems[index])
    : child(slot, 0, slot.name, items)
}

export const memberNames = ({ schema }: Slot) => Object.keys(Object(schema.properties))

/** Whether an object takes only the members that its schema names. */
export const isClosed = (slot: Slot) => memberNames(slot).length > 0 && !slot.schema.additionalProperties

export const isRequired = ({ schema: { required } }: Slot, name: string) =>
  Array.isArray(required) && required.includes(name)

export const formFor = (slot: Slot, value: Json) => formsOf(slot).find((form) => fits(form, value)) ?? slot

/** A slot for each form that the value may take, each with one type. */
export const formsOf = memoize((slot: Slot) => formsWithin(slot, 0))

function formsWithin(slot: Slot, hops: number): Slot[] {
  const { anyOf, oneOf, type, ...rest } = slot.schema
  const branches = anyOf ?? oneOf
  if (Array.isArray(branches) && hops <= MOST_HOPS)
    return branches.flatMap((branch) =>
      formsWithin({ ...slot, schema: resolve({ allOf: [rest, branch] }, slot.root) }, hops + 1),
    )
  const types = type === undefined ? [rest.properties ? 'object' : 'any'] : [type].flat()
  return types.map((one) => ({ ...slot, schema: { ...rest, type: one } }))
}

/** The only values that a slot takes, if it lists them. */
export function optionsOf({ schema }: Slot): Json[] | undefined {
  if (schema.const !== undefined) return [schema.const]
  if (Array.isArray(schema.enum)) return schema.enum
  return schema.type === 'boolean' ? [false, true] : schema.type === 'null' ? [null] : undefined
}

export function fits(form: Slot, value: Json): boolean {
  const options = optionsOf(form)
  if (options) return options.includes(value)
  const { type } = form.schema
  if (type === 'any') return true
  if (isObject(value))
    return (
      type === 'object' &&
      memberNames(form).every((name) => {
        const [only, another] = optionsOf(memberSlot(form, name)) ?? []
        return only === undefined || another !== undefined || own(value, name) === only
      })
    )
  return Array.isArray(value) ? type === 'array' : typeof value === (type === 'integer' ? 'number' : type)
}

const FORMATS: Record<string, Kind> = {
  email: 'email',
  uri: 'url',
  url: 'url',
  hostname: 'host',
  date: 'date',
  'date-time': 'date',
}

/** What a slot is for, going by the value that it has, or else by its format, name and description. */
export function kindsOf({ name, schema, tool }: Slot, current?: Json): Kind[] {
  const shown = typeof current === 'string' && current ? kindOf(current) : 'word'
  const format = own(FORMATS, String(schema.format))
  if (format) return [format]
  // A bare `name` is that of whatever the tool is named for.
  const isFileName = name === 'name' && kindsNamedBy(tool).includes('path')
  const named = isFileName ? (['path'] as const) : isHandleName(name) ? [] : kindsNamedBy(name)
  if (shown !== 'word') return unique([shown, ...named.filter((kind) => kind === 'path' || kind === 'sql')])
  const description = isHandleName(name) ? '' : String(schema.description ?? '')
  const described = [
    ...tokensIn(description)
      .map(kindOf)
      .filter((kind) => kind !== 'number'),
    ...kindsNamedBy(description.replace(/\bto\b/g, '')),
  ].filter((kind) => ['email', 'url', 'host', 'path', 'sql', 'number'].includes(kind))
  const isQuery = wordsOf(name).includes('query') && /sql|query|db|database/i.test(tool)
  const kinds = named.length > 0 ? named : described
  return unique<Kind>([
    ...kinds,
    ...(isQuery ? (['sql'] as const) : []),
    ...(kinds.includes('text') ? [] : (['word'] as const)),
  ])
}

/** Whether a slot takes an id, by its name or its description. */
export const takesId = ({ name, schema }: Pick<Slot, 'name' | 'schema'>) =>
  isHandleName(name) || /\bid\b/i.test(String(schema.description))

export type Path = readonly (string | number)[]

/** A copy with one value replaced, or left out if it is `undefined`. */
export function withValue(
  whole: Json | undefined,
  [step, ...rest]: Path,
  value: Json | undefined,
): Json | undefined {
  if (step === undefined) return value
  if (Array.isArray(whole))
    return whole.flatMap((item, i) => {
      const changed = i === step ? withValue(item, rest, value) : item
      return changed === undefined ? [] : [changed]
    })
  const members: JsonObject = isObject(whole) ? whole : {}
  const changed = withValue(own(members, String(step)), rest, value)
  if (changed !== undefined) return { ...members, [step]: changed }
  const { [step]: _removed, ...others } = members
  return others
}

export const valueAt = (whole: Json | undefined, path: Path): Json | undefined =>
  path.reduce<Json | undefined>((part, step) => own(Object(part), String(step)), whole)

/** Each string and number in a value, with its slot and its path. */
export function leavesOf(
  slot: Slot,
  value: Json,
  path: Path = [],
): { slot: Slot; path: Path; value: string | number }[] {
  const form = formFor(slot, value)
  if (Array.isArray(value)) return value.flatMap((item, i) => leavesOf(itemSlot(form, i), item, [...path, i]))
  if (isObject(value))
    return Object.entries(value).flatMap(([name, member]) =>
      leavesOf(memberSlot(form, name), member, [...path, name]),
    )
  const isFree = (typeof value === 'string' || typeof value === 'number') && !optionsOf(form)
  return isFree ? [{ slot: form, path, value }] : []
}
