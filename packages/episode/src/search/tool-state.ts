import type { ToolSpec } from '../world.ts'
import type { Mutation } from './mutations.ts'
import type { PlannedCall } from './plan.ts'
import { rootSlot, type Slot } from './values/slot.ts'

/** A call to mutate, with its mutations. */
export interface Base {
  call: PlannedCall
  mutations: Mutation[]
  /** Whether it was the first to get its kind of reply. */
  isNewWay?: boolean
}

/** What the search knows of one tool. */
export interface ToolState {
  name: string
  root: Slot
  /** Presumed reads are still called, only less often. */
  isRead: boolean
  /** A task's call of it, or else the best guess at one. Shrinking moves arguments towards it. */
  plain?: PlannedCall
  guessed: Base[]
  accepted: Base[]
  refused: Base[]
  /** Accepted calls with the largest number that was found to pass. */
  peaks: PlannedCall[]
  /** Accepted calls that did something new. */
  variants: PlannedCall[]
  /** The targets that it has written, or whose new records it has used. */
  targets: Set<string>
}

export function newToolState({ name, inputSchema, effect }: ToolSpec): ToolState {
  return {
    name,
    root: rootSlot(name, inputSchema),
    isRead: effect === 'read',
    guessed: [],
    accepted: [],
    refused: [],
    peaks: [],
    variants: [],
    targets: new Set(),
  }
}
