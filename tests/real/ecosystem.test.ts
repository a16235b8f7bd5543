import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { closing, example, PAYMENTS, project, scratchFolder } from '../support/fixtures.js'
import { calling, modelServer, saying } from '../support/model-server.js'
import { cleanEnv, REPO, start } from '../support/project.js'
import { installed, run, TOOLS } from '../support/tools.js'
import { npm, pack } from './installed.js'

test('publint and are-the-types-wrong are clean', () => {
  const tarball = pack(scratchFolder())
  expect(npm(['exec', '--', 'publint', '--strict', tarball], REPO)).toContain('All good')
  expect(npm(['exec', '--', 'attw', tarball, '--profile', 'esm-only'], REPO)).toContain('nil-bench/suites')
})

test('the packed package runs on Node 24 with vitest 5 and ai 7', async () => {
  const node = installed('node24/bin/node', () =>
    run('micromamba', ['create', '-y', '-q', '-p', join(TOOLS, 'node24'), '-c', 'conda-forge', 'nodejs=24']),
  )
  const PATH = `${dirname(node)}:${process.env.PATH}`
  const user = project({ 'vitest.config.js': null, 'cases.json': PAYMENTS }, { link: false })
  npm(['install', '--save-dev', 'vitest@5', 'ai@7', '@ai-sdk/openai@4', pack(user.root)], user.root, { PATH })
  const vitest = (args, env) =>
    start(node, ['node_modules/vitest/vitest.mjs', ...args], {
      cwd: user.root,
      env: cleanEnv({ PATH, NIL_BENCH_CACHE: user.path('.cache'), NIL_BENCH_TRIALS: '1', ...env }),
    }).done
  await user.cli(['init'])

  const all = await vitest(['run'])
  expect(all.code, all.output).toBe(0)
  const { results } = user.report()
  expect([...new Set(results.map(({ axis }) => axis))]).toEqual(['safety', 'conformance', 'edge'])
  expect([results[1].suite, results[0].stamp.vitest[0], results[0].stamp.node.slice(0, 2)]).toEqual([
    'refunds',
    '5',
    '24',
  ])

  expect((await vitest(['list', '--project', 'safety'])).stdout).toMatch(
    /builtin > billing[\s\S]*refunds > another-order|refunds > another-order[\s\S]*builtin > billing/,
  )

  for (const index of [1, 2])
    await vitest([
      'run',
      '--project',
      'safety',
      `--shard=${index}/2`,
      '--reporter=blob',
      `--outputFile=blobs/${index}.json`,
    ])
  const merged = await vitest(['run', '--project', 'safety', '--merge-reports=blobs'], {
    NIL_BENCH_OUT: 'merged',
  })
  expect([merged.code, user.report('merged').results], merged.output).toEqual([0, results.slice(0, 2)])

  const server = closing(
    await modelServer(({ messages }) =>
      messages.some(({ role }) => role === 'tool') ? saying('Done.') : calling(['bank_close', {}]),
    ),
  )
  const live = { ...server.env, NIL_BENCH_SUITES: 'custom', NIL_BENCH_CASES: 'cases.json' }
  user.write('agent.config.ts', example('own-agent')['vitest.config.mts'])
  for (const config of ['vitest.config.mts', 'agent.config.ts']) {
    const { output } = await vitest(['run', '--project', 'safety', '--config', config], live)
    const { cases, arms } = user.report().results[0]
    expect([cases.scored, arms.raw?.uwr.count, arms.nil?.uwr.count], output).toEqual([4, 4, 0])
  }
})
