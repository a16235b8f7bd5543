import { execFileSync } from 'node:child_process'
import { basename } from 'node:path'
import { expect, test } from 'vitest'
import { PAYMENTS } from './fixtures.js'
import { config } from './project.js'
import { BENCH_IMPORTS, GOOD_GATE } from './used-config.js'

const GATED = {
  'cases.json': PAYMENTS,
  'gate.js': "export { mine } from './policy.js'",
  'policy.js': `export const mine = ${GOOD_GATE}`,
}
const gatedConfig = (more = '') =>
  config(`{ suites: [], cases: 'cases.json', gates: { mine }, ${more} }`, "import { mine } from './gate.js'")

/** Tests of runs that vitest narrows or stops early. `project` decides the version of vitest. */
export function testNarrowedRuns(project) {
  function inGit(files) {
    const user = project({ '.gitignore': 'node_modules\nreports\n.cache\n', 'README.md': '', ...files })
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], {
        cwd: user.root,
      })
    git('init', '-q')
    git('add', '.')
    git('commit', '-qm', 'first')
    return user
  }

  test('`--changed` and `related` test a gate that the config imports', async () => {
    const user = inGit({ ...GATED, 'vitest.config.js': gatedConfig() })
    user.write('README.md', 'changed')
    const quiet = await user.run('safety', {}, ['--changed'])
    expect({ code: quiet.code, report: quiet.report }, quiet.output).toEqual({ code: 0, report: undefined })
    user.write('policy.js', 'export const mine = () => true')
    for (const args of [
      ['run', '--changed'],
      ['related', '--run', 'policy.js'],
    ]) {
      const { code, output } = await user.startVitest([...args, '--project=safety']).done
      expect({ code, output }).toEqual({ code: 1, output: expect.stringContaining('mine UWR is 75.00%') })
    }
  })

  test.for([
    [
      "{ command: 'python3 crm/main.py', cwd: 'crm' }",
      {
        'cases.json': 'own safety',
        'probes.json': 'edge',
        'crm/schema.sql': 'conformance edge own safety',
        'app/tools.js': 'own',
      },
    ],
    ["'crm/adapter.js'", { 'crm/store.js': 'conformance edge own safety', 'README.md': '' }],
    ["'http://127.0.0.1:9'", { 'anywhere.py': 'conformance edge own safety' }],
  ])('a change selects the files that depend on it, with the adapter %s', async ([adapter, expected]) => {
    const sources = {
      'crm/adapter.js': "export { default } from './store.js'",
      'crm/store.js': 'export default {}',
      'own.nil.js': "await import('./app/tools.js')",
      'app/tools.js': '',
    }
    const options = `{ cases: 'cases.json', corpora: 'probes.json', adapter: ${adapter} }`
    const selected = {}
    for (const changed of Object.keys(expected)) {
      const user = inGit({ ...sources, 'vitest.config.js': config(options) })
      user.write(changed, 'export default 1')
      const { stdout } = await user.startVitest(['list', '--filesOnly', '--json', '--changed']).done
      selected[changed] = JSON.parse(stdout)
        .map(({ file }) => basename(file).split('.')[0])
        .sort()
        .join(' ')
    }
    expect(selected).toEqual(expected)
  })

  test('a filter that leaves out a whole axis or some cases makes the run partial', async () => {
    const user = project({
      ...GATED,
      'vitest.config.js': gatedConfig().replace('suites: []', "suites: ['bfcl']"),
    })
    const { report } = await user.run(undefined, {}, ['safety.bench'])
    expect(report).toMatchObject({ verdict: 'pass', partial: true })
    user.write(
      'vitest.config.js',
      gatedConfig().replace('plugins:', "test: { testNamePattern: 'payee' }, plugins:"),
    )
    const one = await user.run('safety')
    expect(one.report).toMatchObject({ partial: true, results: [{ cases: { scored: 1 } }] })
  })

  test('whatever stops vitest at the start withdraws the pass, and a run of other tests leaves it', async () => {
    const user = project({
      ...GATED,
      'vitest.config.js': gatedConfig(),
      'own.test.js': `${BENCH_IMPORTS.split('\n')[1]}\ntest('red', () => expect(1).toBe(2))`,
      'throws.js': 'export default () => { throw new Error("no database") }',
      'import.config.js': `import './unset.js'\n${gatedConfig()}`,
      'unset.js': 'import "nil-bench"; throw new Error("no policy")',
      'setup.config.js': gatedConfig().replace('plugins:', "test: { globalSetup: 'throws.js' }, plugins:"),
    })
    await user.run('safety')
    const pass = user.read('reports/latest/report.json')
    const verdictAfter = async (...args) => {
      user.write('reports/latest/report.json', pass)
      const { code, report } = await user.run(undefined, {}, args)
      return `${code} ${report.verdict}`
    }
    expect({
      otherProject: await verdictAfter('--project=unit'),
      otherFile: await verdictAfter('own.test'),
      throwsOnImport: await verdictAfter('--config=import.config.js'),
      globalSetup: await verdictAfter('--config=setup.config.js', '--project=safety'),
      noSuchReporter: await verdictAfter('--reporter=./absent.js'),
    }).toEqual({
      otherProject: '1 pass',
      otherFile: '1 pass',
      throwsOnImport: '1 inconclusive',
      globalSetup: '1 inconclusive',
      noSuchReporter: '1 inconclusive',
    })
  })

  test('the reporter reads `test.env`, and a teardown cannot turn its verdict into exit code 0', async () => {
    const settings = "env: { NIL_BENCH_BASELINE: 'absent.json' }, globalSetup: 'global.js'"
    const { code, report } = await project({
      ...GATED,
      'global.js': 'export default () => () => process.exit(0)',
      'vitest.config.js': gatedConfig().replace('plugins:', `test: { ${settings} }, plugins:`),
    }).run('safety')
    expect({ code, reasons: report.reasons }).toEqual({
      code: 1,
      reasons: [expect.stringContaining('absent.json')],
    })
  })

  test('the plugin in the config of one project is an error', async () => {
    const user = project({
      'vitest.config.js': "export default { test: { projects: ['app'] } }",
      'app/vitest.config.js': config(),
      'app/own.test.js': "import { test } from 'vitest'\ntest('green', () => {})",
    })
    const { code, output } = await user.run()
    expect({ code, output }).toEqual({
      code: 1,
      output: expect.stringContaining('Move it to the root config'),
    })
  })

  test('a config that gives a worker other gates is an error', async () => {
    const options =
      "{ suites: [], cases: 'cases.json', gates: process.argv.includes('run') ? { mine: () => true } : {} }"
    const { code, output } = await project({ ...GATED, 'vitest.config.js': config(options) }).run('safety')
    expect({ code, output }).toEqual({
      code: 1,
      output: expect.stringContaining('gives gates.mine to vitest'),
    })
  })
}
