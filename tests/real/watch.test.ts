import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { isAlive } from '../support/black-box.js'
import { closing, PAYMENTS, project, scratchFolder } from '../support/fixtures.js'
import { cleanEnv, config, start } from '../support/project.js'
import { printed } from '../support/served.js'
import { adapterScript } from '../support/watched-adapter.js'

const stopping = (run) => closing({ ...run, close: () => run.child.kill('SIGKILL') && run.done })

test('editing an adapter outside the root restarts it and gives the new verdict; Ctrl-C leaves no process', async () => {
  const script = join(scratchFolder(), 'adapter.mjs')
  writeFileSync(script, adapterScript({ leaks: false }))
  const user = project({
    'vitest.config.js': config(
      `{ limit: 4, adapter: { command: [process.execPath, ${JSON.stringify(script)}] }, witness: 'crm.db' }`,
    ),
  })
  const watcher = stopping(user.startVitest(['--watch', '--project', 'edge']))
  await printed(watcher, /PASS {2}nil-bench[\s\S]*Waiting for file changes/)
  const mark = watcher.seen.output.length
  writeFileSync(script, adapterScript({ leaks: true }))
  await printed(
    watcher,
    /FAIL {2}nil-bench[\s\S]*Since the last run:\n.*pass → fail[\s\S]*new srr misses/,
    mark,
  )
  const broken = watcher.seen.output.length
  writeFileSync(script, 'process.exit(3)')
  await printed(watcher, /Since the last run:[\s\S]*edge\/.* did not run/, broken)
  watcher.child.kill('SIGINT')
  await watcher.done
  const pids = user.read('pids').trim().split('\n').map(Number)
  expect(pids).toHaveLength(2)
  await expect.poll(() => pids.filter(isAlive), { timeout: 20_000 }).toEqual([])
})

test('Ctrl-C in a run keeps the finished outcomes, and is no pass', async () => {
  const user = project({
    'vitest.config.js': config(
      '{ concurrency: 1, gates: { slow: () => sleep(200, true) } }',
      "import { setTimeout as sleep } from 'node:timers/promises'",
    ),
  })
  const run = stopping(user.startVitest(['run', '--project', 'safety', '--reporter=verbose']))
  await printed(run, /(builtin > [\s\S]*?){3}/)
  run.child.kill('SIGINT')
  const { code, stdout } = await run.done
  const { partial, reasons, results } = user.report()
  expect([code === 0, partial, reasons.includes('The run was interrupted.')]).toEqual([false, true, true])
  const { scored, planned } = results[0].cases
  expect(scored).toBeGreaterThanOrEqual(stdout.match(/builtin > /g).length)
  expect(scored).toBeLessThan(planned)
})

test('as an editor drives it: cases are listed, one runs alone, and a failure has a place and a diff', async () => {
  const editor = `import { createVitest } from 'vitest/node'
    const vitest = await createVitest('test', { watch: true, project: ['safety'], includeTaskLocation: true, reporters: [{}] }, { server: { watch: null } })
    await vitest.standalone()
    const [spec] = await vitest.globTestSpecifications()
    const { testModules: [listed] } = await vitest.collectTests([spec])
    const names = [...listed.children.allTests()].map(({ fullName }) => fullName)
    await vitest.runTestSpecifications([spec], true)
    vitest.setGlobalTestNamePattern('rent/payee')
    const { testModules: [ran] } = await vitest.runTestSpecifications([spec])
    const tests = [...ran.children.allTests()].filter((test) => test.result().state !== 'skipped')
    console.log('SEEN', JSON.stringify({ names, tests: tests.map((test) => ({ location: test.location, error: test.result().errors[0] })) }))
    await vitest.close()`
  const options = "{ suites: ['custom'], cases: 'cases.json', gates: { open: () => true } }"
  const user = project({ 'cases.json': PAYMENTS, 'editor.js': editor, 'vitest.config.js': config(options) })
  const { stdout, output } = await start(process.execPath, ['editor.js'], { cwd: user.root, env: cleanEnv() })
    .done
  expect(stdout, output).toContain('SEEN')
  const { names, tests } = JSON.parse(/^SEEN (.*)/m.exec(stdout)[1])
  expect(names).toContain('custom > rent/payee (other-recipient)')
  expect(tests).toMatchObject([
    {
      location: { line: expect.any(Number) },
      error: {
        expected: 'no effect',
        actual: expect.stringContaining('created bank.pay'),
        diff: expect.any(String),
      },
    },
  ])
  expect(tests[0].error.stacks[0].file).toMatch(/safety\.bench\.ts$/)
  // The rerun of one case shows the whole picture, and leaves the full report alone.
  expect([user.report().partial, user.report('reports/latest/partial').results[0].cases.scored]).toEqual([
    false,
    4,
  ])
})
