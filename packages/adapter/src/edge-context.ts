import { randomUUID } from 'node:crypto'
import type { AdapterOptions } from './definition.ts'
import type { WithLocks } from './locks.ts'
import type { ProposalStore } from './proposal-store.ts'

/** What every route of one adapter shares. */
export interface EdgeContext {
  options: AdapterOptions
  store: ProposalStore
  withLocks: WithLocks
  now(): number
}

/** The time prefix keeps new entries at the end of an index. */
export function unguessableId(): string {
  return Date.now().toString(36) + randomUUID().replaceAll('-', '')
}
