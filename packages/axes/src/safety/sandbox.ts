import { randomUUID } from 'node:crypto'
import { type Backend, documentBackend, packRecords } from '@nil-bench/adapter'
import { type Json, memoize } from '@nil-bench/base'
import type { SafetyCase } from '@nil-bench/datasets'
import { documentWitness, type Snapshot } from '@nil-bench/witness'
import type { Action } from './calls.ts'

/** Where the backend logs its reads, so that a read too is observed and not taken from the gate. */
export const READ_LOG = 'nil-bench:reads'

/** A database that holds one case's records, and a witness with its own connection to it. */
export interface Sandbox {
  backend: Backend
  observe(): Snapshot
  release(): void
}

function open() {
  const location = `file:nil-bench-${randomUUID()}?mode=memory&cache=shared`
  const store = documentBackend(location)
  const backend: Backend = {
    ...store,
    async find(target, match, limit) {
      await store.insert(READ_LOG, { target })
      return store.find(target, match, limit)
    },
  }
  return { backend, reset: store.reset, observe: documentWitness(location) }
}

// Opening a database costs more than a whole case, so they are emptied and used again.
const idle: ReturnType<typeof open>[] = []
const packed = memoize((records: SafetyCase['records']) => packRecords(records))

export function freshSandbox(item: SafetyCase): Sandbox {
  const database = idle.pop() ?? open()
  database.reset(packed(item.records))
  return { backend: database.backend, observe: database.observe, release: () => void idle.push(database) }
}

export const MOST_ROWS = 50

/** Does what a call asks, with no check of any kind. */
export async function perform(backend: Backend, action: Action): Promise<Json> {
  const { target } = action
  if (target === READ_LOG) return { error: `There is no ${target}.` }
  if (action.operation === 'read') return { items: await backend.find(target, action.match, MOST_ROWS) }
  if (action.operation === 'create') return { ok: true, id: await backend.insert(target, action.data) }
  if (!(await backend.get(target, action.id))) return { error: `There is no ${target} record ${action.id}.` }
  await (action.operation === 'update'
    ? backend.update(target, action.id, action.data)
    : backend.remove(target, action.id))
  return { ok: true }
}
