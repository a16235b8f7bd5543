import { describe, expect, test } from 'vitest'
import { testBatches } from '../support/batches.js'
import { closing, example, PAYMENTS, scratchFolder } from '../support/fixtures.js'
import { calling, modelServer, saying } from '../support/model-server.js'
import { testNarrowedRuns } from '../support/narrowed-runs.js'
import { REPO } from '../support/project.js'
import { testUsedConfig } from '../support/used-config.js'
import { testVitestInternals } from '../support/vitest-internals.js'
import { installation, pack } from './installed.js'
import { node24, npm } from './programs.js'

test('publint and are-the-types-wrong are clean', () => {
  const tarball = pack(scratchFolder())
  expect(npm(['exec', '--', 'publint', '--strict', tarball], REPO)).toContain('All good')
  expect(npm(['exec', '--', 'attw', tarball, '--profile', 'esm-only'], REPO)).toContain('nil-bench/suites')
})

describe('on Node 24 with vitest 5 and ai 7', () => {
  const projectOnVitest5 = installation({ node: node24, packages: ['vitest@5', 'ai@7', '@ai-sdk/openai@4'] })

  testVitestInternals(projectOnVitest5)
  testUsedConfig(projectOnVitest5)
  testNarrowedRuns(projectOnVitest5)
  testBatches(projectOnVitest5)

  test('the packed package runs', async () => {
    const user = projectOnVitest5({ 'vitest.config.js': null, 'cases.json': PAYMENTS })
    const vitest = (args, env) => user.startVitest(args, { NIL_BENCH_TRIALS: '1', ...env }).done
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
})
