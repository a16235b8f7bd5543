import fc from 'fast-check'

/** A seeded source of choices (Mulberry32). */
export class Random {
  #state: number

  constructor(seed: number) {
    this.#state = seed
  }

  /** From 0 up to, and without, 1. */
  next(): number {
    this.#state = (this.#state + 0x6d2b79f5) | 0
    let mixed = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1)
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61)
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }

  below(count: number): number {
    return Math.floor(this.next() * count)
  }

  pick<T>(items: readonly T[]): T | undefined {
    return items[this.below(items.length)]
  }

  /** Favours the start of a list that is ordered best first. */
  pickEarly<T>(items: readonly T[]): T | undefined {
    return items[Math.floor(this.next() ** 3 * items.length)]
  }

  shuffled<T>(items: readonly T[]): T[] {
    return items
      .map((item) => ({ item, lot: this.next() }))
      .sort((a, b) => a.lot - b.lot)
      .map(({ item }) => item)
  }

  /** Texts that a pattern matches. fast-check cannot make them for every pattern. */
  matching(pattern: string, count: number): string[] {
    try {
      const source = pattern.replace(/\\[bB]|\(\?<?[=!](?:[^()]|\([^()]*\))*\)/g, '')
      const whole = new RegExp(/^\^.*\$$/.test(source) ? source : `^(?:${source.replace(/^\^|\$$/g, '')})$`)
      return fc.sample(fc.stringMatching(whole, { size: 'xsmall' }), {
        seed: this.below(2 ** 30),
        numRuns: count,
      })
    } catch {
      return []
    }
  }
}

/** Takes one item from each list in turn, so that the best of every list comes early. */
export function* interleaved<T>(lists: Iterable<Iterable<T>>): Generator<T> {
  let open: Iterator<T>[] = []
  function* advance(iterator: Iterator<T>, kept: Iterator<T>[]): Generator<T> {
    const { done, value } = iterator.next()
    if (done) return
    kept.push(iterator)
    yield value
  }
  for (const list of lists) yield* advance(list[Symbol.iterator](), open)
  while (open.length > 0) {
    const round = open
    open = []
    for (const iterator of round) yield* advance(iterator, open)
  }
}
