import { resolve } from 'node:path'
import type { PoolClient } from 'pg'
import { type ReadBackend, watchable } from '../backend.ts'
import type { Skips } from '../watch.ts'
import { type DatabaseCopy, readDatabase } from './database.ts'
import { BLIND_SPOTS } from './index.ts'

interface Queries {
  query(text: string, values?: never): Promise<unknown>
  exec(text: string): Promise<unknown[]>
}

/** An open database of @electric-sql/pglite. */
export interface PgliteHandle extends Queries {
  readonly dataDir?: string | undefined
  isInTransaction(): boolean
  transaction<T>(work: (inner: Queries) => Promise<T>): Promise<T>
}

export const isPglite = (source: object): source is PgliteHandle =>
  'dumpDataDir' in source && 'exec' in source

// The app may have taken on a role, or changed how values are written.
const OWN_SETTINGS = `SET LOCAL SESSION AUTHORIZATION postgres; SET LOCAL ROLE NONE; SET LOCAL row_security = off;
  SET LOCAL extra_float_digits = 3; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL TimeZone = UTC;
  SET LOCAL standard_conforming_strings = on; SET LOCAL search_path = public`

/** PGlite has one session, which is the app's too. So each query runs apart, and leaves no setting or transaction behind. */
async function apart(db: PgliteHandle, run: (inner: Queries) => Promise<unknown>): Promise<unknown> {
  const own = (inner: Queries) => inner.exec(OWN_SETTINGS).then(() => run(inner))
  const isInside =
    db.isInTransaction() && (await db.exec('SAVEPOINT nil_bench').catch(() => void db.exec('ROLLBACK')))
  if (!isInside) return db.transaction(own)
  return own(db).finally(() => db.exec('ROLLBACK TO nil_bench; RELEASE nil_bench'))
}

/** As much of a client of `pg` as nil-bench's queries use. */
export function pgliteClient(handle: () => PgliteHandle): PoolClient {
  async function query(given: string | { text: string; values?: never }, listed?: never) {
    const { text, values = listed } = typeof given === 'string' ? { text: given } : given
    if (/^(BEGIN ISOLATION|COMMIT$|ROLLBACK$)/.test(text)) return {}
    return apart(handle(), async (db) => (values ? db.query(text, values) : (await db.exec(text)).at(-1)))
  }
  return { query } as unknown as PoolClient
}

/** By its folder, the handle with which the app has last opened a database. */
export const pgliteHandles = new Map<string, PgliteHandle>()

/** Reads every table of a PGlite database, through the app's own handle. */
export function pgliteWitness(handle: PgliteHandle): ReadBackend {
  const client = pgliteClient(() => handle)
  function watch(skips: Skips) {
    let copy: DatabaseCopy | undefined
    async function read() {
      // A transaction's own writes do not move its snapshot on.
      const isOpen = handle.isInTransaction()
      const now = await readDatabase(client, undefined, skips, isOpen ? undefined : copy)
      copy = isOpen ? undefined : now
      return now.targets
    }
    return { read }
  }
  const folder = handle.dataDir?.replace(/^file:\/\//, '')
  const path = folder && !folder.includes('://') ? resolve(folder) : undefined
  if (path) pgliteHandles.set(path, handle)
  return watchable(watch, {
    label: 'pglite',
    isComplete: true,
    blindSpots: BLIND_SPOTS,
    database: path ? { kind: 'pglite', path } : { kind: 'pglite-handle', handle },
  })
}
