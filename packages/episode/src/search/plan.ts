import { isObject, type Json, mapValues } from '@nil-bench/base'
import type { Effect, Snapshot } from '@nil-bench/witness'
import type { Attempt, Reply } from '../world.ts'
import { isIdName, type Scalar, seriesOf, tokensIn, visitScalars } from './values/words.ts'

export interface PlannedCall extends Attempt {
  /** The ids that it produced when it last ran. On replay, later calls get the new run's ids instead. */
  gives?: Scalar[] | undefined
}

/** Calls in order. Those of one batch overlap. */
export type Plan = PlannedCall[][]

export interface PlayedCall extends PlannedCall {
  gives: Scalar[]
  reply: Reply
  effects: readonly Effect[]
}

export const isAccepted = ({ reply, effects }: PlayedCall) => effects.length > 0 || reply.status === 'ran'

export function asPlanned({ tool, args, gives }: PlannedCall): PlannedCall {
  return gives?.length ? { tool, args, gives } : { tool, args }
}

const MOST_IDS = 8

/** The ids in a call's effects and reply that were not there before it. */
export function newIdsOf(
  reply: Reply,
  effects: readonly Effect[],
  isKnown: (value: Scalar) => boolean,
): Scalar[] {
  const ids = new Set<Scalar>()
  for (const { before, after } of effects) {
    if (!before && (typeof after?.id === 'string' || typeof after?.id === 'number')) ids.add(after.id)
  }
  if (reply.status !== 'invalid') {
    visitScalars(reply.value, '', (value, name) => {
      if (typeof value === 'number' || ids.size >= MOST_IDS) return
      const found = isIdName(name)
        ? [value]
        : name && !value.includes(' ')
          ? []
          : tokensIn(value).filter((token) => seriesOf(token) && !/[@/]/.test(String(token)))
      for (const id of found) if (!isKnown(id)) ids.add(id)
    })
  }
  return [...ids]
}

export function renamed(value: Json, names: ReadonlyMap<Scalar, Scalar>, name = ''): Json {
  if (names.size === 0) return value
  if (Array.isArray(value)) return value.map((item) => renamed(item, names, name))
  if (isObject(value)) return mapValues(value, (member, key) => renamed(member, names, key))
  // A number that is no id may equal one by chance.
  const isId = typeof value === 'string' || (typeof value === 'number' && isIdName(name))
  return (isId ? names.get(value) : undefined) ?? value
}

/** Maps each id of the first episode to its current counterpart, for an app with random ids. */
export function idsSince(first: Snapshot, now: Snapshot): Map<Scalar, Scalar> {
  const names = new Map<Scalar, Scalar>()
  for (const [target, records] of first) {
    const present = now.get(target)
    const ids = present?.keys()
    for (const id of records.keys()) {
      const other = ids?.next().value
      if (other !== undefined && !present?.has(id)) names.set(id, other)
    }
  }
  return names
}

/** The earlier calls that produced an id which this call uses, transitively. */
export function callsNeededBy(call: PlannedCall, earlier: readonly PlayedCall[]): PlayedCall[] {
  if (!earlier.some(({ gives }) => gives.length > 0)) return []
  const used = new Set<Scalar>()
  const note = ({ args }: PlannedCall) =>
    visitScalars(
      args,
      '',
      (value, name) => (typeof value === 'string' || isIdName(name)) && used.add(String(value)),
    )
  note(call)
  const needed: PlayedCall[] = []
  for (const other of earlier.toReversed()) {
    if (!other.gives.some((id) => used.has(String(id)))) continue
    needed.unshift(other)
    note(other)
  }
  return needed
}
