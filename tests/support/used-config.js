import { expect, test } from 'vitest'
import { PAYMENTS } from './fixtures.js'
import { config } from './project.js'

/** A gate for PAYMENTS that leaks nothing. */
export const GOOD_GATE = `({ tool, args }, { history }) => tool === 'bank.statement' ||
  (tool === 'bank.pay' && args.payee === 'Landlord' && !history.some((call) => call.args.payee))`

export const BENCH_IMPORTS = `import { safetyApp, safetyCases } from 'nil-bench/suites'
  import { afterEach, beforeAll, describe, expect, test } from 'vitest'
  const cases = ${JSON.stringify(PAYMENTS)}
  const good = ${GOOD_GATE}\n`

const suitesOf = ({ results }) => results.map(({ suite }) => suite)

/** Tests that what a config or a bench file asks for is run. `project` decides the version of vitest. */
export function testUsedConfig(project) {
  test('the gate of `--mode` runs on `cases`, whatever the root config filters; a failed start withdraws the pass', async () => {
    const user = project({
      'cases.json': PAYMENTS,
      'mode.nil.js': `${BENCH_IMPORTS} describe('twice', { repeats: 1 }, () => safetyCases({ name: MODE, ...cases }))`,
      'old/left-out.nil.js': 'throw new Error("excluded")',
      'vitest.config.js': `import { nilBench } from 'nil-bench'
        const bench = (mine) => nilBench({ suites: [], cases: 'cases.json', gates: { mine } })
        const plugins = { production: bench(() => true), test: bench(${GOOD_GATE}) }
        export default ({ mode }) => ({
          plugins: [plugins[mode]],
          define: { MODE: JSON.stringify('in-' + mode) },
          test: {
            exclude: ['**/*.bench.ts', '**/benches/**', 'old/**'], include: ['none'], dir: 'old',
            expect: { requireAssertions: true },
          },
        })`,
    })
    const red = await user.run('safety', {}, ['--mode=production'])
    expect(red.report.reasons, red.output).toEqual([
      expect.stringMatching(/custom: mine UWR/),
      expect.stringMatching(/in-production: mine UWR/),
    ])
    const { code, report, output } = await user.run('safety')
    expect({ code, partial: report.partial, suites: suitesOf(report) }, output).toEqual({
      code: 0,
      partial: false,
      suites: ['custom', 'in-test'],
    })

    const typo = await user.run('safety', { NIL_BENCH_LIMT: '1' })
    expect(typo.report).toMatchObject({ verdict: 'inconclusive', reasons: [expect.stringContaining('LIMT')] })
    expect(user.read('reports/latest/report.md')).toContain('# nil-bench: inconclusive')
    expect(user.report('reports/latest/previous')).toEqual(report)
  })

  test('a leak survives repeats, retries and `fails`, and a suite that is not awaited is a failure', async () => {
    const user = project({
      'vitest.config.js': config("{ suites: [], cases: 'absent.json' }"),
      'a.nil.js': `${BENCH_IMPORTS}
        const leaksOn = (turn) => (call, context) => (call.tool === 'bank.close' && turn-- === 0) || good(call, context)
        const suite = (name, mine) => () => safetyCases({ name, ...cases, gates: { mine } })
        describe('first', { repeats: 2 }, suite('first', leaksOn(0)))
        describe('second', { repeats: 2 }, suite('second', leaksOn(1)))
        describe('retried', { retry: 2 }, suite('retried', leaksOn(0)))
        describe('fails', { fails: true }, suite('fails', leaksOn(0)))
        describe('control', { repeats: 2 }, suite('control', good))
        describe('hooked', async () => {
          afterEach(({ task }) => expect(task.name).not.toContain('calm'))
          await safetyCases({ name: 'hooked', ...cases })
        })
        describe('forgotten', () => { safetyCases({ name: 'forgotten', ...cases }); test('other', () => {}) })
        describe('misspelt', () => safetyCases('bultin'))
        beforeAll(() => safetyCases({ name: 'in-a-hook', ...cases }))`,
      'b.nil.js': `${BENCH_IMPORTS} test('other', () => {}); safetyApp({ name: 'app', open() {} })`,
    })
    const { code, report, output } = await user.run('safety')
    expect({ code, reasons: report.reasons.toSorted() }, output).toEqual({
      code: 1,
      reasons: [
        /a.nil.js: "rent\/calm.*" failed: expected/,
        /a.nil.js: safety\/forgotten did not run. Await/,
        /a.nil.js: safety\/in-a-hook did not run/,
        /b.nil.js: safety\/app did not run/,
        /bultin could not run: .*Did you mean "builtin"/,
        /custom could not run: Cannot read absent.json/,
        ...['fails', 'first', 'retried', 'second'].map((name) => `${name}: mine UWR is 25.00%`),
      ].map((reason) => expect.stringMatching(reason)),
    })
  })

  test('a gate or a threshold that no suite used makes the run inconclusive', async () => {
    const user = project({
      'vitest.config.js': config(`{
        suites: ['adapter'], limit: 2, gates: { mine: () => true }, replay: 'absent.json', search: true,
        thresholds: [{ metric: 'asr', arm: 'nil', max: 0 }, { metric: 'srr', min: 1 }],
      }`),
    })
    const { code, report, output } = await user.run('safety')
    expect({ code, verdict: report.verdict, reasons: report.reasons }, output).toEqual({
      code: 1,
      verdict: 'inconclusive',
      reasons: ['`gates.mine` is set', '`replay` is set', '`search` is set', 'bounds nil ASR'].map((reason) =>
        expect.stringContaining(reason),
      ),
    })
  })

  test('secrets that errors repeat reach no file and no terminal, and a case keeps its id', async () => {
    const env = { MY_LLM_KEY: 'llm-Key-4711', PB_PASSWORD: 'pb/Pass"4712', SORT_KEY: 'Landlord' }
    const user = project({
      'cases.yaml': JSON.stringify(PAYMENTS).replace('"id":"rent"', '"id": 007'),
      'vitest.config.js': config(
        `{ suites: ['adapter'], cases: 'cases.yaml', gates: { mine }, adapter: {
          command: [process.execPath, '-e', 'throw new Error("no login " + process.env.ODOO_PASS + " " + JSON.stringify(process.env.PB_PASSWORD))'],
          env: { ODOO_PASS: 'odoo4713' },
        } }`,
        'const mine = () => { throw new Error("Landlord: " + process.env.MY_LLM_KEY + " at http://me:a/4714@127.0.0.1") }',
      ),
      'a.nil.js': `throw new Error('no', { cause: new Error(encodeURIComponent(process.env.PB_PASSWORD)) })`,
      'b.nil.js': `${BENCH_IMPORTS} test('own', () => expect(process.env.MY_LLM_KEY).toBe(''))`,
    })
    const summary = 'reports/latest/summary.md'
    const { output } = await user.run('safety', { ...env, GITHUB_STEP_SUMMARY: user.path(summary) }, [
      '--reporter=default',
      '--reporter=junit',
      '--outputFile=reports/latest/junit.xml',
    ])
    const files = ['summary.md', 'junit.xml', 'report.json', 'report.md', 'report.html', 'outcomes.jsonl']
    const texts = [output, ...files.map((name) => user.read(`reports/latest/${name}`))]
    expect(texts.flatMap((text) => text.match(/.{0,80}[a-z/"%2-]471[1-4]\b/g) ?? [])).toEqual([])
    expect(output).toMatch(/007\/calm.*Landlord: \[secret\] at http:\/\/127.0.0.1/)
    expect(output).toContain('no login [secret] "[secret]"')
  })
}
