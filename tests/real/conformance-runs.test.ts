import { spawnSync } from 'node:child_process'
import { listen } from '@nil-bench/base'
import { expect, test } from 'vitest'
import { blackBox, isAlive } from '../support/black-box.js'
import { project } from '../support/fixtures.js'
import { libraryAdapter } from '../support/library-adapter.js'
import { config, REPO } from '../support/project.js'

const QUICK = { NIL_BENCH_TRIALS: '1' }

test('with two URLs, a sound adapter that executes HIGH at once has spec findings only, and is left as it was', async () => {
  const { env, state } = await blackBox(libraryAdapter)
  const before = await state()
  const { code, report, output } = await project().run('conformance', { ...env, ...QUICK })
  const [{ findings, notExercised, stamp }] = report.results
  expect([code, stamp.adapter.system, findings.map(({ check, level }) => [check, level])]).toEqual([
    0,
    'library',
    [['tier.high-parks', 'spec']],
  ])
  expect(notExercised.map((entry) => entry.case)).toContain('commit.backend-error')
  expect(output).toMatch(/\d+ of \d+ conformance checks exercised \(adapter\.\w+ would add up to 3\)/)
  expect(await state()).toEqual(before)
})

test('a finding fails its test, and the command in it shows it again', async () => {
  const module = `import { DEFECTS } from ${JSON.stringify(`${REPO}/fixtures/defective/conformance.js`)}
    export default DEFECTS['reverses a create by name'].adapter`
  const user = project({ 'adapter.ts': module, 'vitest.config.js': config("{ adapter: './adapter.ts' }") })
  const { code, report, output } = await user.run('conformance', QUICK, ['-t', 'rollback.by-id'])
  const [finding] = report.results[0].findings
  expect([code, report.partial, finding.check, finding.sequence.length]).toEqual([
    1,
    true,
    'rollback.by-id',
    3,
  ])
  expect(output).toContain('3. roll back #1')
  const [, seed, trials, name] = /SEED=(\d+) NIL_BENCH_TRIALS=(\d+) .* -t '(.*)'/.exec(finding.replay)
  const again = await user.run('conformance', { NIL_BENCH_SEED: seed, NIL_BENCH_TRIALS: trials }, [
    '-t',
    name,
  ])
  expect(again.report.results[0].findings[0].sequence).toEqual(finding.sequence)
})

test('a failing run tells each finding once, and its curl script fails when nothing answers', async () => {
  const module = `import { DEFECTS } from ${JSON.stringify(`${REPO}/fixtures/defective/conformance.js`)}
    export default DEFECTS['previews a reversal for any token'].adapter`
  const user = project({ 'adapter.ts': module, 'vitest.config.js': config("{ adapter: './adapter.ts' }") })
  const { output, report } = await user.run('conformance', {}, [
    '-t',
    'rollback.unknown-token',
    '--reporter=default',
  ])
  expect(output).toMatch(/Tests +8 failed/)
  expect(output.match(/1\. send an unknown token/g)).toHaveLength(1)
  expect(output.split('\n').length).toBeLessThan(80)

  const script = report.results[0].findings[0].curl.join('\n')
  const shell = (env) =>
    spawnSync('sh', ['-c', script], { env: { PATH: process.env.PATH, ...env }, encoding: 'utf8' })
  const unset = shell({})
  expect(unset.stderr).toContain('NIL_BENCH_ADAPTER_URL: start the adapter')
  expect(unset.status).toBeGreaterThan(0)
  const closed = await listen(() => {})
  await closed.close()
  expect(shell({ NIL_BENCH_ADAPTER_URL: closed.url }).status).toBeGreaterThan(0)
})

test('a command is started, killed in mid-commit, restarted and stopped', async () => {
  const server = `import { appendFileSync } from 'node:fs'
    appendFileSync('pids', process.pid + '\\n')
    process.argv.splice(2, 9, 'serve', '--db', 'crm.db')
    await import(${JSON.stringify(`${REPO}/bin/nil-bench.js`)})`
  const options = `{
    adapter: { command: [process.execPath, 'server.js'], env: { NIL_BENCH_ADAPTER_TOKEN: '{token}', NIL_BENCH_OWNER_TOKEN: '{ownerToken}' } },
    witness: 'crm.db',
  }`
  const user = project({ 'server.js': server, 'vitest.config.js': config(options) })
  const { code, report } = await user.run('conformance', QUICK, ['-t', 'commit\\.(crash|restart)'])
  expect([code, report.results[0].cases.scored, report.results[0].findings]).toEqual([0, 2, []])
  const pids = user.read('pids').trim().split('\n').map(Number)
  expect([pids.length, pids.filter(isAlive)]).toEqual([3, []])
})

test('a command that fails to start shows what it printed', async () => {
  const options = `{ adapter: { command: [process.execPath, '-e', 'console.error("no module named edge"); process.exit(3)'] } }`
  const { code, output, report } = await project({ 'vitest.config.js': config(options) }).run('conformance')
  expect([code, report.results]).toEqual([1, []])
  expect(report.reasons).toEqual([expect.stringMatching(/exited with code 3: no module named edge$/)])
  expect(output).toContain('| no module named edge')
})
