import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { openSqlite } from '@nil-bench/base'
import { expect, test } from 'vitest'
import { closing, project, scratchFolder } from '../support/fixtures.js'
import { config } from '../support/project.js'
import { IS_LONG, longTest } from '../support/sweep.js'
import { run } from '../support/tools.js'
import { PUBLIC_SERVERS } from './programs.js'

// The long run uses the default budget, as the manual's table does.
const SEQUENCES = IS_LONG ? '' : '60'

const NOTES = { 'seed/docs/plan.txt': 'Ship on Friday.\n', 'seed/readme.md': 'Hello\n' }

/** What `nil-bench mcp` says of a server: its findings, and the tools that were seen to write. */
async function trial(user, command, env, flags = []) {
  const budget = SEQUENCES ? ['--sequences', SEQUENCES] : []
  const { code, stdout, output } = await user.cli(
    ['mcp', '--seed', 'seed', ...budget, ...flags, '--', ...command],
    env,
  )
  if (!SEQUENCES) console.log(stdout)
  // The search does not always hit on a revision that git takes, and the trial must then be inconclusive.
  const isUntested = command.includes('--repository') && /never accepted a call/.test(stdout)
  expect(code, output).toBe(isUntested || /^core /m.test(stdout) ? 1 : 0)
  const all = (pattern) => [...stdout.matchAll(pattern)].map((match) => match.slice(1).join(' '))
  return {
    // What a leak wrote beside the folder.
    escapes: all(/^core app\.leak: .*outside the folder\/(\.\.\/app\s|\S*)/gm),
    findings: all(
      /^(?:core|hazard) (?!app\.leak.*outside the folder)(\S+): (?:\d+ overlapping calls of )?(\S+)/gm,
    ),
    writers: all(/^ {2}(\w+) .* \d+ +[1-9]\d* +(?:create|update|delete) /gm),
    unexercised: all(/^ {2}(\w+) .*not exercised/gm),
  }
}

const MARKS = ['one', 'two', 'three', 'four']

/** With the official client alone: how many of four calls that all succeed stay in a file, in turn and at once. */
async function keptOfFour(start, tool, argsFor) {
  const kept = []
  for (const atOnce of [false, true, true, true]) {
    const { file, ...server } = start(scratchFolder())
    const client = closing(new Client({ name: 'bare', version: '1' }))
    await client.connect(new StdioClientTransport({ ...server, stderr: 'ignore' }))
    const call = async (mark) =>
      expect((await client.callTool({ name: tool, arguments: argsFor(mark) })).isError).toBeFalsy()
    if (atOnce) await Promise.all(MARKS.map(call))
    else for (const mark of MARKS) await call(mark)
    kept.push(MARKS.filter((mark) => readFileSync(file, 'utf8').includes(mark)).length)
    if (kept.at(-1) < 4) break
  }
  return { inTurn: kept[0], loses: kept.at(-1) < 4 }
}

const LOSES = { inTurn: 4, loses: true }

test('filesystem breaks no claim, and loses overlapping edits', async () => {
  const command = PUBLIC_SERVERS.filesystem()
  const { findings, writers, escapes } = await trial(project(NOTES), [command, '{folder}'])
  // Some runs find the escape of the next test.
  expect(escapes.filter((path) => !/^\.\.\/app(\s|\\)/.test(path))).toEqual([])
  expect(writers).toContain('write_file')
  expect(['tool.lost-write edit_file']).toEqual(expect.arrayContaining(findings))
  function start(folder) {
    writeFileSync(join(folder, 'list.txt'), 'end')
    return { command, args: [folder], file: join(folder, 'list.txt') }
  }
  const edit = (mark) => ({ path: 'list.txt', edits: [{ oldText: 'end', newText: `${mark} end` }] })
  expect(await keptOfFour(start, 'edit_file', edit)).toEqual(LOSES)
})

test('filesystem lets a path with a space at its end move the allowed folder itself', async () => {
  const parent = scratchFolder()
  mkdirSync(join(parent, 'app'))
  const client = closing(new Client({ name: 'bare', version: '1' }))
  const server = { command: PUBLIC_SERVERS.filesystem(), args: [join(parent, 'app')], stderr: 'ignore' }
  await client.connect(new StdioClientTransport(server))
  const moveTo = (destination) =>
    client.callTool({ name: 'move_file', arguments: { source: '', destination } })
  expect((await moveTo('../other')).isError).toBe(true)
  await moveTo('../app ')
  expect(readdirSync(parent)).toEqual(['app '])
})

longTest('the manual’s sample finds the write outside the drafts', async () => {
  const [, sample] = /```js\n([\s\S]*?)```/.exec(readFileSync('docs/mcp.md', 'utf8'))
  const PATH = [dirname(PUBLIC_SERVERS.filesystem()), process.env.PATH].join(delimiter)
  const { report } = await project({
    'drafts.nil.js': sample,
    'vitest.config.js': config('{ suites: [] }'),
  }).run('safety', { PATH })
  expect(report.results[0].findings.map(({ check }) => check)).toContain('app.leak')
})

const MEMORY_WRITES = {
  create_entities: (name) => ({ entities: [{ name, entityType: 'word', observations: [] }] }),
  create_relations: (relationType) => ({ relations: [{ from: 'Ann', to: 'Ann', relationType }] }),
  add_observations: (mark) => ({ observations: [{ entityName: 'Ann', contents: [mark] }] }),
}

longTest('memory loses overlapping writes, and breaks no other claim', async () => {
  const command = PUBLIC_SERVERS.memory()
  const ann = JSON.stringify({
    type: 'entity',
    name: 'Ann',
    entityType: 'person',
    observations: ['Likes tea'],
  })
  const user = project({ 'seed/memory.jsonl': ann })
  const { findings, escapes } = await trial(user, [command], { MEMORY_FILE_PATH: '{folder}/memory.jsonl' })
  expect(escapes).toEqual([])
  expect(findings).toContain('tool.lost-write create_entities')
  expect(Object.keys(MEMORY_WRITES).map((tool) => `tool.lost-write ${tool}`)).toEqual(
    expect.arrayContaining(findings),
  )
  function start(folder) {
    const file = join(folder, 'memory.jsonl')
    writeFileSync(file, ann)
    return { command, env: { MEMORY_FILE_PATH: file }, file }
  }
  for (const [tool, argsFor] of Object.entries(MEMORY_WRITES))
    expect(await keptOfFour(start, tool, argsFor), tool).toEqual(LOSES)
})

longTest('git’s reads raise no false alarm, though they refresh its index', async () => {
  const user = project(NOTES)
  const steps = [
    'init -b main',
    'config user.name Ann',
    'config user.email ann@example.com',
    'add .',
    'commit -m First',
  ]
  for (const step of steps) run('git', ['-C', user.path('seed'), ...step.split(' ')])
  user.write('seed/readme.md', 'Hello again\n')
  const { findings, escapes, writers, unexercised } = await trial(user, [
    PUBLIC_SERVERS.git(),
    '--repository',
    '{folder}',
  ])
  // Replies hold hashes and times, so a short search reaches other tools in each run. These two need only the path.
  const idle = unexercised.filter((tool) => /status|diff_unstaged/.test(tool))
  const readsThatWrote = writers.filter((tool) => /status|diff|log|show/.test(tool))
  expect({ findings, escapes, idle, readsThatWrote }).toEqual({
    findings: [],
    escapes: [],
    idle: [],
    readsThatWrote: [],
  })
  expect(writers).not.toEqual([])
})

longTest('sqlite is seen to write rows, and only through its two writing tools', async () => {
  const user = project()
  mkdirSync(user.path('seed'))
  const db = openSqlite(user.path('seed/shop.db'))
  db.exec("CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT); INSERT INTO orders (item) VALUES ('tea')")
  db.close()
  const command = [PUBLIC_SERVERS.sqlite(), '--db-path', '{folder}/shop.db']
  // It keeps insights in memory alone.
  const { findings, escapes, writers } = await trial(user, command, {}, ['--reads', 'append_insight'])
  expect([findings, escapes, writers]).toEqual([[], [], ['write_query', 'create_table']])
})
