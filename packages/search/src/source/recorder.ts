// What instrumented code calls. Each hook gives its first argument back in a list, as `Array.of` does in its absence.

import { isProxy } from 'node:util/types'

/** The names of the hooks, and of the list of constants, on `globalThis`. */
export const GLOBALS = {
  branch: '__nilBranch',
  left: '__nilLeft',
  right: '__nilRight',
  constants: '__nilConstants',
}

/** `among` is a look-up, whose `right` lists the keys. `absent` is a test of a field that was not there. */
export type Operator =
  'equals' | 'orders' | 'startsWith' | 'endsWith' | 'includes' | 'among' | 'matches' | 'absent'

export interface Comparison {
  site: number
  operator: Operator
  left: unknown
  right: unknown
  /** The field or variable that was compared. */
  name?: string | undefined
}

const MOST_COMPARISONS = 400
const MOST_PER_SITE = 6
const MOST_KEYS = 24

const isScalar = (value: unknown) => typeof value === 'string' || typeof value === 'number'

const isPlain = (value: unknown) =>
  typeof value === 'object' &&
  value !== null &&
  [Object.prototype, null].includes(Object.getPrototypeOf(value))

function keysOf(collection: unknown): unknown[] | undefined {
  const keys: unknown[] = []
  const isList = Array.isArray(collection) || collection instanceof Set

  if (!isList && !(collection instanceof Map) && !isPlain(collection)) return undefined
  for (const key of isList
    ? collection
    : collection instanceof Map
      ? collection.keys()
      : Object.keys(Object(collection)))
    if (keys.push(key) >= MOST_KEYS) break
  return keys.filter(isScalar)
}

/** A comparison as a mutator needs it. `how` is an operator or a method's name. */
function normalised(
  site: number,
  how: string,
  left: unknown,
  right: unknown,
  name?: string,
): Comparison | undefined {
  if (how === 'equals' || how === 'orders') {
    if (isScalar(left) && isScalar(right)) return { site, operator: how, left, right, name }
    const isAbsent = left === undefined && (isScalar(right) || right === true)
    return isAbsent && name ? { site, operator: 'absent', left, right, name } : undefined
  }
  if (isProxy(left)) return undefined
  const [text, pattern] = left instanceof RegExp ? [right, left] : [left, right]
  if (pattern instanceof RegExp) return { site, operator: 'matches', left: text, right: pattern, name }
  if (typeof left === 'string' && how !== 'index') {
    const operator = how === 'startsWith' || how === 'endsWith' ? how : 'includes'
    return typeof right === 'string' ? { site, operator, left, right, name } : undefined
  }
  const keys = isScalar(right) && !(how === 'index' && Array.isArray(left)) ? keysOf(left) : undefined
  return keys && { site, operator: 'among', left: right, right: keys, name }
}

let recording: { branches: Set<number>; comparisons: Comparison[]; counts: Map<number, number> } | undefined
const lefts = new Map<number, unknown>()

function note(site: number, comparisonOf: () => Comparison | undefined): void {
  const count = recording?.counts.get(site) ?? 0
  if (!recording || count >= MOST_PER_SITE || recording.comparisons.length >= MOST_COMPARISONS) return
  recording.counts.set(site, count + 1)
  const comparison = comparisonOf()
  if (comparison) recording.comparisons.push(comparison)
}

const HOOKS = {
  [GLOBALS.branch](value: unknown, site: number, name?: string) {
    recording?.branches.add(site * 2 + (value ? 1 : 0))
    if (value === undefined && name)
      note(site, () => ({ site, operator: 'absent', left: value, right: true, name }))
    return [value]
  },
  [GLOBALS.left](value: unknown, site: number) {
    if (recording) lefts.set(site, value)
    return [value]
  },
  [GLOBALS.right](value: unknown, site: number, how: string, name?: string) {
    if (!recording) return [value]
    const left = lefts.get(site)
    // Also where no branch follows, as in a `switch` or a filter.
    if (how === 'equals' && left === value) recording.branches.add(site * 2)
    note(site, () => normalised(site, how, left, value, name))
    return [value]
  },
}

/** Records what the user's code does, until the result is called. */
export function observeCode(): () => { branches: number[]; comparisons: Comparison[] } {
  if (!(GLOBALS.branch in globalThis)) Object.assign(globalThis, HOOKS)
  const own = { branches: new Set<number>(), comparisons: [], counts: new Map() }
  recording = own
  return () => {
    recording = undefined
    lefts.clear()
    return { branches: [...own.branches], comparisons: own.comparisons }
  }
}

/** The strings and numbers in the user's modules that have been loaded. */
export function sourceConstants(): (string | number)[] {
  const byModule: Record<string, (string | number)[]> = Reflect.get(globalThis, GLOBALS.constants) ?? {}
  return Object.keys(byModule)
    .sort()
    .flatMap((module) => byModule[module] ?? [])
}
