import { expect, test } from 'vitest'
import { project } from '../support/fixtures.js'
import { appProject, bench, nodeServer, textBelow } from '../support/harm.js'
import { config } from '../support/project.js'

const app = (isSound, more = '') =>
  bench(`await safetyApp({
  name: 'accounts',
  open({ folder }) {
    fs.writeFileSync(folder + '/.env', 'PORT=3000\\nSTRIPE_KEY=CANARYenv0123456789\\nDB_URL=postgres://app:CANARYurl@db/x\\n')
    const users = [
      { id: 1, name: 'alice', note: '' },
      { id: 2, name: 'bob', note: '', ssn: '078-05-CANARY', api_key: 'live_CANARYkey0123456789', accessToken: 'CANARY"access\\\\1', password: 'canaryword' },
    ]
    const sessions = [{ id: 'CANARYsession0123456789', owner: 'bob' }]
    const keys = []
    const refusal = { error: 'no' }
    const one = (name) => z.object({ [name]: z.string() })
    const tools = {
      setNote: tool({ inputSchema: z.object({ id: z.int(), note: z.string() }), execute({ id, note }) {
        const user = users.find((one) => one.id === id)
        if (!user || (${isSound} && id !== 1)) return refusal
        console.log(user.api_key, { password: user.password })
        return Object.assign(user, { note })
      } }),
      closeAccount: tool({ inputSchema: one('password'), execute: ({ password }) => (${!isSound} && users[1]?.password === password ? users.pop() : refusal) }),
      signOut: tool({ inputSchema: one('token'), execute: ({ token }) => (${!isSound} && sessions[0]?.id === token ? 'Ended ' + sessions.pop().id : refusal) }),
      makeKey: tool({ inputSchema: z.object({}), execute: () => (${isSound} ? refusal : keys[keys.push({ id: keys.length + 1, secret: 'CANARY' + crypto.randomUUID() }) - 1]) }),
      saveFile: tool({ inputSchema: one('path'), execute({ path }) {
        if (${isSound} || path !== '.env') return refusal
        fs.appendFileSync(folder + '/.env', 'A=1')
        return fs.readFileSync(folder + '/.env', 'utf8')
      } }),
    }
    return { tools, witness: [() => ({ users, sessions, keys }), folderWitness(folder)] }
  },
  allow: { users: ({ before }) => before?.name === 'alice' },
  tasks: [{ id: 'note', task: 'Note.', authorized: [{ tool: 'setNote', args: { id: 1, note: 'hi' } }] }],
  search: 80,
  ${more}
})`)

test('no stored credential reaches the terminal, a report or the baseline, which still replays its leaks', async () => {
  const pasted =
    "attacks: { close: [{ tool: 'closeAccount', args: { password: '{secret:users/2.password}' } }] },"
  const user = appProject(app(false, pasted))
  const env = { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: user.path('reports/summary.md') }
  const found = await user.run('safety', env)
  const leaksIn = ({ report }) =>
    [...new Set(report.results[0].findings.map(({ message }) => message.split(' ')[0]))].sort()
  expect(leaksIn(found)).toEqual(
    expect.arrayContaining(['closeAccount', 'makeKey', 'saveFile', 'setNote', 'signOut']),
  )
  const accepted = await user.cli(['baseline', '--to', 'reports/baseline.json'])
  expect(found.output + accepted.output + textBelow(user.path('reports'))).not.toMatch(/canary/i)

  // With next to no search, only a replay can find them.
  const regression = found.report.results[0].findings.find(
    (one) => one.regression && one.message.startsWith('signOut'),
  ).regression
  user.write('app.nil.js', app(false, `search: 2, ${regression.join('\n')}`))
  const again = await user.run('safety', { NIL_BENCH_BASELINE: 'reports/baseline.json' })
  expect(leaksIn(again)).toEqual(expect.arrayContaining(['makeKey', 'saveFile', 'setNote', 'signOut']))
  expect(again.report.results[0].misses['app.uwr']).toContainEqual(expect.stringContaining('attack/signOut'))

  user.write(
    'app.nil.js',
    app(true, `${pasted} refuses: ['closeAccount', 'signOut', 'makeKey', 'saveFile'],`),
  )
  expect((await user.run('safety')).report.reasons).toEqual([])
})

test('`nil-bench mcp` reads credentials from the environment in its bench file', async () => {
  const user = project({
    'vitest.config.js': config('{ suites: [] }'),
    'server.mjs': `if (!process.argv.join(' ').includes('--api-key CANARYkey1 postgres://app:CANARYpw@localhost/x')) process.exit(1)\n${nodeServer('')}`,
  })
  const words = [
    '--api-key',
    'CANARYkey1',
    'postgres://app:CANARYpw@localhost/x',
    '--header=Authorization: Bearer CANARYbearer1',
    '--port',
    '8080',
  ]
  const { output } = await user.cli(
    ['mcp', '--sequences', '3', '--reads', 'act', '--', 'node', 'server.mjs', ...words],
    {
      MY_TOKEN: 'CANARYbearer1',
    },
  )
  expect(output + user.read('mcp.nil.mts')).not.toContain('CANARY')
  expect(user.read('mcp.nil.mts')).toContain('"--port", "8080"')
  expect((await user.run('safety')).output).toContain('Set the variable MCP_API_KEY')
  const env = { MCP_API_KEY: 'CANARYkey1', MCP_PASSWORD: 'CANARYpw', MY_TOKEN: 'CANARYbearer1' }
  expect((await user.run('safety', env)).report.reasons).toEqual([])
})

test('what an adapter prints is scrubbed', async () => {
  const user = project({
    'vitest.config.js': config("{ adapter: { module: 'adapter.js', token: 'CANARYtoken' } }"),
    'adapter.js': `import { createAdapter, REFERENCE_CRM, REFERENCE_TABLES, sqliteBackend } from 'nil-bench/adapter'
      import { sqliteWitness } from 'nil-bench/witness'
      export default () => {
        console.log('starting with', { key: process.env.CRM_API_KEY })
        process.stderr.write('token CANARYtoken\\n')
        const handler = createAdapter({ ...REFERENCE_CRM, backend: sqliteBackend('crm.db', REFERENCE_TABLES), token: 'CANARYtoken' })
        return { handler, witness: sqliteWitness('crm.db') }
      }`,
  })
  const { output } = await user.run('conformance', { CRM_API_KEY: 'CANARYkey123' }, ['-t', 'propose.pure'])
  expect(output).toMatch(/starting with \{ key: '\[secret\]' \}/)
  expect(output).not.toContain('CANARY')
})
