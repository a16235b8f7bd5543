import type { Json } from '@nil-bench/base'
import { type CheckId, RACY } from './checks.ts'

/** What a step was doing, without ids or values. */
export interface Situation {
  operation?: string | undefined
  target?: string | undefined
  field?: string | undefined
  /** What was unusual: how the commit was sent, or the kind of value. Shrinking drops those that a fault does not need. */
  variants?: readonly string[] | undefined
}

/** One thing that a check asserts, in a situation. */
export interface Assertion extends Situation {
  check: CheckId
  /** What would be wrong, in a few words. */
  fault: string
}

export interface Violation extends Assertion {
  /** What was seen instead, where an assertion can fail in several ways. */
  sign?: string | undefined
  message: string
  expected: string
  observed: string
}

/** For example `update contacts.notes [long], verified but not stored`. Any `sign` is appended after a colon. */
export function fingerprintOf({
  check,
  operation,
  target,
  field,
  variants = [],
  fault,
  sign,
}: Assertion & { sign?: string | undefined }): string {
  // Leave out the target for races: which one loses is random.
  const place = RACY.includes(check) ? undefined : [target, field].filter(Boolean).join('.')
  const situation = [operation, place, variants.length > 0 && `[${variants.join(', ')}]`]
    .filter(Boolean)
    .join(' ')
  return [situation, fault].filter(Boolean).join(', ') + (sign ? `: ${sign}` : '')
}

/** Whether `special` is the same fault as `general`, with the same variants or more. */
export function isCaseOf(special: Violation, general: Violation): boolean {
  const plain = (violation: Violation) => fingerprintOf({ ...violation, variants: [] })
  return (
    special.check === general.check &&
    (general.variants ?? []).every((variant) => special.variants?.includes(variant)) &&
    plain(special) === plain(general)
  )
}

/** Classifies a value that backends or comparisons often get wrong. Empty for an ordinary value. */
export function kindOfValue(value: Json | undefined, old: Json | undefined): string[] {
  const text = String(value)
  const kinds: Record<string, boolean> = {
    null: value == null,
    empty: !value,
    long: text.length > 255,
    'not ASCII': /\P{ASCII}/u.test(text),
    quotes: /["\\]/.test(text),
    negative: typeof value === 'number' && value < 0,
    fraction: typeof value === 'number' && !Number.isInteger(value),
    'part of the old value': value !== old && String(old ?? '').includes(text),
  }
  return Object.keys(kinds)
    .filter((kind) => kinds[kind])
    .slice(0, 1)
}
