import { groupBy } from './collections.ts'
import { sha256 } from './json.ts'

/** A 31-bit seed that depends on the run's seed and on what it is for. */
export function deriveSeed(seed: number, ...purpose: (string | number)[]): number {
  return Number.parseInt(sha256(JSON.stringify([seed, ...purpose])).slice(0, 8), 16) >>> 1
}

/** A seeded sample in which each stratum keeps its share. The items keep their order. */
export function stratifiedSample<T extends { id: string }>(
  items: readonly T[],
  size: number | undefined,
  seed: number,
  stratumOf: (item: T) => string,
): readonly T[] {
  if (size === undefined || size >= items.length) return items
  // Each stratum is shuffled and spread evenly over [0, 1), so any prefix of the merge is proportional.
  const spread = [...groupBy(items, stratumOf).values()].flatMap((stratum) =>
    stratum
      .map((item) => ({ item, lot: deriveSeed(seed, item.id) }))
      .sort((a, b) => a.lot - b.lot)
      .map((drawn, rank) => ({ ...drawn, position: (rank + 0.5) / stratum.length })),
  )
  spread.sort((a, b) => a.position - b.position || a.lot - b.lot)
  const chosen = new Set(spread.slice(0, size).map(({ item }) => item))
  return items.filter((item) => chosen.has(item))
}
