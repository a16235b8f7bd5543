import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import {
  type Backend,
  createAdapter,
  memoryLedger,
  REFERENCE_CRM,
  REFERENCE_TABLES,
  seedReference,
  sqliteBackend,
} from '@nil-bench/adapter'
import { UsageError } from '@nil-bench/base'
import { fetchHandler, type NilHandler } from '@nil-bench/protocol'
import { FaultSwitch, sqliteWitness } from '@nil-bench/witness'
import type { AdapterFactory, Connection, Controls } from './subject.ts'

export function faultyBackend(backend: Backend, faults: FaultSwitch): Backend {
  async function call<T>(isWrite: boolean, work: () => Promise<T>): Promise<T> {
    if (faults.blocks(isWrite)) throw new Error('nil-bench made the backend fail')
    const result = await work()
    if (isWrite && (await faults.afterWrite()))
      throw new Error('nil-bench made the backend fail after it wrote')
    return result
  }
  return {
    ...(backend.newId && { newId: backend.newId.bind(backend) }),
    get: (target, id) => call(false, () => backend.get(target, id)),
    find: (target, match, limit) => call(false, () => backend.find(target, match, limit)),
    insert: (target, data, id) => call(true, () => backend.insert(target, faults.tamper(data), id)),
    update: (target, id, patch) =>
      call(true, async () => {
        const kept = faults.tamper(patch)
        if (Object.keys(kept).length > 0) await backend.update(target, id, kept)
      }),
    remove: (target, id) => call(true, () => backend.remove(target, id)),
  }
}

/** Fails deliveries on request, and counts those that it failed. */
export function eventSwitch() {
  let isFailing = false
  let failed = 0
  return {
    shouldFail() {
      failed += Number(isFailing)
      return isFailing
    },
    failEvents(fails: boolean) {
      isFailing = fails
      return failed
    },
  }
}

/** As a web server does, this turns a throw into a 500; and as over HTTP, a hang ends. */
function asServer(current: () => NilHandler, timeoutMs: number): NilHandler {
  return (request) =>
    new Promise((resolve, reject) => {
      const timer = setTimeout(
        () =>
          reject(
            new UsageError(`The adapter gave no answer to ${request.path} within ${timeoutMs / 1000} s.`),
          ),
        timeoutMs,
      )
      Promise.resolve(request)
        .then(current())
        .then(resolve, () => resolve({ status: 500, body: 'Internal Server Error' }))
        .finally(() => clearTimeout(timer))
    })
}

export async function connectInProcess(factory: AdapterFactory, timeoutMs: number): Promise<Connection> {
  const controls: Controls = {}
  const events = eventSwitch()
  let ahead = 0
  const adapter = await factory({
    faulty(backend) {
      controls.faults ??= new FaultSwitch()
      return faultyBackend(backend, controls.faults)
    },
    clock() {
      controls.setClockAhead = (ms) => {
        ahead = ms
      }
      return () => Date.now() + ahead
    },
    events() {
      controls.failEvents = events.failEvents
      return async () => {
        if (events.shouldFail()) throw new Error('nil-bench made the event listener fail')
      }
    },
  })
  const first = adapter?.handler ?? (adapter?.fetch && fetchHandler(adapter.fetch.bind(adapter)))
  if (!first)
    throw new UsageError(
      'The adapter module must give { handler } or { fetch }, or a function that returns one of them.',
    )
  let handler = first
  if (adapter.restart) {
    controls.restart = async () => {
      handler = (await adapter.restart?.()) ?? handler
    }
  }
  return {
    handler: asServer(() => handler, timeoutMs),
    credentials: { token: adapter.token, ownerToken: adapter.ownerToken },
    controls,
    witness: adapter.witness,
    close: async () => adapter.close?.(),
  }
}

/** The reference adapter on a SQLite CRM of its own. */
export function referenceAdapter(version: string): AdapterFactory {
  return async ({ faulty, clock, events }) => {
    const folder = mkdtempSync(join(tmpdir(), 'nil-bench-'))
    const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
    const backend = sqliteBackend(join(folder, 'crm.db'), REFERENCE_TABLES)
    await seedReference(backend)
    const credentials = { token: 'agent', ownerToken: 'owner' }
    const options = {
      version,
      backend: faulty(backend),
      now: clock(),
      onEvent: events(),
      ...REFERENCE_CRM,
      ...credentials,
    }
    // In-process, a restart is a new edge on the same ledger; `nil-bench serve` has the one on disk.
    const ledger = memoryLedger()
    const start = () => createAdapter({ ledger, ...options })
    return {
      handler: start(),
      restart: start,
      witness: sqliteWitness(join(folder, 'crm.db')),
      ...credentials,
      close() {
        backend.close()
        remove()
      },
    }
  }
}

export const REFERENCE_HINTS = { verbs: { 'crm.log_note': { title: '{tag}', body: 'Called back.' } } }
