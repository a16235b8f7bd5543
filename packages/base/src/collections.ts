export function mapValues<A, B>(
  object: Readonly<Record<string, A>>,
  map: (value: A, key: string) => B,
): Record<string, B> {
  // The copy has every key as an own property, so even `__proto__` is assigned as plain data.
  const mapped: Record<string, A | B> = { ...object }
  for (const key of Object.keys(object)) mapped[key] = map(object[key] as A, key)
  return mapped as Record<string, B>
}

export function filterKeys<T>(
  object: Readonly<Record<string, T>>,
  keep: (key: string, value: T) => boolean,
): Record<string, T> {
  return Object.fromEntries(Object.entries(object).filter(([key, value]) => keep(key, value)))
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, [T, ...T[]]> {
  const groups = new Map<K, [T, ...T[]]>()
  for (const item of items) {
    const key = keyOf(item)
    const group = groups.get(key)
    if (group) group.push(item)
    else groups.set(key, [item])
  }
  return groups
}

/** `Map.prototype.getOrInsertComputed`, which Node 20 lacks. */
export function getOrCreate<K, V>(map: Map<K, V>, key: K, create: () => V): V {
  const value = map.get(key) ?? create()
  map.set(key, value)
  return value
}

export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)]
}

/** The first item with each key. */
export function uniqueBy<T>(items: Iterable<T>, keyOf: (item: T) => unknown): T[] {
  return [...groupBy(items, keyOf).values()].map(([first]) => first)
}

/** Removes the first item that matches, and says whether there was one. */
export function removeFirst<T>(items: T[], matches: (item: T) => boolean): boolean {
  const index = items.findIndex(matches)
  return index >= 0 && items.splice(index, 1).length > 0
}

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, n) => total + n, 0)
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index)
}

/** Caches results in a WeakMap keyed by the argument. */
export function memoize<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const known = new WeakMap<K, V>()
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key))
    return known.get(key) as V
  }
}

/** Computes a value on first use. */
export function lazy<T>(compute: () => T): () => T {
  let known: { value: T } | undefined
  return () => {
    known ??= { value: compute() }
    return known.value
  }
}
