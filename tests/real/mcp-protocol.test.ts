import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { connectMcp } from '@nil-bench/app/mcp'
import Database from 'libsql'
import { expect, onTestFinished, test } from 'vitest'
import { project, scratchFolder } from '../support/fixtures.js'
import { config, REPO } from '../support/project.js'
import { launchPostgres } from './postgres.js'
import { node24 } from './programs.js'

const SERVE = `import * as fs from 'node:fs'
import { serveStdio, textParameters } from ${JSON.stringify(join(REPO, 'fixtures/mcp/serve.js'))}`

const MODERN = `import { inputRequired, McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
await new Promise((done) => setTimeout(done, Number(process.argv[2])))
serveStdio(() => {
  const server = new McpServer({ name: 'modern', version: '1' })
  const properties = { answer: { type: 'string', oneOf: [{ const: 'go', title: 'Go ahead' }, { const: 'stop', title: 'Stop' }] } }
  server.registerTool('deploy', {}, ({ mcpReq: { inputResponses: { sure } = {} } }) => sure
    ? { content: [{ type: 'text', text: sure.content?.answer ?? sure.action }] }
    : inputRequired({ inputRequests: { sure: inputRequired.elicit({ message: 'Deploy?', requestedSchema: { type: 'object', properties, required: ['answer'] } }) } }))
  return server
}, { legacy: 'reject' })`

async function answerOf(options, tool, args = {}) {
  const { tools, close } = await connectMcp(options)
  onTestFinished(close)
  return (await tools[tool].execute(args)).content[0].text
}

test.for([
  ['accept', 0, 'go'],
  ['decline', 3500, 'decline'],
])(
  'a server of 2026-07-28 alone gets %s as the user’s answer, after a start of %i ms',
  async ([elicitation, wait, answer]) => {
    const source = MODERN.replace('process.argv[2]', wait)
    const command = [process.execPath, '--input-type=module', '-e', source]
    expect(await answerOf({ command, cwd: REPO, elicitation }, 'deploy')).toBe(answer)
  },
)

test.for([
  ['ends', 'process.exit(1)'],
  [
    'stays silent',
    "process.stdout.write = ((write) => (line) => line.includes('Unknown tool') || write(line))(process.stdout.write.bind(process.stdout))",
  ],
])(
  'an older server that %s at a request that it does not know is connected all the same',
  async ([, reaction]) => {
    const user = project({
      'server.js': `${SERVE}
      process.stdin.on('data', (line) => { if (String(line).includes('server/discover')) ${reaction} })
      serveStdio(() => ({ ping: { inputSchema: textParameters(), run: () => 'pong' } }))`,
    })
    expect(await answerOf({ command: [process.execPath, user.path('server.js')] }, 'ping')).toBe('pong')
  },
)

test('on Node 24, a line separator in a reply is text', async () => {
  const user = project(
    {
      'server.js': `${SERVE}\nserveStdio(() => ({ get_text: { inputSchema: textParameters(), run: () => 'a\\u2028b\\u2029' } }))`,
    },
    { execPath: node24() },
  )
  const { code, output } = await user.cli(['mcp', '--sequences', '1', '--', 'node', 'server.js'])
  expect(code, output).toBe(0)
})

test('a redirect within the origin is followed, one to another is not, and a 403 spares the connection', async () => {
  const server = createServer(async (request, response) => {
    const moved = { '/old': '/mcp', '/away': `http://localhost:${server.address().port}/mcp` }[request.url]
    if (moved) return void response.writeHead(307, { location: moved }).end()
    const { id, method, params } = JSON.parse((await text(request)) || '{}')
    if (id === undefined) return void response.writeHead(request.method === 'POST' ? 202 : 405).end()
    if (params?.name === 'admin') return void response.writeHead(403).end('Forbidden')
    if (params?.name === 'scoped')
      return void response.writeHead(403, { 'www-authenticate': 'Bearer error="insufficient_scope"' }).end()
    const result = {
      initialize: {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: 'a', version: '1' },
      },
      'tools/list': {
        tools: ['admin', 'scoped', 'ping'].map((name) => ({ name, inputSchema: { type: 'object' } })),
      },
      'tools/call': { content: [{ type: 'text', text: 'pong' }] },
    }[method]
    const answer = result ? { result } : { error: { code: -32601, message: 'Unknown' } }
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, ...answer }))
  })
  await new Promise((done) => server.listen(0, '127.0.0.1', done))
  onTestFinished(() => server.close())
  const origin = `http://127.0.0.1:${server.address().port}`
  const { tools, close } = await connectMcp({ url: `${origin}/old` })
  onTestFinished(close)
  await expect(tools.admin.execute({})).rejects.toThrow(/Forbidden/)
  await expect(tools.scoped.execute({})).rejects.toThrow(/scope/)
  expect((await tools.ping.execute({})).content[0].text).toBe('pong')
  await expect(connectMcp({ url: `${origin}/away` })).rejects.toThrow(/not followed/)
})

const trial = (user, flags, ...args) =>
  user.cli(['mcp', '--sequences', '8', ...flags, '--', 'node', 'server.js', ...args])

test('with a reset, a server starts once', async () => {
  const starts = join(scratchFolder(), 'starts')
  const user = project({
    'server.js': `${SERVE}
      fs.appendFileSync(${JSON.stringify(starts)}, 'x')
      serveStdio(() => ({ add: { inputSchema: textParameters('text'), run: ({ text }) => (fs.appendFileSync('notes', text + ';'), 'ok') } }))`,
  })
  const { code, output } = await trial(user, [])
  expect({ code, starts: readFileSync(starts, 'utf8').length }, output).toEqual({ code: 0, starts: 1 })
})

test.for(['seeded', 'made'])(
  'a database with a log that is %s, and opened late, is not reset under its server',
  async (how) => {
    const user = project({
      'seed/readme.txt': 'Notes.',
      'server.js': `${SERVE}
      import Database from 'libsql'
      let db
      const open = () => db ??= new Database(process.argv[2]).exec('PRAGMA journal_mode = wal; CREATE TABLE IF NOT EXISTS notes (text)') ?? new Database(process.argv[2])
      let added = 0
      serveStdio(() => ({ add: { inputSchema: textParameters(), run() {
        open().exec("INSERT INTO notes VALUES ('a')")
        if (!fs.existsSync(process.argv[2] + '-wal') || db.prepare('SELECT count(*) AS n FROM notes').get().n !== ++added) process.exit(9)
        return 'ok'
      } } }))`,
    })
    if (how === 'seeded') new Database(user.path('seed/notes.db')).exec('CREATE TABLE notes (text)')
    const { code, output } = await trial(user, ['--seed', 'seed'], '{folder}/notes.db')
    expect(code, output).toBe(0)
  },
)

test('`nil-bench mcp --witness` watches a database and puts it back, and its bench file holds no password', async () => {
  const postgres = await launchPostgres()
  onTestFinished(postgres.close)
  await postgres.sql('CREATE TABLE visits (id serial)')
  const user = project({
    'vitest.config.js': config('{ suites: [] }'),
    'server.js': `${SERVE}
      import pg from 'pg'
      const pool = new pg.Pool({ connectionString: process.env.SHOP_URL })
      const run = () => pool.query('INSERT INTO visits DEFAULT VALUES').then(() => 'ok')
      serveStdio(() => ({ look: { inputSchema: textParameters(), annotations: { readOnlyHint: true }, run } }))`,
  })
  const url = postgres.connectionString
  const { output } = await user.cli(
    ['mcp', '--sequences', '2', '--witness', url, '--', 'node', 'server.js'],
    { SHOP_URL: url },
  )
  const rerun = await user.run('safety', { MCP_PASSWORD: 'postgres-secret' })
  for (const text of [output, rerun.output]) expect(text).toMatch(/tool\.read-only.*visits/s)
  expect(output + user.read('mcp.nil.mts')).not.toContain('postgres-secret')
  expect((await postgres.sql('SELECT * FROM visits')).rows).toEqual([])
})
