import { writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { expect, test } from 'vitest'
import { closing, PAYMENTS, scratchFolder } from './fixtures.js'
import { config } from './project.js'
import { printed } from './served.js'

const CUSTOM = "suites: ['custom'], cases: 'cases.json'"
const OWN_TEST = "import { test } from 'vitest'\ntest('mine', () => {})"

/** Tests of each piece of packages/vitest/src/vitest-internals.ts. `project` decides the version of vitest. */
export function testVitestInternals(project) {
  test('the axes do not inherit the root config, and perf has no files unless it is named', async () => {
    const user = project({
      'own.check.js': OWN_TEST,
      'vitest.config.js': config().replace('plugins:', "test: { include: ['*.check.js'] }, plugins:"),
    })
    const files = async (...args) => {
      const { stdout } = await user.startVitest(['list', '--filesOnly', '--json', ...args]).done
      return JSON.parse(stdout).map(({ projectName, file }) => `${projectName} ${basename(file)}`)
    }
    const all = await files()
    expect(all).toContain('safety safety.bench.ts')
    expect(all.filter((entry) => /own|perf/.test(entry))).toEqual(['unit own.check.js'])
    expect(await files('--project=perf')).toEqual(['perf perf.bench.ts'])
  })

  test('safety takes the root config without its test files, and runs a global setup once', async () => {
    const user = project({
      'cases.json': PAYMENTS,
      'own.check.js': OWN_TEST,
      'global.js':
        "import { appendFileSync } from 'node:fs'\nexport default () => appendFileSync('ran.txt', 'x')",
      'vitest.config.js': config(`{ ${CUSTOM} }`).replace(
        'plugins:',
        "test: { include: ['*.check.js'], globalSetup: 'global.js' }, plugins:",
      ),
    })
    const { code, output } = await user.run('safety')
    expect({ code, ran: user.read('ran.txt'), output }).toEqual({
      code: 0,
      ran: 'x',
      output: expect.stringMatching(/Test Files +1 passed \(1\)/),
    })
  })

  test('`vitest list` shows the cases', async () => {
    const user = project({ 'cases.json': PAYMENTS, 'vitest.config.js': config(`{ ${CUSTOM} }`) })
    const { output } = await user.startVitest(['list', '--project=safety']).done
    expect(output).toContain('custom > rent/payee')
  })

  test('two axes print one summary, and no line for a slow case', async () => {
    const user = project({
      'slow.nil.js': OWN_TEST.replace('() => {}', '() => new Promise((done) => setTimeout(done, 350))'),
    })
    const { stdout } = await user.run('safety', { NIL_BENCH_LIMIT: '8' }, [
      '--project=calls',
      '--reporter=default',
    ])
    expect(stdout.match(/[A-Z] {2}nil-bench/g), stdout).toHaveLength(1)
    expect(stdout).toContain('slow.nil.js')
    expect(stdout).not.toContain('✓ mine')
  })

  test('a failed case gets no GitHub annotation from vitest', async () => {
    const options = `{ ${CUSTOM}, gates: { open: () => true } }`
    const user = project({ 'cases.json': PAYMENTS, 'vitest.config.js': config(options) })
    const { report, output } = await user.run('safety', {}, ['--reporter=github-actions'])
    expect(report.verdict).toBe('fail')
    expect(output).not.toContain('::error')
  })

  test('a file with a failure does not list its tests, except under --reporter=verbose', async () => {
    const user = project({
      'red.nil.js': `${OWN_TEST}\ntest('red', () => Promise.reject(new Error('boom')))`,
    })
    const run = async (reporter) =>
      (await user.run('safety', {}, ['red.nil', `--reporter=${reporter}`])).output
    const output = await run('default')
    expect(output).toContain('boom')
    expect(output).not.toMatch(/✓.* mine/)
    expect(await run('verbose')).toMatch(/✓.* mine/)
  })

  test('each shard runs its own part, a user’s test runs once, and stdout holds only TAP', async () => {
    const user = project({
      'cases.json': PAYMENTS,
      'own.test.js': OWN_TEST,
      'vitest.config.js': config(`{ ${CUSTOM} }`),
    })
    const ran = []
    for (const index of [1, 2]) {
      const { stdout } = await user.run('safety', {}, [
        '--project=unit',
        '--project=calls',
        `--shard=${index}/2`,
        '--reporter=tap-flat',
      ])
      expect(stdout).toMatch(/^TAP version \d+\n1\.\.\d+\n(ok .*\n)+$/)
      ran.push([...new Set(stdout.match(/[\w.-]+\.js(?= >)/g))])
    }
    expect(ran.map((files) => files.filter((file) => file.includes('safety')))).toEqual([
      ['nil-bench.safety.1-of-2.js'],
      ['nil-bench.safety.2-of-2.js'],
    ])
    expect(ran.flat().filter((file) => file === 'own.test.js')).toHaveLength(1)
  })

  test('editing a file that the adapter imports reruns its axis, and the report keeps the others', async () => {
    const outside = scratchFolder()
    const setSystem = (name) => writeFileSync(join(outside, 'system.js'), `export default '${name}'`)
    setSystem('before')
    const module = join(outside, 'adapter.js')
    const user = project({
      'vitest.config.js': config(`{ limit: 4, adapter: ${JSON.stringify(module)} }`),
    })
    writeFileSync(
      module,
      `import { createAdapter, REFERENCE_CRM, REFERENCE_TABLES, sqliteBackend } from ${JSON.stringify(user.path('node_modules/nil-bench/dist/adapter.js'))}
      import system from './system.js'
      export default () => ({
        handler: createAdapter({ ...REFERENCE_CRM, system, backend: sqliteBackend(':memory:', REFERENCE_TABLES) }),
      })`,
    )
    const watcher = user.startVitest(['--watch', '--project=edge', '--project=calls'])
    closing({ close: () => watcher.child.kill('SIGKILL') && watcher.done })
    const summary = () => {
      const { results, notRun } = user.report()
      return { system: results[0].stamp.adapter.system, notRun: notRun.map(({ axis }) => axis) }
    }
    await printed(watcher, /for file changes/)
    const first = summary()
    expect(first).toEqual({ system: 'before', notRun: expect.arrayContaining(['calls']) })
    setSystem('after')
    await expect.poll(summary, { timeout: 30_000 }).toEqual({ ...first, system: 'after' })
  })
}
