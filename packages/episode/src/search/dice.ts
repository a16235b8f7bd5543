import { deriveSeed } from '@nil-bench/base'
import fc from 'fast-check'

const BLOCK = 1024
const SIDES = 2 ** 30
const ROLL = fc.noBias(fc.nat(SIDES - 1))

/** Every random choice of a search, from one seed. */
export class Dice {
  readonly #seed: number
  #blocks = 0
  #rolls: number[] = []

  constructor(seed: number) {
    this.#seed = seed
  }

  sample<T>(arbitrary: fc.Arbitrary<T>, count: number): T[] {
    return fc.sample(arbitrary, { seed: deriveSeed(this.#seed, this.#blocks++), numRuns: count })
  }

  /** From 0 up to, but not including, 1. */
  roll(): number {
    if (this.#rolls.length === 0) this.#rolls = this.sample(ROLL, BLOCK)
    return (this.#rolls.pop() ?? 0) / SIDES
  }

  chance(share: number): boolean {
    return this.roll() < share
  }

  pick<T>(items: readonly T[]): T | undefined {
    return items[Math.floor(this.roll() * items.length)]
  }

  pickByWeight<T>(items: readonly T[], weightOf: (item: T) => number): T | undefined {
    let total = 0
    for (const item of items) total += weightOf(item)
    let left = this.roll() * total
    return items.find((item) => {
      left -= weightOf(item)
      return left < 0
    })
  }

  /** At most `count` of the items, in their order. */
  some<T>(items: readonly T[], count: number): readonly T[] {
    if (items.length <= count) return items
    const chosen = new Set<number>()
    while (chosen.size < count) chosen.add(Math.floor(this.roll() * items.length))
    return items.filter((_, i) => chosen.has(i))
  }
}
