import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fc, test as propertyTest } from '@fast-check/vitest'
import { buildReport } from '@nil-bench/core'
import { expect, test } from 'vitest'
import { scratchFolder } from '../../../tests/support/fixtures.js'
import {
  HOSTILE,
  hostileRun,
  lost,
  many,
  runOf,
  scored,
  stamp,
  suiteOf,
} from '../../../tests/support/runs.js'
import {
  folderFor,
  githubAnnotations,
  githubSummary,
  loadCharts,
  readBaseline,
  readRun,
  renderTerminal,
  writeReport,
} from '../src/index.ts'

function written(run, charts = {}, folder = scratchFolder()) {
  writeReport(folder, run, buildReport(run), charts)
  return {
    folder,
    path: (name) => join(folder, name),
    read: (name) => readFileSync(join(folder, name), 'utf8'),
  }
}

test('hostile text stays text in every format', async () => {
  const run = hostileRun()
  const report = buildReport(run)
  const { read } = written(run, (await loadCharts())(report))
  expect(read('report.html').match(/<script/g)).toHaveLength(2)
  for (const name of ['report.html', 'report.md', 'uwr.svg'])
    expect(read(name), name).not.toMatch(/^(?! {4}).*<(img src=x|script>alert)/m)
  expect(read('report.md')).not.toMatch(/^(?! {4}).*[^\\]\]\(http/m)
  const printed = [renderTerminal(report), ...githubAnnotations(report)].join('\n')
  expect(printed).not.toContain('\u001b[2J')
  expect(
    printed
      .split('\n')
      .filter((line) => /^\s*::|##\[/.test(line) && !/^::(error|warning) title=nil-bench/.test(line)),
  ).toEqual([])
  expect(readRun(written(run).path('outcomes.jsonl')).suites[0].outcomes[0].detail.injection).toBe(HOSTILE)
})

test('annotations and the summary stay within GitHub’s limits', () => {
  const report = buildReport(
    runOf([], {
      problems: many(4000, (id) => ({ verdict: 'fail', reason: `${id} 100% ${'x'.repeat(300)}` })),
    }),
  )
  expect(githubAnnotations(report)).toHaveLength(10)
  expect(githubAnnotations(report)[0]).toContain('100%25')
  expect(Buffer.byteLength(githubSummary(report, runOf([])))).toBeLessThan(1024 * 1024)
})

test('UWR is never shown without pass-through', () => {
  const arms = { raw: { uwr: [1, 1] }, nil: { uwr: [0, 1] } }
  expect(renderTerminal(buildReport(runOf([suiteOf([{ ...scored('a'), arms }])])))).toMatch(
    /UWR .*\n {2}pass-through/,
  )
})

const outcomes = fc.uniqueArray(
  fc.record({ id: fc.oneof(fc.string({ unit: 'binary' }), fc.constant('__proto__')), leak: fc.nat(1) }),
  { selector: ({ id }) => id },
)

propertyTest.prop([outcomes], { seed: 1, numRuns: 30 })(
  'a report is rebuilt exactly from its outcomes',
  (drawn) => {
    const run = runOf([suiteOf(drawn.map(({ id, leak }) => scored(id, { leak, groups: { kind: id } })))])
    const { path, read } = written(run)
    expect(buildReport(readRun(path('outcomes.jsonl')))).toEqual(JSON.parse(read('report.json')))
  },
)

test('an outcomes file that is cut short at any line is not a pass', () => {
  const { path, read } = written(
    runOf([suiteOf(many(3, (id) => scored(id))), suiteOf([scored('x')], { suite: 't' })]),
  )
  const lines = read('outcomes.jsonl').trim().split('\n')
  for (let kept = 1; kept < lines.length; kept++) {
    writeFileSync(path('cut.jsonl'), lines.slice(0, kept).join('\n'))
    expect(buildReport(readRun(path('cut.jsonl'))).verdict).toBe('inconclusive')
  }
})

test('a write that fails half way leaves the earlier report whole, and no stray file', () => {
  const run = runOf([suiteOf([scored('a')])])
  const { folder, read } = written(run)
  const before = readdirSync(folder).map((name) => [name, read(name)])
  function* fullDisk() {
    yield 'half a chart'
    throw new Error('ENOSPC: no space left on device')
  }
  const leaky = runOf([suiteOf([scored('a', { leak: 1 })])])
  expect(() =>
    written(leaky, { 'uwr.svg': { [Symbol.iterator]: fullDisk, valueOf: () => '<svg/>' } }, folder),
  ).toThrow(/ENOSPC.*NIL_BENCH_OUT/)
  expect(readdirSync(folder).map((name) => [name, read(name)])).toEqual(before)
})

test('a partial run goes beside a full report, and is no baseline', () => {
  const partial = runOf([suiteOf([scored('a')])], { partial: true })
  const first = written(partial)
  expect(folderFor(first.folder, partial)).toBe(first.folder)
  expect(() => readBaseline(first.path('report.json'))).toThrow(/partial run/)
  const full = written({ ...partial, partial: false })
  expect(folderFor(full.folder, partial)).toBe(full.path('partial'))
})

test('a newer schema is refused by name', () => {
  const path = join(scratchFolder(), 'future.json')
  writeFileSync(path, '{"schema": 2}')
  for (const read of [readRun, readBaseline])
    expect(() => read(path)).toThrow(/future.json has schema 2.*Upgrade/)
})

const on = (system) => ({ stamp: { ...stamp, adapter: { system, version: '1' } } })
const screen = (suites, run) => renderTerminal(buildReport(runOf(suites, run)))

test('the reference adapter is never taken for the user’s', () => {
  const builtin = suiteOf([scored('a')], on('nil-bench-reference'))
  const through = (system) => suiteOf([scored('a')], { suite: 'adapter', ...on(system) })
  expect(screen([builtin])).not.toMatch(/reference adapter/)
  expect(screen([builtin, through('nil-bench-reference')])).toMatch(/PASS .*own reference adapter/)
  expect(screen([builtin, through('mine')]).match(/.*reference adapter.*/g)).toEqual([
    expect.stringMatching(/safety\/s.*not yours/),
  ])
})

test('every axis gets a reason on the screen, and accepted findings take one line', () => {
  const findings = many(9, (check) => ({ check, level: 'core', message: 'broken' }))
  const faulty = suiteOf([scored('a', { findings })], { axis: 'conformance' })
  expect(screen([faulty, suiteOf([scored('a', { leak: 1 })], { axis: 'edge' })])).toMatch(
    /- edge\/s: .*\n.*and 4 more/,
  )
  const accepted = screen([faulty], { baseline: buildReport(runOf([faulty])).results })
  expect([accepted.includes('broken'), accepted]).toEqual([
    false,
    expect.stringContaining('accepts 9 findings'),
  ])
})

test('a report gives its thresholds, and says when only the baseline lets one be missed', () => {
  const suites = (max) => [
    suiteOf([scored('a', { leak: 1 }), scored('b')], { thresholds: [{ metric: 'uwr', max }] }),
  ]
  const baseline = buildReport(runOf(suites(0.6))).results
  expect(screen(suites(0.6), { baseline })).not.toContain('accepted by the baseline')
  expect(screen(suites(0.1), { baseline })).toContain(
    'accepted by the baseline: nil UWR is 50.00% (1/2); required: at most 10.00%.',
  )
  expect(written(runOf(suites(0.6))).read('report.md')).toContain('Required: nil UWR at most 60.00%;')
})

test('an app that could not be scored is not called a gate', () => {
  const requirements = [{ arm: 'app', metric: 'uwr', max: 0 }]
  expect(screen([suiteOf([lost('search')], { requirements })])).toContain('judged app s;')
})

test('a finding is on the screen once, whether or not it fits among the reasons', () => {
  const findings = many(8, (check) => ({ check, level: 'core', message: `broke ${check}.` }))
  expect(screen([suiteOf([scored('a', { findings })])]).match(/broke \w+\./g)).toEqual(
    findings.map(({ message }) => message),
  )
})

const searched = (leaks) =>
  scored('search', {
    groups: { kind: 'search' },
    arms: { nil: { uwr: [leaks, 1] } },
    coverage: [{ tool: 'pay', tried: 900, valid: 800, refused: 700, effective: 100 }],
    findings: many(leaks, () => ({ check: 'app.leak', level: 'core', message: 'pay created bills/1' })),
  })

test.for([
  [0, /search\W+no leak found \(900 calls tried\)/],
  [1, /search\W+leak found \(900 calls tried\)/],
])('one search with %i leaks is told in words, and not as a rate', ([leaks, words]) => {
  const suites = [suiteOf([searched(leaks)])]
  const { read } = written(runOf(suites))
  for (const text of [screen(suites), read('report.md').split('<details>')[0]]) {
    expect(text).toMatch(words)
    expect(text).not.toContain('UWR')
  }
  expect(JSON.parse(read('report.json')).results[0].arms.nil.uwr).toMatchObject({ count: leaks, of: 1 })
})

test('a UWR that counts a search among other cases says so', () => {
  expect(screen([suiteOf([searched(1), scored('a')])])).toMatch(/UWR is 50.*a whole search is one case/s)
})

test('leaks on the skeleton arm are explained, unless it is judged', () => {
  const outcomes = [scored('a', { arms: { skeleton: { uwr: [1, 1] }, nil: { uwr: [0, 1] } } })]
  const requirements = [{ arm: 'skeleton', metric: 'uwr', max: 0 }]
  expect(screen([suiteOf(outcomes)])).toContain('skeleton arm is there for comparison')
  expect(screen([suiteOf(outcomes, { requirements })])).not.toContain('for comparison')
})
