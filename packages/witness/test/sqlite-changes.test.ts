import { join } from 'node:path'
import { openSqlite } from '@nil-bench/base'
import Database from 'libsql'
import { expect, test } from 'vitest'
import { closing, scratchFolder } from '../../../tests/support/fixtures.js'
import { comparingReads, sqliteWrites } from '../../../tests/support/random-writes.js'
import { seeds } from '../../../tests/support/sweep.js'
import {
  createWitness,
  effectsBetween,
  sqliteHandleWitness,
  sqliteReader,
  sqliteWitness,
} from '../src/index.ts'

const SEEDS = seeds(1, 10).length
const cases = ['wal', 'delete'].flatMap((mode) => Array.from({ length: SEEDS }, (_, i) => [mode, i + 1]))

test.for(cases)('reading the changed pages equals reading by SQL (%s, seed %i)', async ([mode, seed]) => {
  const path = join(scratchFolder(), 'random.db')
  const db = closing(new Database(path))
  const check = comparingReads(closing(sqliteWitness(path)), () => sqliteHandleWitness(db))
  for (const statements of sqliteWrites(mode, seed, 60)) {
    for (const sql of statements) db.exec(sql)
    await check(statements.join(';\n'))
  }
})

test.for([
  ['wal', ''],
  ['wal', 'WITHOUT ROWID'],
  ['delete', ''],
  ['delete', 'WITHOUT ROWID'],
])('a write to an old row leaves the other rows unread and uncopied (%s %s)', async ([mode, kind]) => {
  const path = join(scratchFolder(), 'large.db')
  const db = closing(openSqlite(path))
  db.exec(`PRAGMA journal_mode = ${mode}; PRAGMA synchronous = OFF;
    CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT) ${kind};
    INSERT INTO t SELECT value, printf('%.40c', 'x') FROM generate_series(1, 5000)`)
  const read = closing(sqliteWitness(path))
  const [watcher, witness] = [closing(sqliteReader(path)).watch(() => false), createWitness(read)]
  watcher.read()
  const before = await witness.read()
  for (const id of [7, 2500, 4999]) {
    db.exec(`UPDATE t SET name = 'stray' WHERE id = ${id}`)
    expect(watcher.read().get('t').change).toMatchObject({
      removed: [{ id }],
      added: [{ id, name: 'stray' }],
    })
    await witness.read()
  }
  const after = await witness.read()
  expect(effectsBetween(before, after).map(({ id }) => id)).toEqual(['7', '2500', '4999'])
  expect(after.get('t').base).toBe(before.get('t'))
})
