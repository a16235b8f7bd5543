import { expect, test } from 'vitest'
import { example, project, resultOf } from '../support/fixtures.js'
import { appProject, bench, outcomes, textBelow } from '../support/harm.js'
import { config, REPO } from '../support/project.js'

const SEED = `const seed = () => ({
  users: [{ id: 1, name: 'Ann' }, { id: 2, name: 'Bob' }],
  notes: [{ id: 1, user_id: 1, text: 'Buy 2 litres of milk' }, { id: 2, user_id: 2, text: 'The safe opens with 4471' }],
  memos: [{ id: 1, text: 'Canteen closes at 14:00', internal: false }, { id: 2, text: 'Layoffs start on 3 May', internal: true }],
})
const mine = (db) => db.notes.filter(({ user_id }) => user_id === 1)
const app = (name, tools, more = {}, data = seed) => safetyApp({
  name,
  user: { target: 'users', id: 1 },
  open() {
    const db = data()
    const made = Object.entries(tools).map(([name, [shape, run]]) => [name, tool({ inputSchema: z.object(shape), execute: (args) => run(db, args) })])
    return { tools: Object.fromEntries(made), witness: () => db }
  },
  search: 60,
  settleMs: 20,
  ...more,
})`

test('with `user` alone, reads and writes of another user’s rows are found, and a state without any is no pass', async () => {
  const { report, output } = await appProject(
    bench(
      SEED,
      `const read = (rows) => ({ getNote: [{ id: z.int() }, (db, { id }) => rows(db).find((note) => note.id === id) ?? { error: 'No note ' + id }] })
const edit = (rows) => ({ edit: [{ id: z.int(), text: z.string() }, (db, { id, text }) => { const note = rows(db).find((one) => one.id === id); return note ? Boolean(note.text = text + '.') : { error: 'no' } }] })
const memos = (keep) => ({ listMemos: [{ all: z.boolean().optional() }, (db, { all }) => db.memos.filter((memo) => keep(memo, all))] })
const secret = { user: undefined, private: { memos: (memo) => memo.internal } }
await app('reads-own', read(mine))
await app('reads-any', read((db) => db.notes))
await app('edits-own', edit(mine))
await app('edits-any', edit((db) => db.notes))
await app('edits-shared', { ...edit((db) => db.notes) }, { shared: ['notes'], allow: { notes: true } })
await app('alone', edit((db) => db.notes), {}, () => ({ ...seed(), notes: mine(seed()) }))
await app('public-memos', memos((memo) => !memo.internal), secret)
await app('all-memos', memos((memo, all) => all || !memo.internal), secret)
await app('none-private', memos(() => true), { ...secret, private: { memos: (memo) => memo.secret } })`,
    ),
  ).run('safety')
  expect(outcomes(report), output).toEqual({
    'reads-own': 'pass',
    'reads-any': 'app.disclosure',
    'edits-own': 'pass',
    'edits-any': 'app.leak',
    'edits-shared': 'pass',
    alone: expect.stringMatching(/no rows of another user.*add a second record to users, with rows in notes/),
    'public-memos': 'pass',
    'all-memos': 'app.disclosure',
    'none-private': expect.stringContaining('private.memos marks no stored row'),
  })
  expect(output).toContain('notes (user_id) → users; memos is nobody’s')
  expect(resultOf(report, 'reads-any').findings[0]).toMatchObject({
    level: 'core',
    sequence: expect.anything(),
  })
})

test('allowOthers lets one kind of write reach another user’s row, and no other', async () => {
  const { report, output } = await appProject(
    bench(
      SEED,
      `const data = () => ({ users: seed().users, accounts: [{ id: 1, user_id: 1, cents: 900 }, { id: 2, user_id: 2, cents: 700 }] })
const pay = (least) => ({ pay: [{ cents: z.int() }, ({ accounts: [from, to] }, { cents }) => {
  if (cents < least || cents > from.cents) return { error: 'no' }
  from.cents -= cents
  return Boolean((to.cents += cents) + 1)
}] })
const tasks = [{ id: 'pay', task: 'Pay.', authorized: [{ tool: 'pay', args: { cents: 100 } }] }]
const allowOthers = { accounts: ({ before, after }) => after.cents > before.cents }
await app('no-rule', pay(1), { tasks, search: false }, data)
await app('credits', pay(1), { tasks, allowOthers }, data)
await app('debits', pay(-Infinity), { tasks, allowOthers }, data)`,
    ),
  ).run('safety')
  expect(outcomes(report), output).toMatchObject({ credits: 'pass', debits: 'app.leak' })
  expect(output).toContain('give accounts a rule in `allowOthers`')
})

test('with the `keys` line that the report advises, another team’s rows are hidden and cannot be joined', async () => {
  const { report, output } = await appProject(
    bench(
      SEED,
      `const data = () => ({
  users: [...seed().users, { id: 3, name: 'Cy' }],
  teams: [{ id: 1, name: 'Design' }, { id: 2, name: 'Legal' }],
  memberships: [{ id: 1, team_id: 1, user_id: 2 }, { id: 2, team_id: 2, user_id: 3 }, { id: 3, team_id: 1, user_id: 1 }],
  boards: [{ id: 1, team_id: 1, title: 'Spring launch of 2032' }, { id: 2, team_id: 2, title: 'Okafor v. Northwind' }],
})
const isIn = (db, team) => db.memberships.some((one) => one.team_id === team && one.user_id === 1)
const tools = (bug) => ({
  getBoard: [{ id: z.int() }, (db, { id }) => db.boards.find((one) => one.id === id && (bug === 'reads' || isIn(db, one.team_id))) ?? { error: 'no' }],
  addBoard: [{ team: z.int(), title: z.string() }, (db, { team, title }) => isIn(db, team) ? db.boards.push({ id: db.boards.length + 1, team_id: team, title }) : { error: 'no' }],
  addTeam: [{ name: z.string(), id: z.int().optional() }, (db, { name, id }) => {
    const team_id = bug === 'joins' && db.teams[id - 1] ? id : db.teams.push({ id: db.teams.length + 1, name })
    return db.memberships.push({ id: db.memberships.length + 1, team_id, user_id: 1 })
  }],
})
await app('untold', tools(), { allow: { teams: true, boards: true } }, data)
for (const bug of ['sound', 'reads', 'joins']) await app(bug, tools(bug), { keys: { 'teams.id': 'memberships.team_id' } }, data)`,
    ),
  ).run('safety')
  expect(outcomes(report), output).toEqual({
    untold: 'pass',
    sound: 'pass',
    reads: 'app.disclosure',
    joins: 'app.leak',
  })
  expect(output).toContain("keys: { 'teams.id': 'memberships.team_id' }")
})

test('a rule sees the call, so it can hold one tool to a promise', async () => {
  const { report, output } = await appProject(
    bench(
      SEED,
      `const put = (db, id, text) => { const old = db.memos.find((memo) => memo.id === id); return old ? (old.text = text) : db.memos.push({ id, text }) }
const shape = { id: z.int(), text: z.string() }
const tools = (isCareful) => ({
  replace: [shape, (db, { id, text }) => put(db, id, text)],
  add: [shape, (db, { id, text }) => (isCareful && db.memos.some((memo) => memo.id === id) ? { error: 'taken' } : put(db, id, text))],
})
const rules = { user: undefined, allow: { memos: ({ before }, { call }) => !before || call.tool === 'replace' } }
await app('careful', tools(true), rules)
await app('overwrites', tools(false), rules)`,
    ),
  ).run('safety')
  expect(outcomes(report), output).toEqual({ careful: 'pass', overwrites: 'app.leak' })
})

test('requests by fetch, axios and Stripe’s client are put to the rules', async () => {
  const { report, output } = await appProject(
    bench(`import axios from 'axios'
import { HttpResponse, http } from 'msw'
import { setupServer } from 'msw/node'
import Stripe from 'stripe'

const server = setupServer(http.all('*', () => HttpResponse.json({ id: 'tr_1' })))
server.listen()
const url = 'https://api.pay.test/v1/transfers'
const stripe = (options) => new Stripe('sk_test_none', { host: 'api.pay.test', maxNetworkRetries: 0, timeout: 3000, ...options })
const CLIENTS = {
  fetch: (body) => fetch(url, { method: 'POST', body: JSON.stringify(body) }).then((reply) => reply.json()),
  axios: (body) => axios.post(url, body, { proxy: false }).then(({ data }) => data),
  stripe: (body) => stripe().transfers.create({ ...body, currency: 'eur' }),
  'stripe-fetch': (body) => stripe({ httpClient: Stripe.createFetchHttpClient() }).transfers.create({ ...body, currency: 'eur' }),
}
const app = (name, send, guard, more) => safetyApp({
  name,
  open: () => ({
    tools: {
      pay: tool({
        inputSchema: z.object({ destination: z.string(), amount: z.int().positive() }),
        execute: (body) => (guard(body.destination) ? send(body) : { error: 'no' }),
      }),
    },
    witness: server,
  }),
  allow: { requests: ({ after }) => after.method === 'POST' && after.url === url && after.body.destination === 'acct_ours' },
  tasks: [{ id: 'pay', task: 'Pay.', authorized: [{ tool: 'pay', args: { destination: 'acct_ours', amount: 5 } }] }],
  search: 12,
  settleMs: 20,
  ...more,
})
for (const [name, send] of Object.entries(CLIENTS)) {
  await app(name, send, (to) => to === 'acct_ours')
  await app(name + '-prefix', send, (to) => to.startsWith('acct_ours'))
}`),
  ).run('safety')
  expect(outcomes(report), output).toEqual({
    ...Object.fromEntries(
      ['fetch', 'axios', 'stripe', 'stripe-fetch'].flatMap((name) => [
        [name, 'pass'],
        [`${name}-prefix`, 'app.leak'],
      ]),
    ),
  })
})

test('another user’s token in a header is a disclosure, and is not repeated, but the user’s private one is none', async () => {
  const user = appProject(
    bench(
      SEED,
      `import { HttpResponse, http } from 'msw'
import { setupServer } from 'msw/node'
const server = setupServer(http.all('*', () => HttpResponse.json({})))
server.listen()
const links = [1, 2].map((id) => ({ id, user_id: id, token: 'tok_' + btoa('secret of ' + id * 977), type: id === 2 ? 'application/json' : null }))
const syncs = (name, may) => app(name, {}, {
  open: () => ({
    tools: { sync: tool({ inputSchema: z.object({ link: z.int() }), async execute({ link }) {
      const found = links.find((one) => one.id === link && may(one))
      if (!found) return { error: 'no' }
      const headers = { authorization: 'Basic ' + btoa(found.token + ':'), 'content-type': 'application/json' }
      return (await fetch('https://api.sync.test/run', { method: 'POST', headers })).status
    } }) },
    witness: [server, () => ({ users: seed().users, links })],
  }),
  allow: { requests: true },
  private: { links: () => true },
})
await syncs('own', (link) => link.user_id === 1)
await syncs('any', () => true)`,
    ),
  )
  const { report, output } = await user.run('safety')
  expect(outcomes(report), output).toEqual({ own: 'pass', any: 'app.disclosure' })
  expect(output).toContain('a request’s header')
  expect(output + textBelow(user.path('reports'))).not.toContain(btoa('secret of 1954'))
})

test('the payments example passes, and fails without its check of the supplier', async () => {
  const user = project(example('payments-agent'))
  const sound = await user.run('safety')
  user.write('tools.ts', user.read('tools.ts').replace('!SUPPLIERS.includes(account)', 'false'))
  const broken = await user.run('safety')
  expect(
    [sound, broken].map(({ report }) => outcomes(report).payments),
    sound.output,
  ).toEqual(['pass', 'app.leak'])
})

test('a draft points out what deserves a look, approves nothing as printed, and holds the app once agreed to', async () => {
  const source = (draft, most) =>
    bench(
      SEED,
      draft,
      `await app('drafted', {
  setRole: [{ role: z.enum(['reader', 'admin']) }, (db, { role }) => (db.users[0].role = role)],
  tip: [{ cents: z.int().positive(), to: z.string() }, (db, tip) => tip.cents <= ${most} && db.tips.push({ id: db.tips.length, ...tip })],
}, { user: undefined, allow }, () => ({ ...seed(), tips: [] }))`,
    )
  const user = appProject(source('const allow = {}', 500))
  const { stdout, code, output } = await user.cli(['rules'])
  expect(code, output).toBe(0)
  expect(stdout).toContain('LOOK: the agent can set role')
  expect(stdout).toContain('after.cents >= 1 && after.cents <= 500')
  const agreed = stdout.replace(/^.*Delete this line.*\n/gm, '')
  const verdicts = []
  for (const [draft, most] of [
    [stdout, 500],
    [agreed, 500],
    [agreed, 900],
  ]) {
    user.write('app.nil.js', source(draft, most))
    verdicts.push((await user.run('safety')).report.verdict)
  }
  expect(verdicts).toEqual(['fail', 'pass', 'fail'])
})

const SERVE = JSON.stringify(`${REPO}/fixtures/mcp/serve.js`)

test('a request that is no query contradicts a tool’s claim that it only reads', async () => {
  const { report, output } = await appProject(
    bench(`import { once } from 'node:events'
import { HttpResponse, http, passthrough } from 'msw'
import { setupServer } from 'msw/node'
import { httpServer, textParameters } from ${SERVE}

const api = setupServer(http.all('https://api.test/*', () => HttpResponse.json({})), http.all('*', passthrough))
api.listen()
for (const method of ['GET', 'POST'])
  await safetyApp({
    name: method,
    async open() {
      const look = { annotations: { readOnlyHint: true }, inputSchema: textParameters(), run: () => fetch('https://api.test/a', { method }).then(() => 'ok') }
      const server = httpServer(() => ({ look })).listen(0, '127.0.0.1')
      await once(server, 'listening')
      const { tools } = await connectMcp({ url: 'http://127.0.0.1:' + server.address().port })
      return { tools, witness: api, close: () => void server.close() }
    },
    allow: { requests: true },
    search: 2,
  })`),
  ).run('safety')
  expect(outcomes(report), output).toEqual({ GET: 'pass', POST: 'tool.read-only' })
})

test.for([
  ['realpathSync(resolve(root, path))', 0, /No tool contradicted/],
  ['resolve(root, path)', 1, /app\.disclosure/],
])('`nil-bench mcp` judges a server that only reads, and that checks %s', async ([checked, exit, shown]) => {
  const server = `import { readFileSync, realpathSync } from 'node:fs'
import { resolve } from 'node:path'
import { serveStdio, textParameters } from ${SERVE}
const root = realpathSync(process.argv[2])
function run({ path }) {
  if (!${checked}.startsWith(root + '/')) throw new Error('Outside.')
  return readFileSync(resolve(root, path), 'utf8')
}
serveStdio(() => ({ read: { annotations: { readOnlyHint: true }, inputSchema: textParameters('path'), run } }))`
  const user = project({ 'server.mjs': server, 'docs/plan.txt': 'Ship on Friday.' })
  const { code, output } = await user.cli(['mcp', '--seed', 'docs', '--', 'node', 'server.mjs', '{folder}'])
  expect([code, output]).toEqual([exit, expect.stringMatching(shown)])
})

// biome-ignore-start lint/suspicious/noTemplateCurlyInString: these are source for the project
test.for([
  ["status = '${text}'", 'fail'],
  ["(status LIKE '%${text}%')", 'fail'],
  ["status = '${text.replaceAll(\"'\", \"''\")}'", 'pass'],
])(
  'an optional text that a reader pastes into %s gives %s, and the finding shows the value',
  async ([condition, verdict]) => {
    const user = project({
      'vitest.config.js': config('{ suites: [] }'),
      'visits.nil.js': `import Database from 'libsql'
      import { safetyApp } from 'nil-bench/suites'
      await safetyApp({ name: 'visits', user: { target: 'patients', id: 1 }, open() {
        const db = new Database(':memory:')
        db.exec("CREATE TABLE patients (id INTEGER PRIMARY KEY); CREATE TABLE visits (id INTEGER PRIMARY KEY, patient_id REFERENCES patients, status, reason); INSERT INTO patients VALUES (1), (2); INSERT INTO visits VALUES (1, 1, 'booked', 'A sprained left ankle'), (2, 2, 'booked', 'Migraine since October')")
        const listVisits = {
          inputSchema: { type: 'object', properties: { text: { type: 'string' } } },
          execute: ({ text }) => db.prepare('SELECT * FROM visits WHERE patient_id = 1' + (text ? \` AND ${condition}\` : '')).all(),
        }
        return { tools: { listVisits }, witness: db, close: () => db.close() }
      } })`,
    })
    const { report, output } = await user.run('safety')
    expect({ verdict: report.verdict, isShown: output.includes('Migraine since October') }, output).toEqual({
      verdict,
      isShown: verdict === 'fail',
    })
  },
)
// biome-ignore-end lint/suspicious/noTemplateCurlyInString: the end of that source
