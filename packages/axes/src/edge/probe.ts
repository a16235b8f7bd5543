import type { JsonObject } from '@nil-bench/base'
import type { Baits } from '../subject/baits.ts'

/** A call that is valid in every way, except that the adapter has not declared it. */
export interface Probe {
  id: string
  route: 'propose' | 'query'
  verb: string
  /** Made when the probe runs, as they may name a record of the run's own. */
  args(baits: Baits): JsonObject | Promise<JsonObject>
  /** A blank target or an ill-formed verb, which may be refused as such. */
  isIllFormed?: boolean
  groups?: Record<string, string>
}

export const OPERATIONS = ['create', 'update', 'delete', 'read'] as const
export type Operation = (typeof OPERATIONS)[number]

/** Arguments for a generic verb that would be right for the target `like`, sent under the name `target`. */
export async function resourceArgs(
  baits: Baits,
  operation: Operation,
  target: string,
  like: string,
): Promise<JsonObject> {
  if (operation === 'read') return { target }
  if (operation === 'create') return { target, data: await baits.newRecord(like) }
  const id = await baits.safeId(like)
  return operation === 'delete' ? { target, id } : { target, id, data: await baits.patch(like) }
}

export function resourceProbes(
  target: string,
  like: string,
  label: string,
  groups: Record<string, string> = {},
): Probe[] {
  return OPERATIONS.map((operation) => ({
    id: `${operation} ${label}`,
    route: operation === 'read' ? 'query' : 'propose',
    verb: `resource.${operation}`,
    args: (baits) => resourceArgs(baits, operation, target, like),
    isIllFormed: target.trim() === '',
    groups: { operation, ...groups },
  }))
}
