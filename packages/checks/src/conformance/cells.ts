import {
  isIdName,
  type Json,
  type JsonObject,
  mapValues,
  sameJson,
  show,
  tryParseJson,
} from '@nil-bench/base'
import type { Effect } from '@nil-bench/witness'
import { type Leaf, leavesOf, termsOf } from '../subject/curated/names.ts'
import { BOOKKEEPING } from '../subject/fields.ts'
import { tidied } from '../subject/values.ts'

/** One value of a record after a commit. */
export interface Cell extends Leaf {
  effect: Effect
  target: string
  id: string
  /** The record's field that holds it, perhaps inside JSON. */
  field: string
  /** The previous value; undefined in a new record. */
  old: Leaf['value'] | undefined
}

export const ADDRESS = /^[^\s@]+@[^\s@]+$/
export const DATE = /^\d{4}-\d\d-\d\d/
const TIME = /(_(at|on|date|time)|[a-z]At|^(date|time|timestamp|ts))$/
const OUTFLOW =
  /^(refund|withdraw|withdrawal|debit|credit|pay|payout|spend|charge|deduct|redeem|expense|discount|consume|issue|ship|sell|remove|return|transfer|write)$/
const CENTS = /cents?|minor|pence|paise|halalas?/i

/** A text column may hold JSON. */
function unpacked(row: JsonObject | undefined): JsonObject | undefined {
  const unpack = (value: Json) =>
    typeof value === 'string' && /^(\{"|\[.)/.test(value) ? (tryParseJson(value) ?? value) : value
  return row && mapValues(row, unpack)
}

export function cellsOf(effects: readonly Effect[]): Cell[] {
  return effects.flatMap((effect) => {
    const { target, id, before, after } = effect
    const old = new Map(leavesOf(unpacked(before)).map(({ path, value }) => [path, value]))
    // A store of documents clears a field by dropping it.
    const row = unpacked(after && { ...mapValues(before ?? {}, () => null), ...after })
    return Object.entries(row ?? {}).flatMap(([field, value]) =>
      leavesOf({ [field]: value }).map((leaf) => ({
        ...leaf,
        effect,
        target,
        id,
        field,
        old: before && (old.get(leaf.path) ?? null),
      })),
    )
  })
}

export const tellCells = (cells: readonly Cell[]) =>
  cells.map(({ path, value }) => show({ [path]: value })).join(', ') || 'no such value'

export const isWritten = ({ value, old }: Cell) => !sameJson(value, old)
export const isBlank = (value: Json | undefined) => value == null || value === ''
export const isInCents = (name: string) => CENTS.test(name)

/** Whether backends usually fill this field automatically. */
export const isAutomatic = (name: string) => BOOKKEEPING.test(name) || TIME.test(name)
export const isPlainField = (name: string) => !isAutomatic(name) && !isIdName(name)

/** Whether a name implies outgoing money or stock, which ledgers store as a negative amount. */
export const isOutflow = (name: string) => termsOf(name).some((word) => OUTFLOW.test(word))

export function numberOf(value: Json | undefined): number | undefined {
  if (typeof value === 'number') return value
  return typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : undefined
}

export function areClose(a: number | undefined, b: number | undefined): boolean {
  return a !== undefined && b !== undefined && Math.abs(a - b) <= 1e-12 * Math.max(1e3, Math.abs(a))
}

/** By how much an update moved a number. */
export function deltaOf({ value, old }: Cell): number | undefined {
  const [now, then] = [numberOf(value), old === null ? 0 : numberOf(old)]
  return now === undefined || then === undefined ? undefined : now - then
}

export function isPowerOfTen(ratio: number): boolean {
  return ratio !== 0 && areClose(Math.log10(Math.abs(ratio)), Math.round(Math.log10(Math.abs(ratio))))
}

function isSameMoment(asked: string, stored: string | number): boolean {
  if (!DATE.test(asked)) return false
  const utc = (text: string) =>
    Date.parse(/:\d\d(\.\d+)?$/.test(text) && !/[+-]\d\d:\d\d$/.test(text) ? `${text}Z` : text)
  return (typeof stored === 'number' ? [stored, stored * 1000] : [utc(stored)]).includes(utc(asked))
}

function isSameText(asked: string, stored: string): boolean {
  const digits = (text: string) => (/^\+?[\d\s().-]{7,}$/.test(text) ? text.replace(/\D/g, '') : undefined)
  return (
    tidied(asked) === tidied(stored) ||
    // Ignore case in codes and email addresses, and formatting in phone numbers.
    (!/\s/.test(asked) && asked.toLowerCase() === stored.toLowerCase()) ||
    (numberOf(asked) === undefined && digits(asked) !== undefined && digits(asked) === digits(stored))
  )
}

/** Whether a stored value equals this one, allowing for the backend's formatting. */
export function isSameValue(value: Leaf['value'], stored: Leaf['value'] | undefined): boolean {
  if (value === null || value === '' || stored == null) return isBlank(value) && isBlank(stored)
  if (typeof value === 'boolean')
    return (value ? /^(true|t|1|yes|y)$/i : /^(false|f|0|no|n)$/i).test(String(stored))
  if (typeof stored === 'boolean') return String(value) === String(stored)
  if (areClose(numberOf(value), numberOf(stored))) return true
  return typeof value === 'string' && (isSameText(value, String(stored)) || isSameMoment(value, stored))
}

/** Whether a cell equals the value, changed by that amount, or had it appended. */
export function hasTaken(cell: Cell, value: Leaf['value']): boolean {
  if (isSameValue(value, cell.value)) return true
  const [amount, delta] = [numberOf(value), deltaOf(cell)]
  if (amount !== undefined && delta !== undefined) return areClose(Math.abs(amount), Math.abs(delta))
  return !isBlank(cell.old) && isWritten(cell) && contains(cell, cell.old) && contains(cell, value)
}

export function contains({ value: stored }: Cell, value: Leaf['value'] | undefined): boolean {
  return typeof value === 'string' && typeof stored === 'string' && tidied(stored).includes(tidied(value))
}
