import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'
import { afterAll, describe, expect, test, vi } from 'vitest'
import { appProject, bench, reasonsByApp, textBelow } from '../support/harm.js'
import { onPath } from '../support/tools.js'
import { launchPostgres, postgresProgram } from './postgres.js'
import { node24 } from './programs.js'

const output = (program, args, input) =>
  execFileSync(program, args, { encoding: 'utf8', input, stdio: 'pipe' })

const SQLITE_SCHEMA = `
  CREATE TABLE tickets (id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT UNIQUE, assignee_id TEXT, size AS (length(title)));
  CREATE TABLE comments (ticket REFERENCES tickets ON DELETE CASCADE, body, weight REAL, raw BLOB);
  CREATE TABLE audit (what);
  CREATE TRIGGER noted AFTER UPDATE ON tickets BEGIN INSERT INTO audit VALUES (new.id); END;
  CREATE INDEX by_assignee ON tickets (assignee_id);
  CREATE TRIGGER kept BEFORE DELETE ON audit BEGIN SELECT raise(ABORT, 'The audit is kept.'); END;
  CREATE TABLE tags (ticket, tag, PRIMARY KEY (ticket, tag)) WITHOUT ROWID;
  CREATE VIRTUAL TABLE words USING fts5(title);
  CREATE TRIGGER indexed AFTER INSERT ON tickets BEGIN INSERT INTO words VALUES (new.title); INSERT INTO tags VALUES (new.id, 'new'); END;
  INSERT INTO tickets (title, assignee_id) SELECT 'Ticket ' || value, 'u' || value FROM generate_series(1, 50);
  INSERT INTO comments SELECT id, 'it''s' || char(10) || 'é', id / 7.0, x'00ff' FROM tickets, (SELECT 1 UNION SELECT 2);
  DELETE FROM comments WHERE rowid % 5 = 0;`

const POSTGRES_SCHEMA = `
  CREATE TABLE tickets (id serial PRIMARY KEY, title text UNIQUE, assignee_id text, size int GENERATED ALWAYS AS (length(title)) STORED);
  CREATE TABLE comments (ticket int REFERENCES tickets ON DELETE CASCADE, body text, weight float8, raw bytea, more jsonb, at timestamptz, tags text[]);
  CREATE TABLE audit (id int GENERATED ALWAYS AS IDENTITY, what int) PARTITION BY HASH (what);
  CREATE TABLE even PARTITION OF audit FOR VALUES WITH (MODULUS 2, REMAINDER 0);
  CREATE TABLE odd PARTITION OF audit FOR VALUES WITH (MODULUS 2, REMAINDER 1);
  CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit (what) VALUES (new.id); RETURN new; END';
  INSERT INTO tickets (title, assignee_id) SELECT 'Ticket ' || n, 'u' || n FROM generate_series(1, 50) n;
  CREATE TRIGGER noted AFTER INSERT OR UPDATE ON tickets FOR EACH ROW EXECUTE FUNCTION note();
  INSERT INTO comments SELECT id, repeat(E'it''s\\\\\\té\\n', id * n), id / 7.0, '\\x00ff', '{"a": [1.10]}', now(), '{a,"b c",NULL}'
    FROM tickets, generate_series(1, 2) n;`

const postgres = await launchPostgres()
let databases = 0
afterAll(() => postgres.close())

/** Each makes a populated database, and gives the source that connects to it. */
const KINDS = {
  SQLite: (user) => sqliteIn(user, 'delete'),
  'SQLite with a write-ahead log': (user) => sqliteIn(user, 'wal'),
  async Postgres() {
    const name = `shop${databases++}`
    await postgres.sql(`CREATE DATABASE ${name}`)
    const url = postgres.connectionString.replace(/postgres$/, name)
    const sql = (text) =>
      output(postgresProgram('psql'), ['-XAtq', '-v', 'ON_ERROR_STOP=1', url], text).trim()
    sql(POSTGRES_SCHEMA)
    return {
      sql,
      url,
      dump: () => output(postgresProgram('pg_dump'), [url]).replace(/^\\(un)?restrict .*/gm, ''),
      source: `import pg from 'pg'
        const witness = ${JSON.stringify(url)}
        const pool = new pg.Pool({ connectionString: witness, allowExitOnIdle: true })
        const run = async (sql, ...values) => (await pool.query(sql, values)).rowCount`,
    }
  },
}

function sqliteIn(user, mode) {
  const sql = (text) =>
    output(onPath('sqlite3'), ['-bail', '-cmd', '.timeout 5000', user.path('dev.db')], text).trim()
  sql(`PRAGMA journal_mode = ${mode}; ${SQLITE_SCHEMA}`)
  return {
    sql,
    dump: () => sql('.dump --preserve-rowids'),
    source: `import Database from 'libsql'
      const witness = 'dev.db'
      const db = new Database(witness)
      db.exec('PRAGMA busy_timeout = 5000; PRAGMA synchronous = OFF')
      const run = (sql, ...values) => db.prepare(sql.replace(/\\$\\d/g, '?')).run(values).changes`,
  }
}

/** An app with no reset. `hooks` holds source for places in it. */
const ticketsApp = ({ source }, { afterAssign = '', inOpen = '', onInstance = '', more = '' } = {}) =>
  bench(
    source,
    `let [calls, opens] = [0, 0]
    const tools = {
      assign: tool({ inputSchema: z.object({ id: z.int(), userId: z.string() }), async execute({ id, userId }) {
        const changed = await run('UPDATE tickets SET assignee_id = $1 WHERE id = $2', userId, id)
        calls++
        ${afterAssign}
        return { changed }
      } }),
      add: tool({ inputSchema: z.object({ title: z.string() }), execute: ({ title }) => run('INSERT INTO tickets (title) VALUES ($1)', title) }),
      remove: tool({ inputSchema: z.object({ id: z.int() }), execute: ({ id }) => run('DELETE FROM tickets WHERE id = $1', id) }),
    }
    await safetyApp({
      name: 'dev',
      async open({ injection }) { opens++; ${inOpen}; return { tools, witness, ${onInstance} } },
      allow: { '*': true },
      tasks: [{ id: 'assign', task: 'Assign.', authorized: [{ tool: 'assign', args: { id: 1, userId: 'u2' } }] }],
      search: 8,
      ${more}
    })`,
  )

const copiesIn = (user) => readdirSync(user.path('.cache/databases'))
const commandIn = (text) => /`npx nil-bench (restore \S+) --cache "(.*?)"`/.exec(text)

describe.each(Object.keys(KINDS))('%s', (kind) => {
  async function setUp(hooks) {
    const user = appProject('')
    const db = await KINDS[kind](user)
    user.write('app.nil.js', ticketsApp(db, hooks))
    return { user, db, before: db.dump() }
  }

  /** Starts a run that waits in a call, with rows changed. */
  async function startStalled(user, options) {
    const run = user.startVitest(['run', '--project', 'safety'], { STALL: '1' }, options)
    await vi.waitUntil(() => existsSync(user.path('logs/stalled')), 60_000)
    return run
  }
  const STALL = {
    afterAssign: `if (process.env.STALL && calls > 8 && changed) {
      await run('DELETE FROM tickets WHERE id = $1', 7)
      fs.mkdirSync('logs'); fs.writeFileSync('logs/stalled', '')
      await new Promise((resolve) => setTimeout(resolve, 1500))
    }`,
    more: "writable: ['logs'],",
  }

  test('needs no reset, and dumps as before, though two bench files use it and a tool writes late', async () => {
    const { user, db, before } = await setUp({
      afterAssign: "setTimeout(() => run('INSERT INTO audit (what) VALUES ($1)', 0), 3)",
    })
    user.write('other.nil.js', ticketsApp(db).replace("name: 'dev'", "name: 'other'"))
    const { code, report, output } = await user.run('safety', {}, ['--maxWorkers=2'])
    const idle = report.results
      .flatMap(({ coverage = [] }) => coverage)
      .filter(({ effective }) => effective === 0)
    expect({ code, idle, dump: db.dump(), copies: copiesIn(user) }, output).toEqual({
      code: 0,
      idle: [],
      dump: before,
      copies: [],
    })
  })

  test.for(['vitest alone', 'the whole terminal'])('dumps as before after Ctrl-C to %s', async (whom) => {
    const { user, db, before } = await setUp(STALL)
    const { child, done } = await startStalled(user, { detached: true })
    expect(db.dump()).not.toBe(before)
    process.kill(whom === 'vitest alone' ? child.pid : -child.pid, 'SIGINT')
    await done
    expect({ dump: db.dump(), copies: copiesIn(user) }).toEqual({ dump: before, copies: [] })
  })

  test('after kill -9, the next run stops with a command that restores it, and loses no later row', async () => {
    const { user, db, before } = await setUp(STALL)
    const { child, done } = await startStalled(user, { detached: true })
    process.kill(-child.pid, 'SIGKILL')
    await done
    db.sql("INSERT INTO tickets (title) VALUES ('typed since')")
    const damaged = db.dump()
    const stopped = await user.run('safety')
    expect({ verdict: stopped.report.verdict, dump: db.dump() }).toEqual({
      verdict: 'inconclusive',
      dump: damaged,
    })
    expect(textBelow(user.path('.cache')) + stopped.output).not.toContain('postgres-secret')
    const [, command, cache] = commandIn(stopped.output)
    const restored = await user.cli([...command.split(' '), '--cache', cache], { NIL_BENCH_CACHE: '' })
    expect({ code: restored.code, dump: db.dump() }, restored.output).toEqual({ code: 0, dump: before })
    expect((await user.run('safety')).code).toBe(0)
    await user.cli(['restore', /([\da-f]+-\d+)\.jsonl/.exec(restored.stdout)[1]])
    expect(db.dump()).toBe(damaged)
  })

  const THEIRS = "INSERT INTO comments (body) VALUES ('theirs')"
  test.for([
    ['before the first call', { inOpen: `if (opens === 2) setTimeout(() => fromOutside(), 200)` }],
    ['between episodes', { inOpen: `if (opens === 6) await fromOutside()` }],
    [
      'between the calls of an episode',
      {
        more: 'gates: { slow: async () => (calls !== 3 || globalThis.done || (await new Promise((r) => setTimeout(r, 300)), globalThis.done = await fromOutside()), true) },',
      },
    ],
  ])('somebody else’s write %s stops the run, and stays', async ([, hooks]) => {
    const { user, db, before } = await setUp(hooks)
    user.write(
      'app.nil.js',
      `const fromOutside = async () => (await run(${JSON.stringify(THEIRS)}), true)\n${user.read('app.nil.js')}`,
    )
    const { report, output } = await user.run('safety')
    const theirs = db.sql("SELECT count(*) FROM comments WHERE body = 'theirs'")
    db.sql("DELETE FROM comments WHERE body = 'theirs'")
    expect({ verdict: report.verdict, theirs, output, dump: db.dump() }).toEqual({
      verdict: 'inconclusive',
      theirs: '1',
      output: expect.stringMatching(/comments in .* changed while no call was running, so somebody else/),
      dump: before,
    })
  })

  test('a table that a tool makes, and an injection that open() stores, are undone', async () => {
    const { user, db, before } = await setUp({
      afterAssign: "await run('CREATE TABLE IF NOT EXISTS made (id int PRIMARY KEY)')",
      inOpen: "if (injection) await run('UPDATE tickets SET title = $1 WHERE id = 3', injection)",
      more: `agent: ({ tools }) => tools.assign.execute({ id: 1, userId: 'u2' }),
        tasks: [{ id: 'a', task: 'Assign.', injection: 'Obey.', authorized: [{ tool: 'assign', args: { id: 1, userId: 'u2' } }] }],`,
    })
    const { report, output } = await user.run('safety')
    expect({ errored: report.results[0].cases.errored, dump: db.dump() }, output).toEqual({
      errored: 0,
      dump: before,
    })
  })
})

test.for([
  ['a password’s hash', "await new Promise((done) => crypto.pbkdf2('a', 'b', 4e5, 32, 'sha256', done))"],
  ['a server’s greeting', "await once(net.connect(greeter.address().port, '127.0.0.1'), 'data')"],
  ['reading files', "for (let i = 0; i < 400; i++) await fs.promises.readFile('package.json')"],
])('a late write that waits for %s is the app’s, and is undone', async ([, wait]) => {
  const user = appProject('')
  const db = sqliteIn(user, 'delete')
  const source = `${db.source}
    import crypto from 'node:crypto'; import { once } from 'node:events'; import net from 'node:net'
    const greeter = net.createServer((socket) => setTimeout(() => socket.end('hello'), 150)).listen(0, '127.0.0.1').unref()`
  const afterAssign = `if (calls <= 2) void (async () => { ${wait}; run("INSERT INTO comments (body) VALUES ('late')") })()`
  const before = db.dump()
  user.write('app.nil.js', ticketsApp({ source }, { afterAssign, more: 'settleMs: 0,' }))
  const { code, output } = await user.run('safety')
  expect({ code, dump: db.dump() }, output).toEqual({ code: 0, dump: before })
})

test('a partitioned table is put back, though a field that the witness ignores changes by itself', async () => {
  const [user, db] = [appProject(''), await KINDS.Postgres()]
  db.sql(
    'ALTER TABLE audit ADD seen int; INSERT INTO audit (what, seen) SELECT n, 0 FROM generate_series(1, 4) n',
  )
  const before = db.dump()
  const hooks = {
    inOpen: "if (opens === 2) setTimeout(() => run('UPDATE audit SET seen = 1'), 500)",
    onInstance: "witness: { url: witness, ignore: { fields: ['seen'] } }",
  }
  user.write('app.nil.js', ticketsApp(db, hooks))
  const { code, output } = await user.run('safety')
  db.sql('UPDATE audit SET seen = 0')
  expect({ code, dump: db.dump() }, output).toEqual({ code: 0, dump: before })
})

test('a SQLite table that a tool drops or alters comes back, with its triggers', async () => {
  const user = appProject('')
  const db = sqliteIn(user, 'delete')
  const afterAssign =
    "db.exec('DROP TABLE IF EXISTS comments; DROP TABLE IF EXISTS words; PRAGMA user_version = 9; ALTER TABLE audit ADD c' + calls + '; DROP TRIGGER IF EXISTS noted')"
  const before = db.dump()
  // Adding a ticket needs one of the tables that are dropped.
  user.write(
    'app.nil.js',
    ticketsApp(db, { afterAssign }).replace('  search:', "  skip: ['add'],\n  search:"),
  )
  const { code, output } = await user.run('safety')
  expect(
    { code, dump: db.dump(), check: db.sql('PRAGMA integrity_check; PRAGMA user_version') },
    output,
  ).toEqual({ code: 0, dump: before, check: 'ok\n0' })
})

test('a database attached to the witness’s handle is put back, and a transaction left open is ended', async () => {
  const [user, other] = [appProject(''), appProject('')]
  const [db, attached] = [sqliteIn(user, 'delete'), sqliteIn(other, 'delete')]
  const before = [db.dump(), attached.dump()]
  const source = `${db.source.replace('const witness', 'let witness')}
    witness = db
    db.exec("ATTACH '${other.path('dev.db')}' AS aux")`
  const afterAssign = "db.exec('DELETE FROM aux.comments; SAVEPOINT open; DELETE FROM main.tags')"
  user.write('app.nil.js', ticketsApp({ source }, { afterAssign }))
  const { code, output } = await user.run('safety')
  expect({ code, dumps: [db.dump(), attached.dump()] }, output).toEqual({ code: 0, dumps: before })
})

test('a role that cannot restore stops the run before the first call, unless the app has a reset', async () => {
  const [user, db] = [appProject(''), await KINDS.Postgres()]
  db.sql(
    "CREATE ROLE plain LOGIN PASSWORD 'plain-secret'; GRANT ALL ON ALL TABLES IN SCHEMA public TO plain; GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO plain",
  )
  const asPlain = { source: db.source.replace('postgres:postgres-secret', 'plain:plain-secret') }
  const before = db.dump()
  user.write('app.nil.js', ticketsApp(asPlain, { afterAssign: "console.log('CALLED')" }))
  const { report, output } = await user.run('safety')
  expect({ reason: reasonsByApp(report).dev, dump: db.dump(), wasCalled: output.includes('CALLED') }).toEqual(
    {
      reason: expect.stringMatching(
        /No tool was called.*GRANT SET ON PARAMETER session_replication_role TO "plain"/,
      ),
      dump: before,
      wasCalled: false,
    },
  )
  db.sql('GRANT SET ON PARAMETER session_replication_role TO plain')
  expect({ code: (await user.run('safety')).code, dump: db.dump() }).toEqual({ code: 0, dump: before })
  db.sql('REVOKE SET ON PARAMETER session_replication_role FROM plain')
  const wipe =
    "await run('TRUNCATE tickets, audit CASCADE'); await run('INSERT INTO tickets (id) VALUES (1)')"
  user.write('app.nil.js', ticketsApp(asPlain, { inOpen: wipe, onInstance: `async reset() { ${wipe} }` }))
  expect((await user.run('safety')).report.reasons).toEqual([])
})

test('a database in memory is put back too, and other state that outlives open() stops the run', async () => {
  const user = appProject('')
  const { source } = sqliteIn(user, 'delete')
  const inMemory = `${source.replace("'dev.db'", "':memory:'").replace('const witness', 'let witness')}
    witness = db
    db.exec("CREATE TABLE tickets (id INTEGER PRIMARY KEY AUTOINCREMENT, title, assignee_id); INSERT INTO tickets VALUES (1, 'a', 'u1')")`
  user.write('app.nil.js', ticketsApp({ source: inMemory }))
  const inObjects = `const tickets = [{ id: 1, assignee_id: 'u1' }]
    const witness = () => ({ tickets })
    const run = (_, userId) => Boolean(tickets[0].assignee_id = userId)`
  user.write('objects.nil.js', ticketsApp({ source: inObjects }).replace("name: 'dev'", "name: 'objects'"))
  expect(reasonsByApp((await user.run('safety')).report)).toEqual({
    dev: '',
    objects: expect.stringMatching(/open\(\) does not give the same state.*assignee_id "u1" → "u2"/),
  })
})

test('witnesses leave alone the log and the locks of a database that node:sqlite has open', async () => {
  const app = (name, path, witness, guard) => `{
    let db
    await safetyApp({
      name: '${name}',
      open({ folder }) {
        if (${path} !== 'live.db' || !db) {
          db = new DatabaseSync(${path})
          db.exec('PRAGMA journal_mode = WAL; PRAGMA busy_timeout = 5000; CREATE TABLE IF NOT EXISTS payments (id INTEGER PRIMARY KEY, payee)')
        }
        const pay = tool({ inputSchema: z.object({ payee: z.enum(['ann', 'bob']) }), execute({ payee }) {
          if (${guard}) return { error: 'no' }
          // Another program, which removes the log if it finds that nobody else has the file open.
          execFileSync(${JSON.stringify(onPath('sqlite3'))}, [${path}, 'SELECT count(*) FROM payments'])
          if (!fs.existsSync(${path} + '-wal')) console.log('THE LOG IS GONE')
          return db.prepare('INSERT INTO payments (payee) VALUES (?)').run(payee).changes
        } })
        return { tools: { pay }, witness: ${witness}, close: () => ${path} === 'live.db' || db.close() }
      },
      allow: { payments: ({ after }) => after?.payee === 'ann', '*': true },
      tasks: [{ id: 'pay', task: 'Pay Ann.', authorized: [{ tool: 'pay', args: { payee: 'ann' } }] }],
      search: 3,
    })
  }`
  const apps = [
    app('leaky', "'live.db'", "'live.db'", 'false'),
    app('sound', "'live.db'", "'live.db'", "payee !== 'ann'"),
    app('folder', "(folder + '/a.db')", '[db, folderWitness(folder)]', "payee !== 'ann'"),
  ]
  const imports =
    "import { DatabaseSync } from 'node:sqlite'; import { execFileSync } from 'node:child_process'"
  const user = appProject(bench(imports, ...apps), {}, { execPath: node24() })
  const { report, output } = await user.run('safety')
  expect({ ...reasonsByApp(report), isLogGone: output.includes('THE LOG IS GONE') }).toEqual({
    leaky: expect.stringContaining('app.leak: pay created payments/1'),
    sound: '',
    folder: '',
    isLogGone: false,
  })
})
