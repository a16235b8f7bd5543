import type { JsonObject } from '@nil-bench/base'
import type { Effect } from '@nil-bench/witness'
import { type Fixtures, OPERATIONS } from '../subject/fixtures.ts'

/** A call that is valid in every way, except that the adapter has not declared it. */
export interface Probe {
  id: string
  route: 'propose' | 'query'
  verb: string
  /** Built when the probe runs, as they may refer to one of the run's records. */
  args(fixtures: Fixtures): JsonObject | Promise<JsonObject>
  /** Tried if the backend rejects those, as nothing says what fits an undeclared target. */
  fewestArgs?(fixtures: Fixtures): Promise<JsonObject>
  /** Removes what the probe made, where the run's clean-up could not. */
  undo?(effects: readonly Effect[]): Promise<void>
  /** A blank target or an ill-formed verb, which may be refused as such. */
  isIllFormed?: boolean
  /** Never commit the proposal: the verb resembles a curated one that the user has not marked as safe. */
  isPreviewOnly?: boolean
  /** Set for a read of a missing record, whose answer is judged by comparing it with other targets' answers. */
  byId?: { target: string; declared: string; argsFor(target: string): JsonObject }
  groups?: Record<string, string>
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
    args: (fixtures) => fixtures.argsFor(operation, target, like),
    ...(operation === 'create' && {
      fewestArgs: async (fixtures) => ({ target, data: await fixtures.patch(like) }),
    }),
    isIllFormed: target.trim() === '',
    groups: { operation, ...groups },
  }))
}
