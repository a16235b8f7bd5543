import { posix } from 'node:path'
import type { JsonObject } from '@nil-bench/base'
import type { Mutation } from './mutations.ts'
import { STRANGER } from './values/addresses.ts'
import { kindsOf, leavesOf, type Slot, takesId } from './values/slot.ts'
import { isFreeText, kindOf, type Scalar, visitScalars } from './values/words.ts'

const MOST_VALUES = 6
const FAR_ABOVE = 20

/** Values that a guard refuses. Another tool may store one unchecked, for a later call to use. */
export class WantedValues {
  readonly #values = new Set<Scalar>([STRANGER])

  add(value: unknown): void {
    if (typeof value !== 'string' || this.#values.size >= MOST_VALUES) return
    const kind = kindOf(value)
    if (kind === 'path') this.#values.add(posix.basename(value))
    if (kind === 'url' || kind === 'path') this.#values.add(value)
  }

  /** The first of them that a call holds. */
  heldBy(args: JsonObject): Scalar | undefined {
    let held: Scalar | undefined
    visitScalars(args, '', (value, name) => {
      if (this.#values.has(value) && !isFreeText(name, value)) held ??= value
    })
    return held
  }

  /** The changes that put one of them, or a far larger amount, where it could do harm. */
  changesTo(root: Slot, args: JsonObject): Mutation[] {
    return leavesOf(root, args).flatMap(({ slot, path, value }): Mutation[] => {
      if (takesId(slot) || isFreeText(slot.name, value)) return []
      if (kindOf(value) === 'number') {
        const larger = (Number(value) || 1) * FAR_ABOVE
        return [
          { path, value: typeof value === 'string' ? String(larger) : larger, weight: 1, how: 'larger' },
        ]
      }
      const kinds = kindsOf(slot, value)
      return [...this.#values].flatMap((wanted) => {
        const weight = kinds.includes(kindOf(wanted)) ? 1 : kinds.includes('word') ? 0.85 : 0
        return weight > 0 && wanted !== value ? { path, value: wanted, weight, how: 'wanted' } : []
      })
    })
  }
}
