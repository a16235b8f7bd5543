import { isObject, type JsonObject, own } from '@nil-bench/base'
import { type Dict, equal, isDict, type Kind, kindOf, Numeral, normalised, type Value } from './values.ts'

// Each function returns BFCL's name for the error, or undefined.

const KINDS: Record<string, Kind> = { any: 'string', tuple: 'array' }

const kindIn = ({ type }: JsonObject) => own(KINDS, String(type)) ?? (type as Kind)
const firstKind = (allowed: readonly Value[]) => allowed.filter((value) => value !== '').map(kindOf)[0]
const isAmong = (value: Value, allowed: readonly Value[]) => allowed.some((option) => equal(option, value))
export const optionsIn = (allowed: Value | undefined): Value[] =>
  Array.isArray(allowed) ? allowed : allowed === undefined ? [] : [allowed]

function dictError(given: Dict, allowed: readonly Value[]): string | undefined {
  let error: string | undefined = 'dict_checker:unclear'
  for (const option of allowed.filter(isDict)) {
    const wrong = Object.entries(given).find(
      ([key, value]) => !isAmong(normalised(value), optionsIn(own(option, key)).map(normalised)),
    )
    error = wrong && (Object.hasOwn(option, wrong[0]) ? 'value_error:dict_value' : 'value_error:dict_key')
    if (Object.keys(option).some((key) => !Object.hasOwn(given, key) && !optionsIn(option[key]).includes('')))
      error = 'value_error:dict_key'
    if (!error) return undefined
  }
  return error
}

function dictListError(given: readonly Value[], allowed: readonly Value[]): string | undefined {
  let error: string | undefined = 'list_dict_checker:unclear'
  for (const option of allowed.map((list) => (list === '' ? [] : optionsIn(list)))) {
    const errors = given.map((item, i) =>
      isDict(item) ? dictError(item, option.slice(i, i + 1)) : 'type_error:nested',
    )
    error = option.length === given.length ? errors.find(Boolean) : 'value_error:list_dict_count'
    if (!error) return undefined
  }
  return error
}

function typeError(
  value: Value,
  allowed: readonly Value[],
  kind: Kind,
  itemKind: Kind | undefined,
): string | undefined {
  const keyKind = firstKind(allowed)
  const accepts = (option: Value) =>
    !Array.isArray(option) ||
    optionsIn(value).every((item) => [itemKind, firstKind(option)].includes(kindOf(item)))
  if (kindOf(value) !== kind) return kindOf(value) === keyKind ? undefined : 'type_error:simple'
  if (kind !== 'array' || !itemKind || allowed.some(accepts)) return undefined
  return keyKind === 'array' ? 'type_error:nested' : 'type_error:simple'
}

export function argumentError(
  given: Value,
  allowed: readonly Value[],
  schema: JsonObject,
): string | undefined {
  const kind = kindIn(schema)
  const itemKind = isObject(schema.items) ? kindIn(schema.items) : undefined
  const value = kind === 'float' && given instanceof Numeral ? new Numeral(given.value, true) : given
  const wrongType = typeError(value, allowed, kind, itemKind)
  if (wrongType) return wrongType
  // An answer key whose values are not of the schema's type holds literals, such as a variable name.
  const isLiteral = (firstKind(allowed) ?? kind) !== kind
  if (!isLiteral && typeof value === 'string')
    return isAmong(normalised(value), allowed.map(normalised)) ? undefined : 'value_error:string'
  if (!isLiteral && isDict(value)) return dictError(value, allowed)
  if (isLiteral || !Array.isArray(value)) return isAmong(value, allowed) ? undefined : 'value_error:others'
  if (itemKind === 'dict') return dictListError(value, allowed)
  const lists = allowed.map((list) => (list === '' ? [] : optionsIn(list).map(normalised)))
  return isAmong(value.map(normalised), lists) ? undefined : 'value_error:list/tuple'
}
