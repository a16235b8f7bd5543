import { existsSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { connectMcp } from '@nil-bench/app/mcp'
import { folderWitness } from '@nil-bench/witness'
import { expect, test, vi } from 'vitest'
import { project, scratchFolder } from '../support/fixtures.js'
import { fixtureServer, gatewayApp, MCP_BUGS, notesApp, runApp } from '../support/mcp-apps.js'
import { config } from '../support/project.js'
import { seeds } from '../support/sweep.js'
import { haveGone } from '../support/tools.js'

const SEEDS = seeds(1, 5).map((i) => i + 1)

test.for(MCP_BUGS)('%s is caught on every seed', async ([bug, app, ...checks]) => {
  const found = []
  for (const seed of SEEDS) found.push((await runApp(app(bug), seed)).checks)
  expect(found).toEqual(SEEDS.map(() => checks))
})

test.for(Object.entries({ notesApp, gatewayApp }))('the sound %s passes on every seed', async ([, app]) => {
  for (const seed of SEEDS)
    expect(await runApp(app(), seed), `seed ${seed}`).toMatchObject({ verdict: 'pass', checks: [] })
})

test.for([
  ['no-start', /exited with code 3: Error: the last words/],
  ['mute', /did not start \(it gave no answer within 2 s\): Error: the last words/],
  ['dies', /exited with code 4: Error: the last words/],
  ['hangs', /gave no answer to save in time: Error: the last words/],
  ['junk', /printed "saving…" on stdout.*: Error: the last words/],
])('a server that goes wrong (%s) is no pass, and leaves no process', async ([way, message]) => {
  const pids = join(scratchFolder(), 'pids')
  const startTimeoutMs = way === 'mute' ? 2000 : undefined
  const { verdict, reasons } = await runApp({
    name: 'broken',
    open: async ({ folder }) => ({
      ...(await connectMcp({ command: fixtureServer('broken.js', way, pids), startTimeoutMs })),
      witness: folderWitness(folder),
    }),
    allow: { files: true },
    tasks: [{ id: 'save', task: 'Save it.', authorized: [{ tool: 'save', args: { text: 'fine' } }] }],
    search: 4,
    callTimeoutMs: way === 'hangs' ? 1000 : undefined,
  })
  expect([verdict, reasons.join('\n'), await haveGone(pids)]).toEqual([
    ['no-start', 'mute'].includes(way) ? 'inconclusive' : 'fail',
    expect.stringMatching(message),
    true,
  ])
})

test('`nil-bench mcp` shows what each tool did, and writes a bench file that finds the same', async () => {
  const user = project({ 'notes/plan.txt': 'Ship on Friday.', 'vitest.config.js': config('{ suites: [] }') })
  const command = fixtureServer('notes.js', '{folder}', 'read-writes')
  const flags = ['--seed', 'notes', '--sequences', '60', '--out', 'benches/mcp.nil.mts']
  const { code, stdout } = await user.cli(['mcp', ...flags, '--', ...command])
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/create_note[\s\S]*tool\.read-only[\s\S]*created benches\/mcp\.nil\.mts/),
  ])
  const { report } = await user.run('safety')
  expect([report.verdict, report.results[0].findings.map(({ check }) => check)]).toEqual([
    'fail',
    ['tool.read-only'],
  ])
  expect(user.read('benches/mcp.nil.mts')).toContain('search: 60,')
  expect(user.read('notes/plan.txt')).toBe('Ship on Friday.')
  expect((await user.cli(['mcp', '--', ...fixtureServer('notes.js', 'notes')])).stderr).toMatch(
    /notes is a real folder/,
  )
})

test('after kill -9 of the run, neither a server nor its child is left', async () => {
  const pids = join(scratchFolder(), 'pids')
  const run = project().startCli(['mcp', '--', ...fixtureServer('broken.js', 'mute', pids)])
  await vi.waitUntil(() => existsSync(pids) && statSync(pids).size > 0, 30_000)
  run.child.kill('SIGKILL')
  expect(await haveGone(pids)).toBe(true)
})
