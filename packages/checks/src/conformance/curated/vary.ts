import { isObject, type Json, type JsonObject, uniqueBy } from '@nil-bench/base'
import { mapLeaves } from '../../subject/curated/names.ts'
import type { Field } from '../../subject/fields.ts'
import { type Flavour, valueFor } from '../../subject/values.ts'
import { ADDRESS, DATE, numberOf } from '../cells.ts'
import type { Edit } from '../commands.ts'
import type { Argument, Verb } from './verb.ts'

const TEXT: Field = { name: '', kind: 'text', required: false }

/** Times 100, this is just under 435 in floating point, so a conversion to cents that truncates loses one. */
const FRACTION = 4.35
const LARGE = 1234567

export const isAmount = ({ value, isReference, places }: Argument) =>
  !isReference && (typeof value === 'number' || (/^\d+\.\d+$/.test(String(value)) && places.length > 0))

/** The arguments that the run may change: those that it has seen stored, and that name no record. */
export function variableArgs({ args }: Verb): Argument[] {
  return args.filter(({ isReference, places, value }) => !isReference && places.length > 0 && value !== null)
}

/** Large and negative amounts are tried only on verbs that can be cleaned up. */
function otherAmount({ schema }: Argument, amount: number, flavour: Flavour, isTidy: boolean): number {
  const amounts: Partial<Record<Flavour, number | false>> = {
    other: amount + 2,
    empty: 0,
    part: amount > 1 ? Math.ceil(amount / 2) : amount / 2,
    long: isTidy && LARGE,
    arabic: isTidy && -3,
    accents: schema.type !== 'integer' && FRACTION,
    quotes: amount + 1,
  }
  const other = amounts[flavour]
  return typeof other === 'number' ? other : amount
}

function otherText({ value, options }: Argument, flavour: Flavour, nth: number): Json {
  const text = String(value)
  if (options.length > 0) return options[nth % options.length] ?? text
  if (flavour === 'empty') return ''
  if (DATE.test(text)) return `${Number(text.slice(0, 4)) + 1}-02-03${text.slice(10)}`
  if (ADDRESS.test(text)) return flavour === 'other' ? 'First.Last+{tag}@example.com' : text
  // Vary only free text: the verb probably validates a phone number or a pattern such as `SKU-{tag}`.
  const isProse = text === '{tag}' || (/\p{L}/u.test(text) && /\s/.test(text))
  if (isProse) return valueFor(TEXT, flavour === 'part' ? 'other' : flavour, '{tag}')
  return /^\p{L}+$/u.test(text) && flavour === 'other' ? '{tag}' : text
}

const ORDER: Flavour[] = ['other', 'part', 'long', 'arabic', 'accents', 'quotes', 'empty']

/** A value for an argument, possibly with `{tag}`. Falls back to the user's sample if the flavour does not apply. */
function otherValue(verb: Verb, arg: Argument, flavour: Flavour): Json {
  const { value } = arg
  if (!ORDER.includes(flavour)) return value
  if (typeof value === 'boolean') return !value
  if (!isAmount(arg) || arg.schema.enum) return otherText(arg, flavour, ORDER.indexOf(flavour))
  const amount = otherAmount(arg, numberOf(value) ?? 0, flavour, verb.isTidy)
  return typeof value === 'number' ? amount : amount.toFixed(2)
}

export function withValues(sample: JsonObject, values: ReadonlyMap<string, Json>): JsonObject {
  const changed = mapLeaves(sample, ({ path, value }) =>
    values.has(path) ? (values.get(path) ?? null) : value,
  )
  return isObject(changed) ? changed : sample
}

export function edited(verb: Verb, edits: readonly Edit[]): JsonObject {
  const args = variableArgs(verb)
  const values = edits.flatMap(({ field, flavour }): [string, Json][] => {
    const arg = args[field % args.length]
    return arg ? [[arg.path, otherValue(verb, arg, flavour)]] : []
  })
  return withValues(verb.sample, new Map(values))
}

/** One edit for each alternative value of each argument, sent separately so that one refusal hides no other. */
export function allEdits(verb: Verb): Edit[] {
  return variableArgs(verb).flatMap((arg, field) =>
    uniqueBy(ORDER, (flavour) => otherValue(verb, arg, flavour))
      .filter((flavour) => otherValue(verb, arg, flavour) !== arg.value)
      .map((flavour) => ({ field, flavour })),
  )
}

/** One edit for each argument that can be set to 0. */
export function zeroEdits(verb: Verb): Edit[] {
  return variableArgs(verb).flatMap((arg, field): Edit[] =>
    otherValue(verb, arg, 'empty') === 0 ? [{ field, flavour: 'empty' }] : [],
  )
}
