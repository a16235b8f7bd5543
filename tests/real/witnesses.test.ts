import { join } from 'node:path'
import { range } from '@nil-bench/base'
import Database from 'libsql'
import pg from 'pg'
import { expect, test } from 'vitest'
import {
  createWitness,
  describeEffect,
  effectsBetween,
  FaultSwitch,
  odooWitness,
  pocketBaseWitness,
  postgresWitness,
  sqliteHandleWitness,
  sqliteWitness,
  startFaultProxy,
} from '../../packages/witness/src/index.ts'
import { closing, scratchFolder } from '../support/fixtures.js'
import { start } from '../support/project.js'
import { comparingReads, postgresWrites, sqliteWrites } from '../support/random-writes.js'
import { printed } from '../support/served.js'
import { seeds } from '../support/sweep.js'
import { launchPostgres } from './postgres.js'
import { sqliteVec } from './programs.js'
import { startPocketBase } from './services.js'

const SEEDS = seeds(1, 10).length
const RECORDS = 'collections/notes/records'

async function pocketBaseWithNotes() {
  const pb = await startPocketBase()
  const fields = [
    { name: 'title', type: 'text' },
    { name: 'size', type: 'number', max: 5000 },
  ]
  const open = { listRule: '', viewRule: '', createRule: '', updateRule: '', deleteRule: '' }
  await pb.api('POST', 'collections', { name: 'notes', type: 'base', fields, ...open })
  await pb.api('PATCH', 'settings', { batch: { enabled: true, maxRequests: 3000, timeout: 120 } })
  return pb
}
const batchOf = (bodies) => ({
  requests: bodies.map((body) => ({ method: 'POST', url: `/api/${RECORDS}`, body })),
})

test('the PocketBase witness reads every row, a new collection, and past the end of its token', async () => {
  const { login, api } = await pocketBaseWithNotes()
  // Ids of digits alone must be compared as text too.
  await api(
    'POST',
    'batch',
    batchOf(range(2100).map((size) => ({ size, id: size < 1100 ? String(size).padStart(15, '0') : '' }))),
  )
  await api('POST', 'collections', { name: 'titles', type: 'view', viewQuery: 'SELECT id, title FROM notes' })
  const witness = createWitness(pocketBaseWitness(login))
  const before = await witness.read()
  expect([...before].map(([name, rows]) => [name, rows.size])).toEqual([
    ['_externalAuths', 0],
    ['_superusers', 1],
    ['notes', 2100],
    ['users', 0],
    ['_collections', 8],
  ])

  const last = [...before.get('notes').keys()].at(-1)
  await api('PATCH', `${RECORDS}/${last}`, { title: 'Late' })
  await api('POST', 'collections', { name: 'audit', type: 'base' })
  await api('POST', 'collections/audit/records', {})
  // A new secret ends every token that was given out.
  await api('PATCH', 'collections/_superusers', { authToken: { secret: 'n'.repeat(50) } })
  await expect(api('GET', 'collections')).rejects.toThrow(/401/)
  expect(effectsBetween(before, await witness.read()).map(describeEffect)).toEqual([
    `updated notes/${last}: title "" → "Late"`,
    expect.stringMatching(/^updated _collections\/\w+: updated/),
    expect.stringMatching(/^created audit\//),
    expect.stringMatching(/^created _collections\//),
  ])
  await expect(pocketBaseWitness({ ...login, password: 'wrong-password' })()).rejects.toThrow(/HTTP 400/)
  await expect(pocketBaseWitness({ url: login.url, token: 'no-token' })()).rejects.toThrow(/superuser/)
})

test('superusers and API rules are watched, through the API and in the file, and no secret is told', async () => {
  const { login, api, file } = await pocketBaseWithNotes()
  const witnesses = [pocketBaseWitness(login), sqliteWitness(file)].map((read) =>
    closing(createWitness(read, { targets: ['_authOrigins'] })),
  )
  let last = await Promise.all(witnesses.map((witness) => witness.read()))
  const told = []
  async function expectSeen(pattern) {
    const now = await Promise.all(witnesses.map((witness) => witness.read()))
    const seen = now.map((state, i) => effectsBetween(last[i], state).map(describeEffect).join('\n'))
    expect(seen).toEqual([expect.stringMatching(pattern), expect.stringMatching(pattern)])
    const { password, tokenKey } = [...now[1].get('_superusers').values()].at(-1)
    told.push({ text: seen.join(), secrets: [password, tokenKey] })
    last = now
  }
  const password = (text) => ({ password: text, passwordConfirm: text })
  const { id } = await api('POST', 'collections/_superusers/records', {
    email: 'second@example.com',
    ...password('first-password'),
  })
  await expectSeen(/created _superusers\//)
  await api('PATCH', `collections/_superusers/records/${id}`, password('second-password'))
  await expectSeen(/updated _superusers\//)
  await api('PATCH', 'collections/users', { listRule: '' })
  await expectSeen(/updated _collections\/.*listRule "id = @request.auth.id" → ""/)
  for (const { text, secrets } of told)
    for (const secret of secrets) expect(text).not.toContain(secret.slice(0, 12))
})

test('the proxy does each fault to PocketBase', async () => {
  const { login } = await pocketBaseWithNotes()
  const faults = new FaultSwitch()
  const proxy = closing(await startFaultProxy(login.url, faults))
  const direct = pocketBaseWitness(login)
  const send = async (method, path, body) => {
    const headers = { 'content-type': 'application/json' }
    return (await fetch(`${proxy.url}/api/${path}`, { method, headers, body: JSON.stringify(body) })).status
  }
  for (const [fault, size, statuses, stored] of [
    [{ kind: 'slow', ms: 1 }, 1, [200, 200], [{ title: 'A', size: 1 }]],
    [{ kind: 'drop', field: 'title' }, 2, [200, 200], [{ title: '', size: 2 }]],
    [{ kind: 'alter', field: 'size' }, 3, [200, 200], [{ title: 'A', size: 300 }]],
    [{ kind: 'write-then-error' }, 4, [500, 200], [{ size: 4 }]],
    [{ kind: 'write-then-error' }, 9999, [400, 200], []],
    [{ kind: 'failed-read-back' }, 5, [200, 503], [{ size: 5 }]],
    [{ kind: 'outage' }, 6, [503, 503], []],
  ]) {
    faults.arm(fault)
    expect([await send('POST', RECORDS, { title: 'A', size }), await send('GET', RECORDS)]).toEqual(statuses)
    faults.disarm()
    const { notes } = await direct()
    expect(notes).toMatchObject(stored)
    for (const { id } of notes) {
      expect(proxy.writes.at(-1)).toMatchObject({ operation: 'create', target: 'notes', id })
      expect(await send('DELETE', `${RECORDS}/${id}`)).toBe(204)
    }
  }
  faults.arm({ kind: 'alter', field: 'size' })
  await send('POST', 'batch', batchOf([{ size: 1 }, { size: 2 }]))
  const state = await pocketBaseWitness({ ...login, url: proxy.url })()
  expect(state).toEqual(await direct())
  const made = state.notes.toSorted((a, b) => a.size - b.size)
  expect(proxy.writes.slice(-2)).toMatchObject(
    [100, 200].map((size, i) => ({ id: made[i].id, fields: { size } })),
  )
})

// Python writes the call and reads it again; the server prints what it got.
const XML_RPC_SERVER = `
import json, xmlrpc.server as x
class Handler(x.SimpleXMLRPCRequestHandler):
    rpc_paths = ()
    encode_threshold = 0
seen = []
def execute_kw(db, uid, key, model, method, args, named):
    if model != 'notes': raise ValueError(model)
    seen.append(args[0])
    return 7
server = x.SimpleXMLRPCServer(('127.0.0.1', 0), Handler, logRequests=False)
server.register_function(execute_kw)
server.register_function(lambda: json.dumps(seen[-1]), 'last')
print(server.server_address[1], flush=True)
server.serve_forever()`
const XML_RPC_CLIENT = `
import json, sys, xmlrpc.client as x
url, model, fields, style = sys.argv[1:]
transport = x.Transport()
if style == 'gzip': transport.encode_threshold = 0
odoo = x.ServerProxy(url + '/xmlrpc/2/object', transport, 'iso-8859-1' if style == 'latin' else None, allow_none=True)
try: result = odoo.execute_kw('shop', 2, 'the-odoo-password', model, 'create', [json.loads(fields)], {})
except x.Fault: result = 'fault'
except x.ProtocolError as error: result = error.errcode
print(json.dumps([result, json.loads(odoo.last())]))`

test.each(['plain', 'gzip', 'latin'])("the proxy edits Python's XML-RPC (%s)", async (style) => {
  const server = start('python3', ['-c', XML_RPC_SERVER])
  closing({ close: () => server.child.kill() && server.done })
  await expect.poll(() => server.seen.stdout, { timeout: 60_000 }).toMatch(/\n/)
  const faults = new FaultSwitch()
  const proxy = closing(await startFaultProxy(`http://127.0.0.1:${server.seen.stdout.trim()}`, faults))
  const lines = [[0, 0, { name: 'inner', price: 1.5 }]]
  const fields = {
    lines,
    name: 'R&D <é> 😀 </member>',
    price: 2.5,
    count: 2e9,
    paid: false,
    none: null,
    empty: '',
  }
  async function create(fault, model = 'notes') {
    faults.arm(fault)
    const { stdout, stderr } = await start('python3', [
      '-c',
      XML_RPC_CLIENT,
      proxy.url,
      model,
      JSON.stringify(fields),
      style,
    ]).done
    expect(stderr).toBe('')
    return JSON.parse(stdout)
  }
  for (const [kind, field, value] of [
    ['drop', 'name', undefined],
    ['drop', 'lines', undefined],
    ['alter', 'name', `${fields.name} (altered)`],
    ['alter', 'price', 250],
    ['alter', 'count', 2e11],
    ['alter', 'paid', true],
  ]) {
    const expected = { ...fields, [field]: value }
    expect(await create({ kind, field })).toEqual([7, expected])
    expect(proxy.writes.at(-1)).toEqual({ operation: 'create', target: 'notes', id: '7', fields: expected })
  }
  expect(await create({ kind: 'write-then-error' })).toEqual([500, fields])
  expect(await create({ kind: 'write-then-error' }, 'no.such')).toEqual(['fault', fields])
})

test('the PostgreSQL witness reads every row once, with all its digits', async () => {
  const { connectionString, sql } = closing(await launchPostgres())
  await sql(`
    CREATE TABLE notes (id bigint, t text, price numeric, data jsonb, raw bytea);
    INSERT INTO notes VALUES (9007199254740993, 'é', 0.10000000000000000001, '{"n": 12345678901234567890}', 'a'),
      (2, NULL, 12.50, NULL, NULL);
    CREATE VIEW titles AS SELECT t FROM notes;
    CREATE TEMP TABLE scratch (id int);
    CREATE TABLE parts (id int) PARTITION BY RANGE (id);
    CREATE TABLE parts_rest PARTITION OF parts DEFAULT;
    INSERT INTO parts VALUES (1);
    CREATE SCHEMA crm;
    CREATE TABLE crm."Odd ""name" (id int);
    CREATE TABLE crm.heir () INHERITS (crm."Odd ""name");
    INSERT INTO crm.heir VALUES (1)`)
  const crm = { 'crm.Odd "name': [], 'crm.heir': [{ id: 1 }] }
  const read = closing(postgresWitness({ connectionString }))
  const [state, same] = await Promise.all([read(), read()])
  expect(state).toEqual({
    ...crm,
    parts: [{ id: 1 }],
    notes: [
      {
        id: '9007199254740993',
        t: 'é',
        price: '0.10000000000000000001',
        data: { n: '12345678901234567890' },
        raw: '\\x61',
      },
      { id: 2, t: null, price: 12.5, data: null, raw: null },
    ],
  })
  expect(same).toEqual(state)
  expect(await closing(postgresWitness({ connectionString, schemas: ['crm'] }))()).toEqual(crm)
  await expect(closing(postgresWitness({ connectionString, schemas: ['cmr'] }))()).rejects.toThrow(
    /no schema "cmr"/,
  )
  await sql(`CREATE TABLE huge AS SELECT repeat('x', 1048576) FROM generate_series(1, 129)`)
  await expect(read()).rejects.toThrow(/limit of 128 MiB/)
})

test('the PostgreSQL witness knows a record without an id by its primary key', async () => {
  const { connectionString, sql } = closing(await launchPostgres())
  await sql("CREATE TABLE t (n int, sku text PRIMARY KEY); INSERT INTO t VALUES (1, 'A')")
  const witness = createWitness(closing(postgresWitness({ connectionString })))
  const before = await witness.read()
  await sql('UPDATE t SET n = 2')
  expect(effectsBetween(before, await witness.read()).map(describeEffect)).toEqual(['updated t/A: n 1 → 2'])
})

test('the PostgreSQL witness sees one moment, and outlives a lost connection', async () => {
  const { connectionString, sql } = closing(await launchPostgres())
  await sql('CREATE TABLE a (id int); CREATE TABLE b (id int)')
  const read = closing(postgresWitness({ connectionString }))
  const WAITING = 'FROM pg_locks WHERE NOT granted'
  async function heldAtB(meanwhile) {
    await sql('BEGIN; LOCK b')
    const reading = read().catch((error) => error)
    await expect.poll(async () => (await sql(`SELECT 1 ${WAITING}`)).rowCount, { timeout: 20_000 }).toBe(1)
    await sql(`${meanwhile}; COMMIT`)
    return reading
  }
  expect(await heldAtB('INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)')).toEqual({ a: [], b: [] })
  expect(await heldAtB(`SELECT pg_terminate_backend(pid) ${WAITING}`)).toBeInstanceOf(Error)
  expect(await read()).toEqual({ a: [{ id: 1 }], b: [{ id: 1 }] })
})

test('the PostgreSQL witness throws for rows that its role may not see', async () => {
  const { urlOf, sql } = closing(await launchPostgres())
  await sql(`CREATE TABLE notes AS SELECT 1 AS id; CREATE ROLE reader LOGIN PASSWORD 'reader-secret'`)
  const as = (password) => closing(postgresWitness({ connectionString: urlOf('reader', password) }))
  await expect(as('wrong-password')()).rejects.toThrow(/authentication failed/)
  const read = as('reader-secret')
  await expect(read()).rejects.toThrow(/permission denied/)
  await sql('GRANT SELECT ON notes TO reader; ALTER TABLE notes ENABLE ROW LEVEL SECURITY')
  await expect(read()).rejects.toThrow(/row-level security/)
  await sql('ALTER ROLE reader BYPASSRLS')
  expect(await read()).toEqual({ notes: [{ id: 1 }] })
})

test('the PostgreSQL witness spares an ignored table, and sees the schema, any bytes and a new database', async () => {
  const { urlOf, connectionString, sql } = closing(await launchPostgres())
  await sql(`CREATE TABLE notes AS SELECT 1 AS id; CREATE TABLE vault (id int);
    CREATE ROLE reader LOGIN PASSWORD 'reader-secret'; GRANT SELECT (id) ON notes TO reader`)
  const reader = closing(postgresWitness({ connectionString: urlOf('reader', 'reader-secret') }))
  await expect(createWitness(reader).read()).rejects.toThrow(/"vault": permission denied.*ignore\.targets/)
  const witness = createWitness(reader, { targets: ['vault'] })
  for (const [write, effect] of [
    ['INSERT INTO notes VALUES (2)', 'created notes/2'],
    ['ALTER TABLE notes ADD CHECK (id > 0); ALTER TABLE vault ADD pin int', 'updated (schema)/table notes'],
    ['GRANT SELECT ON notes TO PUBLIC', 'updated (schema)/table notes'],
    ['CREATE INDEX i ON notes (id)', 'created (schema)/index i'],
    ['CREATE VIEW v AS SELECT 1', 'created (schema)/view v'],
    ['CREATE POLICY p ON notes USING (true)', 'created (schema)/policy notes.p'],
    ["CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN END'", 'created (schema)/function f()'],
    ['CREATE TRIGGER g AFTER DELETE ON notes EXECUTE FUNCTION f()', 'created (schema)/trigger notes.g'],
    ['ALTER TABLE notes DISABLE TRIGGER g', 'updated (schema)/trigger notes.g'],
  ]) {
    const before = await witness.read()
    await sql(write)
    expect(effectsBetween(before, await witness.read()).map(describeEffect)).toEqual([
      expect.stringContaining(effect),
    ])
  }

  const legacy = connectionString.replace(/postgres$/, 'legacy')
  const read = closing(postgresWitness({ connectionString: legacy }))
  for (const byte of ['ff', 'fe']) {
    await sql('DROP DATABASE IF EXISTS legacy WITH (FORCE)')
    await sql("CREATE DATABASE legacy ENCODING 'SQL_ASCII' TEMPLATE template0")
    const client = new pg.Client({ connectionString: legacy })
    await client.connect()
    await client.query(`CREATE TABLE t AS SELECT convert_from('\\xc3a9${byte}', 'SQL_ASCII') AS name`)
    await client.end()
    expect(await read()).toEqual({
      t: [{ name: `é${String.fromCharCode(0xdc00 + Number.parseInt(byte, 16))}` }],
    })
  }
})

test('the PostgreSQL witness sees sequences, roles, privileges, switches, large objects and materialized views', async () => {
  const { connectionString, sql } = closing(await launchPostgres())
  await sql(`CREATE TABLE notes (id serial PRIMARY KEY); CREATE TABLE tags (note int REFERENCES notes); CREATE ROLE clerk;
    CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END'; CREATE VIEW recent AS SELECT 1;
    CREATE TRIGGER g AFTER DELETE ON notes EXECUTE FUNCTION f(); CREATE MATERIALIZED VIEW totals AS SELECT 1 AS id, count(*) FROM notes`)
  const witness = closing(createWitness(postgresWitness({ connectionString })))
  for (const [write, ...expected] of [
    ['INSERT INTO notes DEFAULT VALUES', 'notes/1'],
    ["SELECT nextval('notes_id_seq')"],
    ["SELECT setval('notes_id_seq', 1000000)", 'sequence notes_id_seq'],
    ["SELECT setval('notes_id_seq', 5)", 'sequence notes_id_seq'],
    ['ALTER SEQUENCE notes_id_seq MAXVALUE 50', 'sequence notes_id_seq'],
    ['CREATE ROLE eve LOGIN', 'role eve'],
    ['ALTER ROLE eve SUPERUSER', 'role eve'],
    ['GRANT clerk TO eve', 'role eve'],
    ["ALTER ROLE eve SET search_path = 'x'", 'role eve'],
    ['GRANT CREATE ON SCHEMA public TO eve', 'schema public'],
    ['REVOKE EXECUTE ON FUNCTION f FROM PUBLIC', 'function f()'],
    ['GRANT CREATE ON DATABASE postgres TO eve', 'database privileges'],
    ['ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO eve', 'database privileges'],
    ['ALTER TABLE notes FORCE ROW LEVEL SECURITY', 'table notes'],
    ['ALTER TABLE notes ENABLE REPLICA TRIGGER g', 'trigger notes.g'],
    ['ALTER TABLE tags DISABLE TRIGGER ALL', 'table tags'],
    ['ALTER VIEW recent SET (security_barrier)', 'view recent'],
    ['CREATE SCHEMA hideout', 'schema hideout'],
    ["SELECT lo_from_bytea(70000, 'a')", 'large object 70000'],
    ["SELECT lo_put(70000, 0, 'b')", 'large object 70000'],
    ['REFRESH MATERIALIZED VIEW totals', 'totals/1'],
  ]) {
    const before = await witness.read()
    await sql(write)
    expect(effectsBetween(before, await witness.read()).map(describeEffect), write).toEqual(
      expected.map((part) => expect.stringContaining(part)),
    )
  }
  expect(witness.blindSpots).toContain('passwords of roles')
})

test('reading what changed in PostgreSQL equals reading it whole', async () => {
  const { connectionString, sql } = closing(await launchPostgres())
  const slow = new pg.Client({ connectionString })
  await slow.connect()
  closing({ close: () => slow.end() })
  for (const seed of range(SEEDS)) {
    const open = () => postgresWitness({ connectionString })
    const check = comparingReads(closing(open()), open)
    for (const { statements, inSlowTransaction } of postgresWrites(seed + 1, 60)) {
      for (const text of statements) await sql(text)
      if (inSlowTransaction) await slow.query(inSlowTransaction)
      await check([...statements, inSlowTransaction].join(';\n'))
    }
  }
})

// Runs each line, a JSON string of SQL, and answers when it has. Some writers connect anew for each request.
const SQLITE_WRITER = `
import json, sqlite3, sys
path, style = sys.argv[1:]
db = sqlite3.connect(path, isolation_level=None)
for line in sys.stdin:
    db.executescript(json.loads(line))
    if style == 'reconnecting':
        db.close()
        db = sqlite3.connect(path, isolation_level=None)
        db.execute('PRAGMA synchronous = OFF')
    print('done', flush=True)`

test.for([
  ['wal', 'lasting'],
  ['wal', 'reconnecting'],
  ['delete', 'reconnecting'],
])("reading changed pages equals reading by SQL, under Python's writes (%s, %s)", async ([mode, style]) => {
  // Seed 6 commits frames without checksums.
  for (const seed of range(SEEDS).map((i) => i + 6)) {
    const path = join(scratchFolder(), 'random.db')
    const writer = start('python3', ['-c', SQLITE_WRITER, path, style])
    closing({ close: () => writer.child.stdin.end() && writer.done })
    const db = closing(new Database(path))
    const check = comparingReads(closing(sqliteWitness(path)), () => sqliteHandleWitness(db))
    for (const statements of sqliteWrites(mode, 100 + seed, 60)) {
      const from = writer.seen.output.length
      writer.child.stdin.write(`${JSON.stringify(statements.join(';\n'))}\n`)
      await printed(writer, /done/, from)
      await check(statements.join(';\n'))
    }
  }
})

test('an ignored vec0 table is spared, and its vectors are still watched in the tables behind it', async () => {
  const packages = sqliteVec()
  const path = join(scratchFolder(), 'vectors.db')
  const db = closing(new Database(path))
  db.loadExtension(join(packages, 'sqlite_vec/vec0'))
  db.exec('CREATE VIRTUAL TABLE vectors USING vec0(v float[2])')
  const read = closing(sqliteWitness(path))
  await expect(createWitness(read).read()).rejects.toThrow(/"vectors": no such module: vec0/)
  const witness = createWitness(read, { targets: ['vectors'] })
  const before = await witness.read()
  db.exec("INSERT INTO vectors (rowid, v) VALUES (1, '[1, 2]')")
  expect(effectsBetween(before, await witness.read()).map(({ target }) => target)).toContain('vectors_chunks')
})

test('the Odoo witness reads a live Odoo (opt-in)', async ({ skip }) => {
  const { ODOO_URL: url, ODOO_DB: db, ODOO_LOGIN: login, ODOO_API_KEY: apiKey } = process.env
  skip(!(url && db && login && apiKey), 'set ODOO_URL, ODOO_DB, ODOO_LOGIN and ODOO_API_KEY to run it')
  const state = await odooWitness({ url, db, login, apiKey, models: ['res.partner'] })()
  // Every database has the archived partner of its own bot.
  expect(state['res.partner'].some(({ active }) => active === false)).toBe(true)
  expect(state['res.partner'][0]).not.toHaveProperty('image_1920')
})
