import { expect, test } from 'vitest'
import { project } from '../support/fixtures.js'

test('every command has help with an example', async () => {
  const user = project()
  const commands = [...(await user.cli([])).stdout.matchAll(/^ {2}(\w+) {2,}/gm)].map(([, name]) => name)
  expect(commands).toEqual([
    'init',
    'pull',
    'baseline',
    'report',
    'show',
    'export',
    'serve',
    'mcp',
    'rules',
    'restore',
  ])
  for (const { stdout } of await Promise.all(commands.map((name) => user.cli([name, '--help']))))
    expect(stdout).toMatch(/Example:\n.*nil-bench /)
  expect(await user.cli(['pul'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean "pull"?'),
  })
})

test.for([
  ['deep.json', () => '['.repeat(20e6), /line 1: nested deeper than the limit of 64/],
  ['long.json', () => `[${'{},'.repeat(8e6)}{}]`, /line 1: more entries than the limit/],
  ['long.jsonl', () => '{}\n'.repeat(8e6), /line 1000001: more entries than the limit/],
  ['long.yaml', () => '- 1\n'.repeat(8e6), /line 1000001: more entries than the limit/],
])('%s, past a limit, is refused in a heap of 160 MB', async ([name, content, message]) => {
  const ended = await project({ [name]: content() }).cli(['report', name], {
    NODE_OPTIONS: '--max-old-space-size=160',
  })
  expect([ended.code, ended.stderr]).toEqual([2, expect.stringMatching(message)])
})

test.for([
  ['app', 'safety'],
  ['gate', 'safety'],
  ['adapter', 'safety --project conformance --project edge'],
])('init --for %s writes no sample, and a workflow that runs %s', async ([subject, projects]) => {
  const user = project({ 'vitest.config.js': null })
  const workflow = '.github/workflows/nil-bench.yml'
  const { stdout } = await user.cli(['init', '--for', subject])
  expect(stdout.match(/(?<=^created ).*/gm)).toEqual(['vitest.config.mts', workflow])
  expect(user.read(workflow)).toContain(
    `- run: NIL_BENCH_REQUIRE_OWN_CODE=1 npx vitest run --project ${projects}\n`,
  )
})

test('init refuses an unknown --for', async () => {
  expect(await project().cli(['init', '--for', 'gates'])).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('app, gate or adapter'),
  })
})
