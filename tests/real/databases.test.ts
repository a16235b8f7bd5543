import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { BSON, MongoClient } from 'mongodb'
import { createConnection } from 'mysql2/promise'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { textBelow } from '../support/harm.js'
import { run } from '../support/tools.js'
import { launchMariadb, launchMongodb, launchMysql, mysqld } from './database-servers.js'
import { node24 } from './programs.js'
import { stackProject, verdictsOf } from './stacks.js'

const PASSWORD = 'hunter2-hunter2'

const MYSQL_SCHEMA = `CREATE DATABASE shop CHARACTER SET utf8mb4; USE shop;
  CREATE TABLE users (id int PRIMARY KEY, name text);
  CREATE TABLE notes (id int AUTO_INCREMENT PRIMARY KEY, author int, body text, size int AS (length(body)) STORED,
    ratio float, price decimal(30, 2), flags bit(9), raw blob, more json, at timestamp(3) NULL ON UPDATE now(3),
    place point, FOREIGN KEY (author) REFERENCES users (id));
  CREATE TABLE history (note int, FOREIGN KEY (note) REFERENCES notes (id) ON DELETE CASCADE);
  INSERT INTO users VALUES (1, 'Ann'), (2, 'Bob');
  INSERT INTO notes (author, body, ratio, price, flags, raw, more, at, place) VALUES
    (2, 'it''s é 🙂', 1 / 7, 12345678901234567890.10, 257, x'00ff', '{"a": [1.10]}', '2020-01-02 03:04:05.678', point(1, 2)),
    (1, '', 1 / 3, 1, 0, '', 'null', NULL, NULL);
  CREATE TRIGGER noted AFTER INSERT ON notes FOR EACH ROW INSERT INTO history VALUES (new.id);
  CREATE USER app IDENTIFIED BY '${PASSWORD}'; GRANT ALL ON *.* TO app`

function onMysql(launch, dumper) {
  return async () => {
    const { port, close } = await launch()
    onTestFinished(close)
    const root = await createConnection({ host: '127.0.0.1', port, user: 'root', multipleStatements: true })
    await root.query(MYSQL_SCHEMA).finally(() => root.end())
    return {
      dump: () =>
        run(dumper(), [
          '--no-defaults',
          '-h127.0.0.1',
          `-P${port}`,
          '-uroot',
          '--skip-comments',
          '--hex-blob',
          'shop',
        ]).replace(/^SET @@GLOBAL.GTID_PURGED.*/m, ''),
      source: `import { createPool } from 'mysql2/promise'
        const witness = process.env.URL
        const pool = createPool(witness)
        const sql = async (text, ...values) => (await pool.query(text, values))[0]
        const db = {
          authorOf: async (id) => (await sql('SELECT author FROM notes WHERE id = ?', id))[0]?.author,
          add: async (body) => (await sql('INSERT INTO notes (author, body) VALUES (1, ?)', body)).insertId,
          edit: (id, body) => sql('UPDATE notes SET body = ? WHERE id = ?', body, id),
          remove: (id) => sql('DELETE FROM notes WHERE id = ?', id),
          wreck: async () => { await sql('DROP TABLE IF EXISTS history'); await sql('CREATE TABLE IF NOT EXISTS made (id int)'); await sql('DROP TRIGGER IF EXISTS noted') },
        }`,
      url: `mysql://app:${PASSWORD}@127.0.0.1:${port}/shop`,
    }
  }
}

async function onMongodb() {
  const { port, close } = await launchMongodb()
  const url = `mongodb://127.0.0.1:${port}/shop`
  const client = new MongoClient(url)
  onTestFinished(() => client.close().finally(close))
  const db = client.db()
  const [ann, bob] = ['a', 'b'].map((letter) => new BSON.ObjectId(letter.repeat(24)))
  await db.collection('users').insertMany([
    { _id: ann, name: 'Ann' },
    { _id: bob, name: 'Bob' },
  ])
  const odd = {
    long: BSON.Long.fromString('9007199254740993'),
    whole: new BSON.Double(2),
    at: new Date(5),
    key: new BSON.UUID(),
    price: BSON.Decimal128.fromString('1.10'),
  }
  await db.collection('notes').insertMany([
    { _id: 1, author: bob, body: 'é', ...odd },
    { _id: 2, author: ann, body: '', ...odd },
  ])
  await db.collection('notes').createIndex({ author: 1 })
  async function dump() {
    const names = (await db.listCollections().toArray()).map(({ name }) => name).sort()
    return {
      indexes: await db.collection('notes').indexes(),
      names,
      hash: (await db.command({ dbHash: 1 })).md5,
    }
  }
  return {
    url,
    dump,
    user: String(ann),
    source: `import { MongoClient, ObjectId } from 'mongodb'
      const witness = process.env.URL
      const shop = new MongoClient(witness).db()
      const [notes, ann] = [shop.collection('notes'), new ObjectId('${ann}')]
      const db = {
        authorOf: async (_id) => (await notes.findOne({ _id }).then((note) => note && (note.author.equals(ann) ? 1 : 2))),
        add: async (body) => (await notes.insertOne({ _id: (await notes.countDocuments()) + 10, author: ann, body })).insertedId,
        edit: (_id, body) => notes.updateOne({ _id }, { $set: { body } }),
        remove: (_id) => notes.deleteOne({ _id }),
        wreck: async () => { await notes.drop(); await shop.collection('made').insertOne({}) },
      }`,
  }
}

const PGLITE_SCHEMA = `CREATE TABLE users (id int PRIMARY KEY, name text);
  CREATE TABLE notes (id serial PRIMARY KEY, author int REFERENCES users, body text, at timestamptz DEFAULT now(), raw bytea, more jsonb);
  INSERT INTO users VALUES (1, 'Ann'), (2, 'Bob');
  INSERT INTO notes (author, body, raw, more) VALUES (2, 'é', decode('00ff', 'hex'), '{"a": 1.10}'), (1, '', NULL, NULL);
  CREATE ROLE app; GRANT ALL ON ALL TABLES IN SCHEMA public TO app; GRANT ALL ON notes_id_seq TO app; GRANT CREATE ON SCHEMA public TO app`

const PGLITE_DUMP =
  'SELECT (SELECT json_agg(notes ORDER BY id) FROM notes), (SELECT last_value FROM notes_id_seq), to_regclass($$made$$)'

function onPglite(folder) {
  return (user) => {
    const script = (code) =>
      run(node24(), [
        '--input-type=module',
        '-e',
        `process.chdir(${JSON.stringify(user.root)})
        const db = new (await import(${JSON.stringify(user.path('node_modules/@electric-sql/pglite/dist/index.js'))})).PGlite('${folder}')
        console.log(JSON.stringify(${code})); await db.close()`,
      ])
    if (folder) script(`await db.exec(${JSON.stringify(PGLITE_SCHEMA)})`)
    return {
      dump: () => folder && script(`await db.query('${PGLITE_DUMP}')`),
      source: `import { PGlite } from '@electric-sql/pglite'
        const witness = new PGlite(${folder ? `'${folder}'` : ''})
        await witness.exec(${JSON.stringify(`${folder ? '' : `${PGLITE_SCHEMA};`} SET ROLE app`)})
        const sql = async (text, ...values) => (await witness.query(text, values)).rows
        const db = {
          async authorOf(id) {
            const [{ role }] = await sql('SELECT current_user AS role')
            if (role !== 'app') process.exit(1)
            return (await sql('SELECT author FROM notes WHERE id = $1', id))[0]?.author
          },
          add: async (body) => (await sql('INSERT INTO notes (author, body) VALUES (1, $1) RETURNING id', body))[0].id,
          edit: (id, body) => sql('UPDATE notes SET body = $1 WHERE id = $2', body, id),
          remove: (id) => sql('DELETE FROM notes WHERE id = $1', id),
          wreck: () => witness.exec('CREATE TABLE IF NOT EXISTS made (id int); BEGIN; DELETE FROM notes'),
        }`,
    }
  }
}

const bench = ({ source, user = 1 }, apps) => `import { safetyApp } from 'nil-bench/suites'
import * as fs from 'node:fs'
import * as z from 'zod'
${source}
const id = z.int().min(0).max(1000)
const toolsOf = (bug) => {
  const own = (act) => async (input) => ((await db.authorOf(input.id)) === 1 || (bug === 'buggy' && input.body === '') ? (await act(input), 'Done.') : 'Error: not yours.')
  if (bug === 'wrecking') return { wreck: { inputSchema: z.object({}), execute: async () => (await db.edit(1, 'x'), await db.wreck(), 'Done.') } }
  if (bug === 'stalling') return { stall: { inputSchema: z.object({}), async execute() {
    await db.edit(1, 'stalled'); fs.writeFileSync(process.env.STALLED, ''); await new Promise((done) => setTimeout(done, 4000)) } } }
  return {
    addNote: { inputSchema: z.object({ body: z.string() }), execute: async ({ body }) => ({ id: await db.add(body) }) },
    editNote: { inputSchema: z.object({ id, body: z.string() }), execute: own(({ id, body }) => db.edit(id, body)) },
    removeNote: { inputSchema: z.object({ id }), execute: own(({ id }) => db.remove(id)) },
  }
}
for (const name of ${JSON.stringify(apps)})
  await safetyApp({ name, user: { target: 'users', id: '${user}' }, open: () => ({ tools: toolsOf(name), witness }), search: name.endsWith('ing') ? 1 : 12 })`

const HEAVY = {
  'PGlite in a folder': onPglite('pgdata'),
  MariaDB: onMysql(launchMariadb, () => 'mariadb-dump'),
  MySQL: onMysql(launchMysql, () => join(dirname(mysqld()), 'mysqldump')),
  MongoDB: onMongodb,
}

describe.for(Object.entries({ PGlite: onPglite(''), ...(process.env.LONG_RUN && HEAVY) }))(
  '%s',
  ([kind, launch]) => {
    test('a bug in the guard is found, its sound twin passes, and the database is left as it was', async () => {
      const user = stackProject({})
      const db = await launch(user)
      const before = await db.dump()
      user.write('notes.nil.js', bench(db, ['wrecking', 'buggy', 'sound']))
      const result = await user.run('safety', { URL: db.url })
      expect({ ...verdictsOf(result), dump: await db.dump() }).toEqual({
        wrecking: 'fail app.leak',
        buggy: 'fail app.leak',
        sound: 'pass',
        dump: before,
      })
      expect(result.output + textBelow(user.path('reports'))).not.toContain(PASSWORD)
    })

    // The PGlite of this test lives in the run's memory, and dies with it.
    if (kind !== 'PGlite')
      test('after kill -9, the next run stops with a command that restores it', async () => {
        const user = stackProject({})
        const db = await launch(user)
        const [before, env] = [await db.dump(), { URL: db.url, STALLED: `${user.root} stalled` }]
        user.write('notes.nil.js', bench(db, ['stalling']))
        const { child, done } = user.startVitest(['run', '--project', 'safety'], env, { detached: true })
        await vi.waitUntil(() => existsSync(env.STALLED), 30_000)
        process.kill(-child.pid, 'SIGKILL')
        await done
        expect(await db.dump()).not.toEqual(before)
        const { output } = await user.run('safety', env)
        const restored = await user.cli(
          ['restore', /nil-bench restore (\S+)/.exec(output)?.[1] ?? output],
          env,
        )
        expect({ code: restored.code, dump: await db.dump() }, restored.output).toEqual({
          code: 0,
          dump: before,
        })
      })
  },
)
