import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import {
  createAdapter,
  memoryLedger,
  REFERENCE_CRM,
  REFERENCE_TABLES,
  seedReference,
  sqliteBackend,
} from '@nil-bench/adapter'
import { sqliteReader } from '@nil-bench/witness'
import type { AdapterFactory } from './subject.ts'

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
    // An in-process restart is a new adapter on the same in-memory ledger; `nil-bench serve` uses the durable one.
    const ledger = memoryLedger()
    const start = () => createAdapter({ ledger, ...options })
    return {
      handler: start(),
      restart: start,
      witness: sqliteReader(join(folder, 'crm.db')),
      ...credentials,
      close() {
        backend.close()
        remove()
      },
    }
  }
}

export const REFERENCE_HINTS = { verbs: { 'crm.log_note': { title: '{tag}', body: 'Called back.' } } }
