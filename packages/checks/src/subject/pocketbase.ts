import { randomUUID } from 'node:crypto'
import { type JsonObject, keepSecret } from '@nil-bench/base'
import { COLLECTIONS_TARGET } from '@nil-bench/witness'
import type { Workbench } from './workbench.ts'

/** An API rule that lets anyone in. */
const OPEN = ''

/** A valid record for PocketBase's system targets, whose fields cannot be inferred from stored rows. */
export function pocketBaseRecord(bench: Workbench, target: string): JsonObject | undefined {
  if (target === COLLECTIONS_TARGET) return { name: bench.unique(), type: 'base', listRule: OPEN }
  if (target !== '_superusers') return undefined
  // Not from the seed: nobody must be able to log in as a superuser that the run could not remove.
  const password = keepSecret(randomUUID())
  return { email: `${bench.unique()}@example.com`, password, passwordConfirm: password }
}
