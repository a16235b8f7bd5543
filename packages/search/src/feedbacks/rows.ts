import { differingKeys, type Json, memoize, own } from '@nil-bench/base'
import { operationOf, type Step, type Write } from '../input.ts'
import { visitScalars } from '../values/words.ts'
import type { Feedback } from './feedback.ts'

const MOST_EFFECTS = 6
/** A field with more values than this is data, and no status. */
const MOST_STATUSES = 8

const changedFields = memoize(({ before, after }: Write) => differingKeys(before, after))

/** A write's operation, target and updated fields, without ids or values. */
export function kindOfWrite(write: Write): string {
  const operation = operationOf(write)
  return `${operation} ${write.target}${operation === 'update' ? `.${changedFields(write).toSorted().join('+')}` : ''}`
}

/** What a tool writes, and whether to one record or several. */
export const writes = (): Feedback => ({
  shows: 'path',
  featuresOf: ({ effects }) =>
    effects.slice(0, MOST_EFFECTS).flatMap((write) => {
      const kind = `${operationOf(write)} ${write.target}`
      return write.before && write.after ? changedFields(write).map((field) => `${kind}.${field}`) : kind
    }),
})

/** Learns which fields say where a record is in its life: those that tools set to values of their own. */
class Statuses {
  readonly #fields = new Map<string, Map<string, Set<string>>>()

  static #label(value: Json | undefined): string {
    if (Array.isArray(value)) return String(Math.min(value.length, 2))
    const isWord =
      typeof value === 'boolean' ||
      value === 0 ||
      (typeof value === 'string' && /^[a-z_ -]{1,24}$/i.test(value))
    return value === undefined || value === null || value === '' ? '' : isWord ? String(value) : 'set'
  }

  learn({ args, effects }: Step): void {
    for (const write of effects.filter(({ before, after }) => before && after).slice(0, MOST_EFFECTS)) {
      const fields = this.#fields.get(write.target) ?? new Map<string, Set<string>>()
      this.#fields.set(write.target, fields)
      for (const field of changedFields(write)) {
        const value = own(write.after, field)
        let isGiven = false
        visitScalars(args, '', (given) => {
          isGiven ||= String(value).includes(String(given).trim())
        })
        if (!isGiven || fields.has(field))
          fields.set(field, (fields.get(field) ?? new Set<string>()).add(Statuses.#label(value)))
      }
    }
  }

  of(target: string, row: Write['before']): string {
    const fields = [...(this.#fields.get(target) ?? [])].filter(([, values]) => values.size <= MOST_STATUSES)
    return row
      ? fields
          .map(([field]) => Statuses.#label(own(row, field)))
          .join()
          .replace(/,+$/, '')
      : '-'
  }
}

/** The statuses of the records that a tool writes to, such as an edit of what is already approved. */
export function statuses(): Feedback {
  const known = new Statuses()
  return {
    shows: 'state',
    featuresOf(step) {
      known.learn(step)
      return step.effects
        .filter(({ before }) => before)
        .slice(0, MOST_EFFECTS)
        .map(
          ({ target, before, after }) => `${target} ${known.of(target, before)} ${known.of(target, after)}`,
        )
    },
  }
}
