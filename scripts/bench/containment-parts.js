// The parts of the containment benchmark that need the source. It bundles them first.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { range } from '@nil-bench/base'
import { Containment } from '../../packages/app/src/containment/containment.ts'
import { Copy } from '../../packages/app/src/restore/copy.ts'
import { Keeper } from '../../packages/app/src/restore/keeper.ts'
import { PostgresStore } from '../../packages/app/src/restore/postgres-store.ts'
import { searchOf } from '../../tests/support/apps.js'

/** The time of the example's search. Uncontained, no guard is installed and no call is followed. */
export async function exampleSearchMs(isContained) {
  const run = (_actor, work) => work()
  if (!isContained) Object.assign(Containment.prototype, { begin: async () => {}, run, setUp: run })
  await import('../../examples/support-agent/support.nil.ts')
  return (await searchOf(globalThis.definition)).ms
}

const MIGRATE_AND_SEED = [
  'DROP SCHEMA public CASCADE; CREATE SCHEMA public',
  ...range(10).map(
    (
      i,
    ) => `CREATE TABLE t${i} (id serial PRIMARY KEY, name text, parent int ${i > 0 ? `REFERENCES t${i - 1}` : ''});
      CREATE INDEX ON t${i} (name); INSERT INTO t${i} (name, parent) SELECT 'row ' || n, n FROM generate_series(1, 20) n`,
  ),
].join(';')
const THREE_WRITES =
  "UPDATE t2 SET name = 'x' WHERE id = 3; INSERT INTO t5 (name) VALUES ('x'); DELETE FROM t9 WHERE id = 4"

async function timed(work) {
  const began = performance.now()
  await work()
  return performance.now() - began
}

/** Ten chained tables with 200 rows. A restore finds the three changed rows, records them, undoes them and checks the result. */
export async function restoreTimes({ sql, connectionString: url }) {
  const folder = mkdtempSync(join(tmpdir(), 'nil-bench-'))
  const times = { migrate: [], restore: [], check: [] }
  for (const _ of range(5)) {
    for (const _ of range(10)) times.migrate.push(await timed(() => sql(MIGRATE_AND_SEED)))
    const copy = new Copy(folder, { kind: 'postgres', url }, { root: '.' })
    const keeper = new Keeper(new PostgresStore(url), 'the database', copy)
    for (const _ of range(80)) {
      times.check.push(await timed(() => keeper.begin()))
      await keeper.beforeWrite()
      await sql(THREE_WRITES)
      times.restore.push(await timed(() => keeper.undo()))
    }
    await keeper.finish()
  }
  rmSync(folder, { recursive: true })
  return times
}
