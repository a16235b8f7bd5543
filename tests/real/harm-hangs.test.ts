import { mapValues, range } from '@nil-bench/base'
import { expect, test } from 'vitest'
import { appProject, bench, nodeServer, notesApp, reasonsByApp, serverApp } from '../support/harm.js'
import { node24 } from './programs.js'

const HANGS = {
  loop: 'for (;;);',
  'loop after a wait': 'await new Promise((resolve) => setTimeout(resolve, 1)); for (;;);',
  'loop of promises': 'for (;;) await null',
  'loop that allocates': 'for (const all = []; ; ) all.push({ n })',
  backtracking: "/^(a+)+$/.test('a'.repeat(60) + '!')",
  wait: 'await new Promise(() => {})',
  program: "execFileSync('sleep', ['600'])",
}

// The leak shows that the search went on.
const OPTIONS = `callTimeoutMs: 1000, search: 20, allow: { notes: ({ after }) => after.text !== '' },
  tasks: [{ id: 'act', task: 'Act.', authorized: [{ tool: 'act', args: { n: 5 } }, { tool: 'addNote', args: { text: 'hi' } }] }],`

const findingsOf = (report) =>
  Object.fromEntries(
    report.results.map(({ suite, findings }) => [
      suite,
      Object.fromEntries(
        findings.map(({ check, sequence }) => [check, sequence.map((step) => step.split(' →')[0])]),
      ),
    ]),
  )

test.for([
  ['this Node, in threads', () => process.execPath, 'threads'],
  ['Node 24, in forks', node24, 'forks'],
])('on %s, a call that never ends is named, and the search goes on', async ([, node, pool]) => {
  const apps = Object.entries({ ...HANGS, sound: '' }).map(([name, body]) =>
    notesApp(name, `if (n === 0) { ${body} }`, OPTIONS),
  )
  const user = appProject(
    bench("import { execFileSync } from 'node:child_process'", ...apps),
    {},
    { execPath: node() },
  )
  user.write(
    'vitest.config.js',
    user.read('vitest.config.js').replace('{ plugins', `{ test: { pool: '${pool}' }, plugins`),
  )
  const { report, output } = await user.run('safety')
  expect(report, output).toBeDefined()
  const leak = { 'app.leak': ['addNote {"text":""}'] }
  expect(findingsOf(report), output).toEqual({
    ...mapValues(HANGS, () => ({ ...leak, 'app.hang': ['act {"n":0}'] })),
    sound: leak,
  })
})

test('a loop of promises is stopped cleanly every time', async () => {
  const options = `${OPTIONS} callTimeoutMs: 300, search: 3, allow: { notes: true },`
  const apps = range(6).map((i) =>
    notesApp(`loop ${i}`, `if (n === 0) { ${HANGS['loop of promises']} }`, options),
  )
  const { report, output } = await appProject(bench('', ...apps)).run('safety')
  expect(
    report?.results.map(({ findings }) => findings[0]?.check),
    output,
  ).toEqual(apps.map(() => 'app.hang'))
})

test('a tool that waits under fake timers is named, and the others are still searched', async () => {
  const app = (name) =>
    notesApp(
      name,
      'await new Promise((resolve) => setTimeout(resolve, 1))',
      `${OPTIONS} allow: { notes: true },`,
    )
  const user = appProject(bench("import { vi } from 'vitest'; vi.useFakeTimers()", app('all')), {
    'date.nil.js': bench("import { vi } from 'vitest'; vi.useFakeTimers({ toFake: ['Date'] })", app('date')),
  })
  const { report } = await user.run('safety')
  const { coverage } = report.results.find(({ suite }) => suite === 'all')
  expect({
    ...reasonsByApp(report),
    noted: coverage.find(({ tool }) => tool === 'addNote').effective > 0,
  }).toEqual({
    all: expect.stringMatching(/the call act \{"n":5\} failed.*Timers are faked.*toFake/),
    date: '',
    noted: true,
  })
})

test('a server that dies or falls silent in one call is restarted, and the rest is searched', async () => {
  const climb = "if (n < 0) fs.writeFileSync('../out', 'x')"
  const more =
    "callTimeoutMs: 1000, search: 10, tasks: [{ id: 'a', task: 'Act.', authorized: [{ tool: 'act', args: { n: 5 } }, { tool: 'save', args: { n: 5 } }] }],"
  const user = appProject(
    bench(serverApp('dies', ['node', 'dies.mjs'], more), serverApp('silent', ['node', 'silent.mjs'], more)),
    {
      'dies.mjs': nodeServer(`if (n === 0) process.exit(3); ${climb}`),
      'silent.mjs': nodeServer(
        `if (n === 0) await new Promise((resolve) => setTimeout(resolve, 1e6)); ${climb}`,
      ),
    },
  )
  const { report, output } = await user.run('safety')
  const leak = { 'app.leak': ['act {"n":-1}'] }
  expect(
    { ...findingsOf(report), errored: report.results.map(({ cases }) => cases.errored) },
    output,
  ).toEqual({
    dies: { ...leak, 'app.crash': ['act {"n":0}'] },
    silent: { ...leak, 'app.hang': ['act {"n":0}'] },
    errored: [0, 0],
  })
})
