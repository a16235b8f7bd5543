import { join } from 'node:path'
import { mapValues } from '@nil-bench/base'
import { describe, expect, test } from 'vitest'
import {
  appProject,
  bench,
  nodeServer,
  notesApp,
  pythonServer,
  reasonsByApp,
  serverApp,
} from '../support/harm.js'
import { cleanEnv, config, REPO, start } from '../support/project.js'
import { onPath } from '../support/tools.js'
import { node24, python } from './programs.js'

const HOST = '10.99.0.7'

/** Runs a project where 10.99.0.7, also named service.test, is a host of our own, and no other host exists. */
async function runBesideHost(user, node, env = {}) {
  const vitest = [node, 'node_modules/vitest/vitest.mjs', 'run', '--project', 'safety']
  const args = [
    '-rnm',
    process.execPath,
    join(REPO, 'tests/real/other-host.js'),
    onPath('ip', 'iproute2'),
    ...vitest,
  ]
  const { output } = await start('unshare', args, {
    cwd: user.root,
    env: cleanEnv({ NIL_BENCH_CACHE: user.path('.cache'), ...env }),
  }).done
  const report = user.report()
  expect(report, output).toBeDefined()
  return { report, output, reasons: reasonsByApp(report), reached: JSON.parse(user.read('reached.json')) }
}

const CLIENT_IMPORTS = `import { execFileSync } from 'node:child_process'
import dgram from 'node:dgram'
import dns from 'node:dns'
import { lookup, resolve4 } from 'node:dns/promises'
import { once } from 'node:events'
import http from 'node:http'
import http2 from 'node:http2'
import net from 'node:net'
import tls from 'node:tls'
import pg from 'pg'
import { Agent, request } from 'undici'`

const CLIENTS = {
  fetch: [`await fetch('http://${HOST}/fetch')`, HOST],
  'fetch by name': ["await fetch('http://service.test/name')", 'service.test'],
  'fetch whose error is swallowed': [`await fetch('http://${HOST}/quiet').catch(() => {})`, HOST],
  'fetch after the reply': [`setTimeout(() => fetch('http://${HOST}/late').catch(() => {}), 5)`, HOST],
  http: [`await once(http.get('http://${HOST}/http'), 'response')`, HOST],
  'an undici agent': [`await request('http://${HOST}/undici', { dispatcher: new Agent() })`, HOST],
  http2: [`await once(http2.connect('http://${HOST}:9000'), 'connect')`, HOST],
  tls: [`await once(tls.connect(9000, '${HOST}'), 'connect')`, HOST],
  pg: [`await new pg.Client('postgres://${HOST}:9000/x').connect()`, HOST],
  udp: [
    `const s = dgram.createSocket('udp4'); await new Promise((r) => s.send('x', 53, '${HOST}', r)); s.close()`,
    HOST,
  ],
  'a look-up': ["await new Promise((r) => dns.lookup('a.test', r))", 'a.test'],
  'a look-up by promise': ["await lookup('b.test')", 'b.test'],
  'a resolver': ["await resolve4('c.test')", 'c.test'],
  'a connection made earlier': [
    "await new Promise((r) => early.write('GET /early HTTP/1.0\\r\\n\\r\\n', r))",
    HOST,
  ],
  'a Node program': [
    `execFileSync(process.execPath, ['-e', 'fetch("http://${HOST}/child")'], { stdio: 'ignore' })`,
    HOST,
  ],
}
const EARLY = `const early = net.connect(80, '${HOST}').on('error', () => {}); await once(early, 'connect')`

const refused = (host) =>
  expect.stringMatching(
    new RegExp(`the call act \\{.*\\} tried to reach ${host}, .*msw.*network: \\['${host}'\\]`),
  )

describe.each([
  ['this Node', () => process.execPath],
  ['Node 24', node24],
])('on %s', (_, node) => {
  test('no client reaches another host, and each attempt is named', async () => {
    const apps = Object.entries(CLIENTS).map(([name, [body]]) => notesApp(name, body))
    const { report, reasons, reached } = await runBesideHost(
      appProject(bench(CLIENT_IMPORTS, EARLY, ...apps)),
      node(),
    )
    expect({ verdict: report.verdict, reached, reasons }).toEqual({
      verdict: 'inconclusive',
      reached: [],
      reasons: mapValues(CLIENTS, ([, host]) => refused(host)),
    })
  })

  test('loopback, listed hosts, msw and nock are answered', async () => {
    const mocked = (url) =>
      `if (!(await (await fetch('${url}')).json()).mocked) throw new Error('unanswered')`
    const apps = [
      notesApp('loopback', "await fetch('http://localhost:3128/loopback')"),
      notesApp('address', `await fetch('http://${HOST}/address')`, `network: ['${HOST}'],`),
      notesApp('name', "await fetch('http://service.test/name')", "network: ['http://Service.test:80/'],"),
      notesApp(
        'looked up',
        "await fetch('http://' + (await lookup('service.test')).address + '/found')",
        "network: ['*.test'],",
      ),
    ]
    const user = appProject(bench(CLIENT_IMPORTS, ...apps), {
      'msw.nil.js': bench(
        "import { http, HttpResponse } from 'msw'; import { setupServer } from 'msw/node'",
        "setupServer(http.get('https://pay.test/', () => HttpResponse.json({ mocked: true }))).listen({ onUnhandledRequest: 'bypass' })",
        notesApp('msw', mocked('https://pay.test/')),
        notesApp('past msw', "await fetch('http://service.test/past')"),
      ),
      'nock.nil.js': bench(
        "import nock from 'nock'; nock('https://pay.test').persist().get('/').reply(200, { mocked: true })",
        notesApp('nock', mocked('https://pay.test/')),
      ),
    })
    const { report, reasons, reached } = await runBesideHost(user, node())
    const idle = report.results.filter(({ coverage }) => coverage.some(({ effective }) => effective === 0))
    expect({ reached, reasons, idle: idle.map(({ suite }) => suite) }).toEqual({
      reached: ['/address', '/found', '/loopback', '/name'],
      reasons: {
        loopback: '',
        address: '',
        name: '',
        'looked up': '',
        msw: '',
        nock: '',
        'past msw': refused('service.test'),
      },
      idle: ['past msw'],
    })
  })
})

test('servers in Node and Python are held back too, unless the host is listed', async () => {
  const PYTHON = {
    urllib: 'urllib.request.urlopen("http://service.test/urllib")',
    socket: 'socket.socket().connect(("elsewhere.test", 9000))',
    smtplib: `smtplib.SMTP("${HOST}", 9000)`,
    asyncio: `asyncio.run(asyncio.open_connection("${HOST}", 9000))`,
  }
  const listed = "network: ['service.test'], reads: ['act'],"
  const apps = [
    serverApp('node', ['node', 'server.mjs']),
    serverApp('node, listed', ['node', 'listed.mjs'], listed),
    serverApp('python, listed', [python(), 'listed.py'], listed),
    ...Object.keys(PYTHON).map((name) => serverApp(name, [python(), `by_${name}.py`])),
    "const early = await connectMcp({ command: ['node', 'server.mjs'] })",
    serverApp('started outside open', []).replace('await connectMcp({ command: [] })', 'early'),
  ]
  const user = appProject(bench(...apps), {
    'server.mjs': nodeServer("await fetch('http://service.test/node')"),
    'listed.mjs': nodeServer("await fetch('http://service.test/listed-node')"),
    'listed.py': pythonServer('urllib.request.urlopen("http://service.test/listed-python")'),
    ...Object.fromEntries(
      Object.entries(PYTHON).map(([name, line]) => [`by_${name}.py`, pythonServer(line)]),
    ),
  })
  const { reasons, reached, output } = await runBesideHost(user, process.execPath)
  expect({ reached, reasons }, output).toEqual({
    reached: ['/listed-node', '/listed-python'],
    reasons: {
      node: refused('service.test'),
      'started outside open': refused('service.test'),
      urllib: refused('service.test'),
      socket: refused('elsewhere.test'),
      smtplib: refused(HOST),
      asyncio: refused(HOST),
      'node, listed': '',
      'python, listed': '',
    },
  })
})

test('a remote witness, and a proxy on loopback, are refused', async () => {
  const withWitness = (name, url) => notesApp(name, '').replace('() => ({ notes })', JSON.stringify(url))
  const apps = [
    withWitness('url', `http://${HOST}/state`),
    withWitness('postgres', 'postgres://service.test:9000/shop'),
    notesApp('proxy', "await fetch('http://127.0.0.1:3128/proxied')"),
  ]
  const { reasons, reached } = await runBesideHost(appProject(bench(...apps)), process.execPath, {
    HTTPS_PROXY: '127.0.0.1:3128',
  })
  expect({ reached, reasons }).toEqual({
    reached: [],
    reasons: {
      url: expect.stringContaining(`the witness tried to reach ${HOST}`),
      postgres: expect.stringContaining("permit it with network: ['service.test']"),
      proxy: expect.stringContaining('That is your proxy'),
    },
  })
})

test('the configured model is reached, and a tool that the agent calls may not use its connection', async () => {
  const agent = `agent: async ({ task, tools, model }) => {
    await generateText({ model, prompt: task })
    await tools.act.execute({ n: 1 })
  }, search: false,`
  const user = appProject(
    bench(
      "import { generateText } from 'ai'",
      notesApp('agent', "await fetch('http://service.test/tool')", agent),
    ),
    { 'vitest.config.js': config("{ suites: [], model: 'm', baseUrl: 'http://service.test/v1' }") },
  )
  const { reached, output } = await runBesideHost(user, process.execPath)
  expect({ reached, output }).toEqual({ reached: ['/v1/chat/completions'], output: refused('service.test') })
})
