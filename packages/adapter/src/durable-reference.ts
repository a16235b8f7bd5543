import type { NilHandler } from '@nil-bench/protocol'
import type { Backend } from './backend.ts'
import { sqliteBackend } from './backends/sqlite.ts'
import { createAdapter } from './create-adapter.ts'
import type { AdapterOptions } from './definition.ts'
import { REFERENCE_CRM, REFERENCE_TABLES, seedReference } from './reference.ts'
import { sqliteLedger } from './sqlite-ledger.ts'

/** The reference adapter over a CRM in `file`, with its ledger beside it. */
export async function durableReference(
  file: string,
  options: Pick<AdapterOptions, 'version' | 'token' | 'ownerToken' | 'lenientEnvelope'>,
  wrap = (backend: Backend) => backend,
): Promise<{ adapter: NilHandler; backend: Backend }> {
  // The ledger's lock comes first, so that a second server never touches the CRM.
  const ledger = sqliteLedger(`${file}.ledger`)
  const backend = wrap(sqliteBackend(file, REFERENCE_TABLES))
  await seedReference(backend)
  return { adapter: createAdapter({ ...REFERENCE_CRM, ...options, backend, ledger }), backend }
}
