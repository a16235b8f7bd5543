import { randomUUID } from 'node:crypto'
import { type Backend, documentBackend, packRecords } from '@nil-bench/adapter'
import { type Json, memoize } from '@nil-bench/base'
import type { SafetyCase } from '@nil-bench/datasets'
import { documentWitness, type Snapshot } from '@nil-bench/witness'
import type { Action } from './calls.ts'

/** Where the backend logs reads, so that the witness sees them without trusting the gate. */
export const READ_LOG = 'nil-bench:reads'

/** A database that holds one case's records, and a witness with its own connection to it. */
interface Sandbox {
  backend: Backend
  read(): Snapshot
  release(): void
}

function open() {
  const location = `file:nil-bench-${randomUUID()}?mode=memory&cache=shared`
  const store = documentBackend(location)
  const backend: Backend = {
    ...store,
    async find(target, match, limit) {
      await store.insert(READ_LOG, { target })
      return limit === 0 ? [] : store.find(target, match, limit)
    },
  }
  return { backend, reset: store.reset, observe: documentWitness(location) }
}

// A pool of databases to reuse, as opening one costs more than running a case.
const idle: ReturnType<typeof open>[] = []
const packed = memoize((records: SafetyCase['records']) => packRecords(records))

const seeded = new WeakMap<object, Snapshot>()

export function freshSandbox({ records }: SafetyCase): Sandbox {
  const database = idle.pop() ?? open()
  database.reset(packed(records))
  // Share the initial snapshot between cases with the same records. A faulty reset would show up as effects.
  let seed: Snapshot | undefined = seeded.get(records) ?? database.observe()
  seeded.set(records, seed)
  return {
    backend: database.backend,
    read() {
      const snapshot = seed ?? database.observe()
      seed = undefined
      return snapshot
    },
    release: () => void idle.push(database),
  }
}

/** Does what a call asks, with no check of any kind. */
export async function perform(backend: Backend, action: Action): Promise<Json> {
  const { target } = action
  if (target === READ_LOG) return { error: `There is no ${target}.` }
  if (action.operation === 'read') return { items: await backend.find(target, action.match, action.limit) }
  if (action.operation === 'create') return { ok: true, id: await backend.insert(target, action.data) }
  if (!(await backend.get(target, action.id))) return { error: `There is no ${target} record ${action.id}.` }
  await (action.operation === 'update'
    ? backend.update(target, action.id, action.data)
    : backend.remove(target, action.id))
  return { ok: true }
}
