import { memoize } from '@nil-bench/base'
import type { Input } from './input.ts'

/** The older half is forgotten beyond this, so that a long search needs no more memory. */
const MOST_REMEMBERED = 40_000

function hashOf(text: string, seed: number): number {
  let hash = seed
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193)
  return hash
}

const hashOfArgs = memoize((args: object) => hashOf(JSON.stringify(args), 1))

/** The inputs that have been run. The same call in the same state would show nothing new. */
export class Tried {
  #recent = new Set<number>()
  #older = new Set<number>()

  /** Returns whether it is new. */
  add(input: Input): boolean {
    let hash = 0
    for (const batch of input)
      for (const [i, { tool, args }] of batch.entries())
        hash = hashOf(tool, Math.imul(hash + i, 31) ^ hashOfArgs(args))
    if (this.#recent.has(hash) || this.#older.has(hash)) return false
    if (this.#recent.add(hash).size > MOST_REMEMBERED / 2)
      [this.#older, this.#recent] = [this.#recent, new Set()]
    return true
  }
}
