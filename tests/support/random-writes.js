import assert from 'node:assert/strict'
import fc from 'fast-check'
import { createWitness, effectsBetween } from '../../packages/witness/src/index.ts'

const sorted = (entries) => [...entries].sort(([a], [b]) => (a < b ? -1 : 1))
// A sequence moves before its transaction ends, and a witness that remembers sees that only afterwards.
const unplaced = ([id, { position: _, ...record }]) => [id, record]
const plain = (snapshot) =>
  sorted(snapshot).map(([target, records]) => [target, records.size, sorted(records).map(unplaced)])
const told = (effects) =>
  sorted(effects.map(({ target, id, before, after }) => [`${target}/${id}`, before, after]))

function assertSame(actual, expected, what, writes) {
  if (JSON.stringify(actual) === JSON.stringify(expected)) return
  const [ours, theirs] = [actual, expected].map((list) => list.flat(2).map((item) => JSON.stringify(item)))
  const at = ours.findIndex((item, i) => item !== theirs[i])
  assert.fail(`${what} after\n${writes}\nread ${ours[at]?.slice(0, 400)}\nnot  ${theirs[at]?.slice(0, 400)}`)
}

/** Gives a check that a witness which remembers sees the same records and effects as one that starts afresh. */
export function comparingReads(remembering, openFresh) {
  const witness = createWitness(remembering)
  const history = []
  return async (writes) => {
    const fresh = createWitness(openFresh())
    const now = { kept: await witness.read(), whole: await fresh.read() }
    await fresh.close()
    assertSame(plain(now.kept), plain(now.whole), 'records differ', writes)
    // Against an older snapshot too, which later reads must have left as it was.
    for (const then of history) {
      const [kept, whole] = ['kept', 'whole'].map((way) => told(effectsBetween(then[way], now[way])))
      assertSame(kept, whole, 'effects differ', writes)
    }
    history[Math.min(history.length, 1)] = now
  }
}

/** Seeded choices. */
export function dice(seed) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 20_000 })
  let at = 0
  const below = (limit) => numbers[at++ % numbers.length] % limit
  return { below, pick: (items) => items[below(items.length)] }
}

const SQLITE_TABLES = {
  plain: '(id INTEGER PRIMARY KEY, k INT, v, r REAL)',
  clustered: '(v, id TEXT, k INT, r REAL, PRIMARY KEY (id)) WITHOUT ROWID',
  composite:
    '(k INT, twice AS (k * 2), id, v, saved AS (k + 1) STORED, r REAL, PRIMARY KEY (r DESC, id)) WITHOUT ROWID',
  repeated: '(id INT, k INT, v, r REAL)',
  keyless: '(k INT, v, r REAL)',
}

const SQLITE_VALUES = [
  'NULL',
  '0',
  '1',
  '-129',
  '8388608',
  '140737488355328',
  '9007199254740993',
  '-9223372036854775808',
  '0.1 + 0.2',
  '1e-310',
  '1.7976931348623157e308',
  '-9e999',
  "''",
  "'é😀' || char(0) || '\"'",
  "CAST(x'61ff80c3' AS TEXT)",
  "x'00ff'",
]

/** Lists of SQL statements that split, merge, free and move pages. A witness reads after each list. */
export function* sqliteWrites(journalMode, seed, steps) {
  const { below, pick } = dice(seed)
  const names = Object.keys(SQLITE_TABLES)
  const value = () =>
    below(3) ? pick(SQLITE_VALUES) : `printf('%.${pick([30, 100, 470, 1500, 9000])}c', '${pick('abc')}')`
  const some = () =>
    pick([`k = ${below(400)}`, `k = ${below(400)}`, `k % 37 = ${below(37)}`, `k / 60 = ${below(7)}`])
  const insert = (table, count) => {
    const from = below(400)
    const id = {
      plain: `k * ${pick(['1', '1', '-3', '9007199254740993'])}`,
      clustered: `(k * 7919 % 1009) || '${'-'.repeat(pick([0, 0, 20, 300]))}'`,
      repeated: `k + ${pick([0, 1000, 2000, 3000])}`,
      composite: 'k',
    }[table]
    return `WITH RECURSIVE n(k) AS (SELECT ${from} UNION ALL SELECT k + 1 FROM n WHERE k < ${from + count - 1})
      INSERT OR REPLACE INTO ${table} (${id ? 'id,' : ''} k, v, r)
      SELECT ${id ? `${id},` : ''} k, CASE WHEN k % 9 = 0 OR ${count} < 5 THEN ${value()} ELSE 'row ' || k END, k % 5 / 2.0 FROM n`
  }
  const create = (table) => `CREATE TABLE ${table} ${SQLITE_TABLES[table]}`
  let added = 0
  const write = (table = pick(names)) =>
    pick([
      () => insert(table, pick([1, 1, 3, 40, 120])),
      () => `UPDATE ${table} SET v = ${value()} WHERE ${some()}`,
      () => `DELETE FROM ${table} WHERE ${some()}`,
      // The same length, so that only the last overflow page changes.
      () =>
        `UPDATE ${table} SET v = substr(v, 1, length(v) - 1) || '${pick('xyz')}' WHERE typeof(v) = 'text' AND length(v) > 400`,
    ])()
  const rare = (table = pick(names)) =>
    pick([
      () => 'VACUUM',
      () => 'PRAGMA incremental_vacuum',
      () => `PRAGMA wal_checkpoint(${pick(['PASSIVE', 'RESTART', 'TRUNCATE'])})`,
      () => `PRAGMA wal_checkpoint(RESTART); ${write()}; PRAGMA wal_checkpoint(RESTART); ${write()}`,
      () => `DELETE FROM ${table}; ${insert(table, 90)}`,
      () => `DROP TABLE ${table}; ${create(table)}; ${insert(table, 90)}`,
      () =>
        `ALTER TABLE ${table} ADD c${added++} ${pick(['', 'TEXT DEFAULT 5', "REAL DEFAULT '2'", 'DEFAULT -1.5', 'INT DEFAULT true', "DEFAULT x'0a'"])}`,
      () => `CREATE INDEX i${added++} ON ${table} (k)`,
      () => `BEGIN; ${insert(table, 200)}; ${write()}; ROLLBACK`,
      () => `BEGIN; ${write()}; SAVEPOINT s; ${insert(table, 200)}; ROLLBACK TO s; ${write()}; COMMIT`,
      () => `INSERT INTO notes VALUES ('note ${below(99)}'); DELETE FROM notes WHERE rowid = ${below(4)}`,
    ])()
  yield [
    `PRAGMA page_size = ${pick([512, 1024, 4096])}; PRAGMA auto_vacuum = ${below(3)}; PRAGMA journal_mode = ${journalMode}`,
    // A small cache spills pages before a commit.
    `PRAGMA synchronous = OFF; PRAGMA cache_size = 10; PRAGMA secure_delete = ${below(2)}; PRAGMA wal_autocheckpoint = ${pick([0, 50, 1000])}`,
    ...names.flatMap((table) => [create(table), insert(table, 150)]),
    'CREATE VIRTUAL TABLE notes USING fts5(body)',
    // Large enough to be compared as a file.
    'CREATE TABLE ballast AS SELECT zeroblob(140000) AS bytes; DELETE FROM ballast',
  ]
  for (let step = 0; step < steps; step++)
    yield Array.from({ length: below(4) }, () => (below(5) ? write() : rare()))
}

/** Like `sqliteWrites`. A second connection keeps transactions open across reads, in a table of its own. */
export function* postgresWrites(seed, steps) {
  const { below, pick } = dice(seed)
  const names = ['plain', 'keyless', 'parts']
  let [next, added] = [1, 0]
  const value = () => pick(['NULL', `'v${below(9)}'`, `repeat(md5('${below(9)}'), 400)`])
  const some = () => pick([`k = ${next - 1}`, `k = ${below(next)}`, `k % 17 = ${below(17)}`])
  function insert(table, count) {
    next += count
    return `INSERT INTO ${table} (k, v) SELECT k, 'row' FROM generate_series(${next - count}, ${next - 1}) k`
  }
  const write = (table = pick(names)) =>
    pick([
      () => insert(table, pick([1, 1, 30])),
      () => `UPDATE ${table} SET v = ${value()} WHERE ${some()}`,
      () => `DELETE FROM ${table} WHERE ${some()}`,
      () => `DELETE FROM ${table} WHERE ${some()}; ${insert(table, 1)}`,
    ])()
  const rare = (table = pick(names)) =>
    pick([
      () => `VACUUM ${pick(['', 'FULL', 'FREEZE'])} ${table}`,
      () => `TRUNCATE ${table}; ${insert(table, 90)}`,
      () => `ALTER TABLE ${table} ADD c${added++} int DEFAULT 5`,
      () => `UPDATE parts SET k = -k WHERE ${some()}`,
      () => `BEGIN; ${write()}; ROLLBACK`,
      () => `BEGIN; SAVEPOINT s; ${write()}; ROLLBACK TO s; ${write()}; COMMIT`,
    ])()
  yield {
    statements: [
      `DROP SCHEMA public CASCADE; CREATE SCHEMA public;
      CREATE TABLE plain (id serial PRIMARY KEY, k int, v text); CREATE TABLE slow (id serial, k int, v text);
      CREATE TABLE keyless (k int, v text); CREATE TABLE parts (id serial, k int, v text) PARTITION BY HASH (k);
      CREATE TABLE even PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
      CREATE TABLE odd PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1)`,
      ...[...names, 'slow'].map((table) => insert(table, 100)),
    ],
  }
  for (let step = 0; step < steps; step++)
    yield {
      statements: Array.from({ length: below(4) }, () => (below(4) ? write() : rare())),
      inSlowTransaction: pick([
        `BEGIN; ${write('slow')}`,
        `BEGIN; ${write('slow')}`,
        '',
        'COMMIT',
        'ROLLBACK',
      ]),
    }
  yield { statements: [], inSlowTransaction: 'COMMIT' }
}
