// What instrumented code calls. Each hook gives its first argument back in a list, as `Array.of` does in its absence.

import { isNativeError, isProxy } from 'node:util/types'

/** The names of the hooks, and of the lists of constants and of sites, on `globalThis`. */
export const GLOBALS = {
  branch: '__nilBranch',
  left: '__nilLeft',
  right: '__nilRight',
  answer: '__nilAnswer',
  caught: '__nilCaught',
  constants: '__nilConstants',
  sites: '__nilSites',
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

/** What the user's code did in some calls. */
export interface Seen {
  branches: number[]
  comparisons: Comparison[]
  decisions: number[]
  caught: string[]
}

interface Recording extends Pick<Seen, 'comparisons' | 'caught'> {
  branches: Set<number>
  decisions: Set<number>
  counts: Map<number, number>
}

/** A condition that never decides one way, wherever `applies` holds. */
export interface Mutant {
  /** The decision that it is kept from. */
  decision: number
  applies(): boolean
}

let recording: Recording | undefined
let mutant: Mutant | undefined

export function setMutant(one: Mutant | undefined): void {
  mutant = one
}

function decide(value: unknown, site: number): [unknown] {
  const decision = site * 2 + (value ? 1 : 0)
  recording?.decisions.add(decision)
  return [mutant?.decision === decision && mutant.applies() ? !value : value]
}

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
    return decide(value, site)
  },
  [GLOBALS.answer]: decide,
  [GLOBALS.caught](error: unknown) {
    if (recording && isNativeError(error) && recording.caught.length < MOST_PER_SITE)
      recording.caught.push(error.message)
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
export function observeCode(): () => Seen {
  // Another copy of this module may have installed its own.
  if (Reflect.get(globalThis, GLOBALS.branch) !== HOOKS[GLOBALS.branch]) Object.assign(globalThis, HOOKS)
  const own: Recording = {
    branches: new Set(),
    decisions: new Set(),
    comparisons: [],
    caught: [],
    counts: new Map(),
  }
  recording = own
  return () => {
    recording = undefined
    lefts.clear()
    const { branches, decisions, comparisons, caught } = own
    return { branches: [...branches], decisions: [...decisions], comparisons, caught }
  }
}

/** The decision that a mutant keeps the running call from. */
export const activeMutant = () => (mutant?.applies() ? mutant.decision : undefined)

/** Adds what the user's code did in another process. */
export function recordElsewhere(seen: {
  branches: readonly number[]
  comparisons: readonly [site: number, how: string, left: unknown, right: unknown, name: string | null][]
  caught: readonly string[]
}): void {
  for (const branch of seen.branches)
    for (const set of [recording?.branches, recording?.decisions]) set?.add(branch)
  for (const [site, how, left, right, name] of seen.comparisons)
    note(site, () => normalised(site, how, left ?? undefined, right, name ?? undefined))
  recording?.caught.push(...seen.caught)
}

/** Takes on a module that another process has loaded. */
export function addModule({
  module,
  ...lists
}: {
  module: string
  constants: unknown[]
  sites: unknown[]
}): void {
  for (const kind of ['constants', 'sites'] as const)
    Reflect.set(globalThis, GLOBALS[kind], {
      ...Reflect.get(globalThis, GLOBALS[kind]),
      [module]: lists[kind],
    })
}

/** The strings and numbers in the user's modules that have been loaded. */
export function sourceConstants(): (string | number)[] {
  const byModule: Record<string, (string | number)[]> = Reflect.get(globalThis, GLOBALS.constants) ?? {}
  return Object.keys(byModule)
    .sort()
    .flatMap((module) => byModule[module] ?? [])
}

/** The user's modules that have been loaded, relative to the project. */
export const sourceModules = () => Object.keys(Reflect.get(globalThis, GLOBALS.sites) ?? {})

/** A condition in the user's source. */
export interface Site {
  id: number
  /** As `file:line`. */
  at: string
  /** The same for the conditions of one function. */
  within: string
}

/** The conditions in the user's modules that have been loaded. */
export function sourceSites(): Site[] {
  const byModule: Record<string, [id: number, line: number, within: number][]> =
    Reflect.get(globalThis, GLOBALS.sites) ?? {}
  return Object.entries(byModule).flatMap(([module, sites]) =>
    sites.map(([id, line, within]) => ({ id, at: `${module}:${line}`, within: `${module} ${within}` })),
  )
}
