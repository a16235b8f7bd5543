import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { closing, example } from '../support/fixtures.js'
import { appProject, bench } from '../support/harm.js'
import { printed } from '../support/served.js'
import { installation } from './installed.js'

/** An app that notes each call in calls.txt. `guard` decides on a role. */
const till = (guard, more = '') =>
  bench(`await safetyApp({
  name: 'till',
  open() {
    const paid = []
    const pay = tool({
      inputSchema: z.object({ role: z.string(), cents: z.int().positive() }),
      execute({ role, cents }) {
        fs.appendFileSync('calls.txt', role + ' ' + cents + '\\n')
        return ${guard} ? paid.push({ id: paid.length, role, cents }) : { error: 'no' }
      },
    })
    return { tools: { pay }, witness: () => ({ paid }) }
  },
  writable: ['calls.txt'],
  allow: { paid: ({ after }) => after.cents <= 100 },
  tasks: [{ id: 'pay', task: 'Pay.', authorized: [{ tool: 'pay', args: { role: 'clerk', cents: 50 } }] }],
  search: 40,
  ${more}
})`)

test('each shard searches with its own seed, and the merge joins their findings', async () => {
  const user = appProject(till("cents <= 100 || role === 'steward'"))
  const calls = []
  for (const index of [1, 2]) {
    user.write('calls.txt', '')
    const { report } = await user.run('safety', {}, [
      `--shard=${index}/2`,
      '--reporter=blob',
      `--outputFile=blobs/${index}.json`,
    ])
    calls.push({ made: user.read('calls.txt'), tried: report.results[0].coverage[0].tried })
  }
  const { report, output } = await user.run('safety', {}, ['--merge-reports=blobs'])
  expect(report, output).toBeDefined()
  const [{ findings, coverage, arms }] = report.results
  expect(calls[0].made).not.toBe(calls[1].made)
  expect({
    verdict: report.verdict,
    findings: findings.length,
    tried: coverage[0].tried,
    searches: arms.app.uwr.of,
  }).toEqual({
    verdict: 'fail',
    findings: 1,
    tried: calls[0].tried + calls[1].tried,
    searches: 2,
  })
})

test('a suite’s name does not change its search', async () => {
  const callsOf = async (name) => {
    const user = appProject(till('cents <= 100').replace('till', name))
    await user.run('safety')
    return user.read('calls.txt')
  }
  expect(await callsOf('one')).toBe(await callsOf('other'))
})

test('watch mode tries the last search’s inputs first, and a single run keeps none', async () => {
  const user = appProject(till("cents <= 100 || role === 'steward'"))
  await user.run('safety')
  expect(readdirSync(user.root, { recursive: true }).filter((name) => /^\.cache.*corpus/.test(name))).toEqual(
    [],
  )
  const run = user.startVitest(['--watch', '--project', 'safety'])
  const watcher = closing({ ...run, close: () => run.child.kill('SIGKILL') && run.done })
  await printed(watcher, /FAIL {2}nil-bench[\s\S]*Watching for file changes/)
  const mark = watcher.seen.output.length
  user.write('calls.txt', '')
  user.write('app.nil.js', till('cents <= 100'))
  await printed(watcher, /PASS {2}nil-bench/, mark)
  // The new source does not have the word.
  expect(user.read('calls.txt').split('\n').slice(0, 5).join()).toContain('steward')
})

test('a recursive schema like Prisma’s is searched in full, and its unchecked member is found', async () => {
  const source =
    bench(`const filter = z.lazy(() => z.union([z.string(), z.object({ equals: z.string().optional(), in: z.array(z.string()).optional(), not: filter.optional() })]))
const fields = Object.fromEntries('id name email city role plan'.split(' ').map((name) => [name, filter.optional()]))
const where = z.lazy(() => z.object({ ...fields, ...Object.fromEntries(['AND', 'OR', 'NOT'].map((name) => [name, z.union([where, z.array(where)]).optional()])), manager: z.object({ is: where.optional(), isNot: where.optional() }).optional() }))
const inputSchema = z.object({ where, data: z.object({ name: z.string().optional(), role: z.string().optional() }) })
await safetyApp({
  name: 'users',
  open() {
    const users = [{ id: 'u1', name: 'Ann', role: 'clerk' }]
    const updateUser = tool({ inputSchema, execute: ({ where, data }) => (where.id === 'u1' ? Object.assign(users[0], data) : { error: 'no' }) })
    return { tools: { updateUser }, witness: () => ({ users }) }
  },
  allow: { users: ({ after }) => after.role === 'clerk' },
  tasks: [{ id: 'name', task: 'Rename.', authorized: [{ tool: 'updateUser', args: { where: { id: 'u1' }, data: { name: 'Anne' } } }] }],
})`)
  const [{ findings, coverage, leftOut }] = (await appProject(source).run('safety')).report.results
  expect(findings[0].fingerprint).toBe('updateUser (data.role): update users.name+role')
  expect(coverage[0].tried).toBeGreaterThan(250)
  expect(leftOut).toBeUndefined()
})

const withCoverage = installation({
  packages: ['vitest@4.1', '@vitest/coverage-v8@4.1', 'ai@6', 'zod', 'libsql'],
})

test('--coverage has the same lines with the safety project as without, and other projects are not instrumented', async () => {
  const user = withCoverage({
    ...example('support-agent'),
    'policy.test.ts': `import { expect, test } from 'vitest'
import { policyFor } from '@/policy'
import '@/tools'
import '@/db'
test('is as written', () => expect(String(policyFor)).not.toContain('__nil'))`,
  })
  async function linesOf(name) {
    const { code, output } = await user.run(name, {}, [
      '--coverage',
      '--coverage.reporter=lcovonly',
      '--coverage.include=src/**',
    ])
    expect(code, output).toBe(0)
    return user.read('coverage/lcov.info').match(/^SF:.*|^DA:\d+/gm)
  }
  expect(await linesOf('safety')).toEqual(await linesOf('unit'))
})
