/** Each patch is copied at each change, so beyond this size a new base is cheaper. */
const LARGEST_PATCH = 4096

/** New values by key. `undefined` removes the key. */
export type Patch<V> = ReadonlyMap<string, V | undefined>

/** A large map with a few changes, which shares the rest with its earlier versions. */
class PatchedMap<V> implements ReadonlyMap<string, V> {
  readonly base: ReadonlyMap<string, V>
  readonly patch: Patch<V>
  readonly size: number

  constructor(base: ReadonlyMap<string, V>, patch: Patch<V>, size: number) {
    this.base = base
    this.patch = patch
    this.size = size
  }

  get(key: string): V | undefined {
    return this.patch.has(key) ? this.patch.get(key) : this.base.get(key)
  }

  has(key: string): boolean {
    return this.get(key) !== undefined
  }

  *entries(): MapIterator<[string, V]> {
    for (const entry of this.base) {
      const value = this.patch.has(entry[0]) ? this.patch.get(entry[0]) : entry[1]
      if (value !== undefined) yield [entry[0], value]
    }
    for (const [key, value] of this.patch) if (value !== undefined && !this.base.has(key)) yield [key, value]
  }

  *keys(): MapIterator<string> {
    for (const [key] of this.entries()) yield key
  }

  *values(): MapIterator<V> {
    for (const [, value] of this.entries()) yield value
  }

  [Symbol.iterator](): MapIterator<[string, V]> {
    return this.entries()
  }

  forEach(visit: (value: V, key: string, map: ReadonlyMap<string, V>) => void): void {
    for (const [key, value] of this.entries()) visit(value, key, this)
  }
}

function partsOf<V>(map: ReadonlyMap<string, V>): { base: ReadonlyMap<string, V>; patch: Patch<V> } {
  return map instanceof PatchedMap ? map : { base: map, patch: new Map() }
}

/** A map with changes, at a cost that does not depend on its size. The given map stays as it is. */
export function patched<V>(map: ReadonlyMap<string, V>, changes: Patch<V>): ReadonlyMap<string, V> {
  if (changes.size === 0) return map
  const { base, patch: earlier } = partsOf(map)
  const patch = new Map(earlier)
  let { size } = map
  for (const [key, value] of changes) {
    size += Number(value !== undefined) - Number(map.has(key))
    if (value === base.get(key)) patch.delete(key)
    else patch.set(key, value)
  }
  const result = new PatchedMap(base, patch, size)
  return patch.size > LARGEST_PATCH ? new Map(result) : result
}

/** The only keys at which two maps can differ, if they are versions of one map. */
export function patchedKeys<V>(a: ReadonlyMap<string, V>, b: ReadonlyMap<string, V>): string[] | undefined {
  if (!(a instanceof PatchedMap || b instanceof PatchedMap)) return undefined
  const [first, second] = [partsOf(a), partsOf(b)]
  if (first.base !== second.base) return undefined
  return [...new Set([...first.patch.keys(), ...second.patch.keys()])]
}
