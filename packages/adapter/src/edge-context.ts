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

export function unguessableId(): string {
  return randomUUID().replaceAll('-', '')
}
