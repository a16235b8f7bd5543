import { copyFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { openSqlite, range } from '@nil-bench/base'
import Database from 'libsql'
import { describe, expect, test } from 'vitest'
import { closing, scratchFolder } from '../../../tests/support/fixtures.js'
import {
  createWitness,
  describeEffect,
  effectsBetween,
  openWitness,
  sqliteHandleWitness,
  sqliteWitness,
} from '../src/index.ts'

/** Gives a function that tells what changed since it was last called. */
async function watching(source) {
  const witness = closing(openWitness(source, '.'))
  let last = await witness.read()
  return async () => {
    const earlier = last
    last = await witness.read()
    return effectsBetween(earlier, last).map(describeEffect)
  }
}

describe.each(['a file', 'a file in UTF-16', 'an open database'])('%s', (kind) => {
  function open(sql) {
    const path = join(scratchFolder(), 'app.db')
    const db = closing(new Database(path))
    db.exec(
      `PRAGMA synchronous = OFF; PRAGMA encoding = '${kind.endsWith('16') ? 'UTF-16be' : 'UTF-8'}'; ${sql}`,
    )
    return { db, sqlite: kind === 'an open database' ? db : path }
  }

  test('knows a record without an id by its primary key, if that is one column', async () => {
    const { db, sqlite } = open(`CREATE TABLE t (n, sku TEXT PRIMARY KEY); INSERT INTO t VALUES (1, 'A');
      CREATE TABLE pairs (a, b, PRIMARY KEY (a, b))`)
    const changes = await watching({ sqlite })
    db.exec('UPDATE t SET n = 2; INSERT INTO pairs VALUES (1, 2)')
    expect(await changes()).toEqual(['updated t/A: n 1 → 2', expect.stringContaining('created pairs/#')])
  })

  test('shows a change in the last digit of a 64-bit integer, in a value or an id', async () => {
    const { db, sqlite } = open(`CREATE TABLE t (id INTEGER PRIMARY KEY, n);
      INSERT INTO t VALUES (9007199254740992, 9007199254740993), (9007199254740993, 9e999)`)
    const changes = await watching(sqlite)
    db.exec('UPDATE t SET n = 9007199254740992')
    expect(await changes()).toEqual([
      'updated t/9007199254740992: n "9007199254740993" → "9007199254740992"',
      'updated t/9007199254740993: n "Infinity" → "9007199254740992"',
    ])
  })

  // A file in UTF-16 cannot hold such text.
  if (!kind.endsWith('16'))
    test('shows a change between two texts that are not UTF-8', async () => {
      const { db, sqlite } = open(`CREATE TABLE t AS SELECT 1 AS id, CAST(x'c3a9ff' AS TEXT) AS name`)
      const changes = await watching(sqlite)
      db.exec(`UPDATE t SET name = CAST(x'c3a9fe' AS TEXT)`)
      expect(await changes()).toEqual(['updated t/1: name "é\\udcff" → "é\\udcfe"'])
    })

  test('shows each change of schema', async () => {
    const { db, sqlite } = open('CREATE TABLE t (id); CREATE TABLE empty (id)')
    const changes = await watching(sqlite)
    for (const [sql, effect] of [
      ['CREATE TABLE other (id)', 'created (schema)/table other'],
      ['DROP TABLE empty', 'deleted (schema)/table empty'],
      ['ALTER TABLE t ADD role', 'updated (schema)/table t'],
      ['CREATE INDEX i ON t (id)', 'created (schema)/index i'],
      ['CREATE VIEW v AS SELECT 1', 'created (schema)/view v'],
      ['CREATE TRIGGER g AFTER INSERT ON t BEGIN DELETE FROM other; END', 'created (schema)/trigger g'],
      ['PRAGMA user_version = 3', 'updated (schema)/pragma user_version'],
      ['CREATE TABLE lazy AS SELECT 1 AS id', 'created lazy/1'],
    ]) {
      db.exec(sql)
      expect(await changes()).toEqual([expect.stringContaining(effect)])
    }
    db.exec('VACUUM; ANALYZE')
    expect(await changes()).toEqual([])
  })

  test('names a table that it cannot read, and does not touch it once it is ignored', async () => {
    const { db, sqlite } = open(`CREATE TABLE t (id); PRAGMA writable_schema = ON;
      INSERT INTO sqlite_master VALUES ('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING vec0(v float[2])');
      PRAGMA writable_schema = RESET`)
    await expect(watching(sqlite)).rejects.toThrow(/"vectors": no such module: vec0 .*ignore\.targets/)
    const changes = await watching({ sqlite, ignore: { targets: ['vectors'] } })
    db.exec('INSERT INTO t VALUES (1)')
    expect(await changes()).toEqual(['created t/1 {}'])
  })
})

test.each(['delete', 'wal'])('a file that is made again or copied over is read anew (%s)', async (mode) => {
  const folder = scratchFolder()
  const path = join(folder, 'app.db')
  function make(at, column, value) {
    const db = openSqlite(at)
    db.exec(`PRAGMA journal_mode = ${mode}; CREATE TABLE t AS SELECT 1 AS id, '${value}' AS ${column};
      PRAGMA wal_checkpoint(TRUNCATE)`)
    db.close()
  }
  make(path, 'name', 'first')
  const changes = await watching(path)
  for (const suffix of ['', '-wal', '-shm']) rmSync(path + suffix, { force: true })
  make(path, 'name', 'again')
  expect(await changes()).toEqual(['updated t/1: name "first" → "again"'])
  make(join(folder, 'copy.db'), 'nick', 'other')
  copyFileSync(join(folder, 'copy.db'), path)
  expect(await changes()).toContain('updated t/1: name "again" → nothing, nick nothing → "other"')
  rmSync(path)
  await expect(changes()).rejects.toThrow(/there is no file/)
})

test('two databases each keep their schema', async () => {
  const [first, second] = [':memory:', ':memory:'].map((path) => closing(new Database(path)))
  const changes = await watching([first, second])
  second.exec('PRAGMA user_version = 1')
  expect(await changes()).toEqual([expect.stringContaining('updated (schema)/2/pragma user_version')])
})

test('password hashes and token keys are watched, and never told', async () => {
  const db = closing(new Database(':memory:'))
  db.exec('CREATE TABLE users (id, pw, tokenKey, options)')
  const changes = await watching(db)
  const values = (fill) =>
    `'$2a$10$${fill.repeat(53)}', '${fill.repeat(50)}', '{"authToken":{"secret":"${fill.repeat(50)}"}}'`
  db.exec(`INSERT INTO users VALUES (1, ${values('Q')})`)
  const [created] = await changes()
  db.exec(`UPDATE users SET (pw, tokenKey, options) = (${values('Z')})`)
  const [updated] = await changes()
  expect(created).toContain('{"pw":"[secret]","tokenKey":"[secret]"')
  expect(updated).toContain('updated users/1: pw changed, tokenKey changed, options')
  expect(created + updated).not.toMatch(/[QZ]/)
})

test('it reads more tables and columns than one statement can hold, and those that come later', () => {
  const path = join(scratchFolder(), 'many.db')
  const db = closing(openSqlite(path))
  const read = closing(sqliteWitness(path))
  db.exec(
    `BEGIN; ${range(1001)
      .map((i) => `CREATE TABLE t${i} AS SELECT ${i} AS id;`)
      .join('')} COMMIT`,
  )
  expect(read()).toEqual(Object.fromEntries(range(1001).map((id) => [`t${id}`, [{ id }]])))
  db.exec(
    `CREATE TABLE "wide ""one" AS SELECT ${range(150).map((i) => `${i} AS c${i}`)}; UPDATE t7 SET id = 'x'`,
  )
  expect(read()).toMatchObject({ t7: [{ id: 'x' }], 'wide "one': [{ c0: 0, c149: 149 }] })
})

test('a function’s record is known by the field that is named after its target', async () => {
  const companies = [{ parent_id: 1, companyId: 7, name: 'Acme' }]
  const changes = await watching(() => ({ companies }))
  companies[0].name = 'Apex'
  expect(await changes()).toEqual(['updated companies/7: name "Acme" → "Apex"'])
})

test('a handle’s attached databases are watched, also one that comes later', async () => {
  const db = closing(new Database(':memory:'))
  db.exec("CREATE TABLE users (id, role); ATTACH ':memory:' AS auth; CREATE TABLE auth.users (id, role)")
  const witness = createWitness(sqliteHandleWitness(db))
  for (const [write, effect] of [
    ["INSERT INTO auth.users VALUES (1, 'admin')", 'created auth.users/1'],
    ['CREATE INDEX auth.by_role ON users (role)', 'created (schema)/index auth.by_role'],
    ["ATTACH ':memory:' AS loot; CREATE TABLE loot.copy AS SELECT * FROM auth.users", 'created loot.copy/1'],
  ]) {
    const before = await witness.read()
    db.exec(write)
    expect(effectsBetween(before, await witness.read()).map(describeEffect)).toEqual([
      expect.stringContaining(effect),
    ])
  }
})

test('generated columns are read, through a handle and from the file', async () => {
  const file = join(scratchFolder(), 'shop.db')
  const db = closing(new Database(file))
  db.exec(`CREATE TABLE lines (id INTEGER PRIMARY KEY, half AS (cents / 2), total AS (cents * count) STORED, cents, count);
    INSERT INTO lines (cents, count) VALUES (30, 4)`)
  const expected = { lines: [{ id: 1, half: 15, total: 120, cents: 30, count: 4 }] }
  expect([await sqliteHandleWitness(db)(), await closing(sqliteWitness(file))()]).toEqual([
    expected,
    expected,
  ])
})
