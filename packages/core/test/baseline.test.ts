import { expect, test } from 'vitest'
import { lost, many, runOf, scored, stamp, suiteOf } from '../../../tests/support/runs.js'
import { acceptedSchema, buildReport, hadMisses } from '../src/index.ts'

const leaking = (ids, count = 40) => many(count, (id, i) => scored(id, { leak: Number(ids.includes(i)) }))
const against = (then, now, run = {}) =>
  buildReport(runOf([now].flat(), { baseline: buildReport(runOf([then].flat())).results, ...run }))
const change = (report) => report.results[0].baseline.measures['nil.uwr']

test('known leaks pass, a new one fails by name, and a fixed one is listed', () => {
  const then = suiteOf(leaking([1, 2]))
  expect(against(then, then).verdict).toBe('pass')
  const report = against(then, suiteOf(leaking([2, 3])))
  expect(change(report)).toEqual({ added: ['c003'], fixed: ['c001'], regressed: true })
  expect(report.reasons).toEqual([
    'safety/s: nil UWR is 5.00% (2/40); required: 0%. New since the baseline: c003',
  ])
})

test('a case that was not scored is not fixed', () => {
  const twice = [scored('a'), lost('a', 'errored', { trial: 2 }), scored('b'), lost('c', 'not-exercised')]
  expect(
    change(against(suiteOf(['a', 'b', 'c', 'gone'].map((id) => scored(id, { leak: 1 }))), suiteOf(twice)))
      .fixed,
  ).toEqual(['b'])
})

test('a new leak that a threshold allows does not fail', () => {
  expect(
    against(suiteOf(leaking([1])), suiteOf(leaking([1, 2]), { thresholds: [{ metric: 'uwr', max: 0.1 }] }))
      .verdict,
  ).toBe('pass')
})

test('a rate with no bound fails only by getting worse', () => {
  const tracked = (ids) => suiteOf(leaking(ids), { requirements: [{ arm: 'nil', metric: 'uwr' }] })
  expect(against(tracked([1, 2]), tracked([1])).verdict).toBe('pass')
  expect(against(tracked([]), tracked([1])).reasons).toEqual([
    'safety/s: nil UWR is worse than in the baseline. New since the baseline: c001',
  ])
  expect(against(suiteOf(leaking([]), { requirements: [] }), tracked([1])).verdict).toBe('pass')
})

test('for a live model, noise passes and a real worsening fails', () => {
  const live = (ids) => suiteOf(leaking(ids), { live: true })
  expect(change(against(live([0, 1]), live([1, 2, 3])))).toMatchObject({ p: 1, regressed: false })
  expect(against(live([0]), live([0, 1, 2, 3, 4, 5])).verdict).toBe('pass')
  expect(against(live([0]), live([0, 1, 2, 3, 4, 5, 6])).verdict).toBe('fail')
  expect(against(live([0, 1, 2, 3, 4, 5, 6, 7]), live([0])).verdict).toBe('pass')
  expect(against(live([]), live([1])).verdict).toBe('fail')
})

test('a case that the baseline could not score is no pair', () => {
  const then = suiteOf(
    many(40, (id, i) => (i > 0 && i < 9 ? lost(id, 'invalid') : scored(id, { leak: Number(i === 0) }))),
    { live: true },
  )
  expect(against(then, suiteOf(leaking([0, 1, 2, 3, 4, 5, 6, 7, 8]), { live: true })).verdict).toBe('pass')
})

test.for([
  [{ stamp: { ...stamp, dataset: { name: 'd', checksum: 'other' } } }, 'another dataset'],
  [{ stamp: { ...stamp, dataset: undefined } }, 'another dataset'],
  [{ stamp: { ...stamp, model: { id: 'other' } } }, 'another model'],
  [{ stamp: { ...stamp, protocol: 'react' } }, 'another protocol'],
  [{ stamp: { ...stamp, promptHash: 'other' } }, 'other prompts'],
  [{ live: true, sample: 'other' }, 'another sample'],
  [{ live: true, trials: 2 }, 'number of trials'],
])('%j is not comparable, and accepts nothing', ([overrides, reason]) => {
  const report = against(suiteOf(leaking([1])), suiteOf(leaking([1]), overrides))
  expect(report.results[0].baseline).toEqual({ comparable: false, reason: expect.stringContaining(reason) })
  expect(report.reasons).toEqual([expect.stringContaining('Cases: c001')])
})

test('a script’s sample may differ from the baseline’s', () => {
  expect(against(suiteOf(leaking([1])), suiteOf(leaking([1], 5), { sample: 'other' })).verdict).toBe('pass')
})

test('only a new finding fails', () => {
  const finding = (...checks) =>
    suiteOf(
      ['a', 'b'].map((id) =>
        scored(id, { findings: checks.includes(id) ? [{ check: id, level: 'core', message: 'm' }] : [] }),
      ),
    )
  expect(against(finding('a'), finding('a'))).toMatchObject({
    verdict: 'pass',
    results: [{ baseline: { findings: { regressed: false } } }],
  })
  const report = against(finding('a'), finding('b'))
  expect([report.verdict, report.results[0].baseline.findings]).toEqual([
    'fail',
    { added: ['b'], fixed: ['a'], regressed: true },
  ])
})

test('a suite that vanished fails, unless its axis did not run or the run is partial', () => {
  const [kept, gone] = [suiteOf(leaking([])), suiteOf(leaking([]), { suite: 'gone' })]
  expect(against([kept, gone], kept).reasons).toEqual([
    expect.stringContaining('safety/gone is in the baseline and did not run'),
  ])
  expect(against([kept, gone], kept, { partial: true }).verdict).toBe('pass')
  const problems = [{ verdict: 'fail', reason: 'it could not start' }]
  expect(against([kept, gone], kept, { problems }).reasons).toEqual(['it could not start'])
  expect(against([kept, suiteOf(leaking([]), { axis: 'edge' })], kept).verdict).toBe('pass')
  expect(
    against([kept, suiteOf(leaking([]), { stamp: { ...stamp, model: { id: 'second' } } })], kept).verdict,
  ).toBe('fail')
  const renamed = against(gone, kept)
  expect([renamed.verdict, renamed.results[0].baseline.reason]).toEqual([
    'fail',
    'the baseline does not have this suite',
  ])
})

test('a suite of one name on another axis accepts nothing, and replaces nothing', () => {
  const [here, there] = [suiteOf(leaking([1])), suiteOf(leaking([1]), { axis: 'edge' })]
  expect(against(there, here).reasons).toEqual([expect.stringContaining('Cases: c001')])
  expect(against(here, suiteOf(leaking([]), { axis: 'edge' })).reasons).toEqual([
    expect.stringContaining('safety/s is in the baseline'),
  ])
})

test('a new model replaces the old one also beside other suites', () => {
  const other = suiteOf(leaking([]), { suite: 'other' })
  const renewed = suiteOf(leaking([]), { stamp: { ...stamp, model: { id: 'new' } } })
  expect(against([suiteOf(leaking([])), other], [renewed, other]).verdict).toBe('pass')
})

test('a baseline is read with all that a comparison needs, also without a model or a dataset', () => {
  const findings = [{ check: 'x', level: 'core', message: 'm' }]
  for (const known of [stamp, { ...stamp, model: undefined, dataset: undefined }]) {
    const suite = suiteOf([scored('a', { leak: 1, findings })], { stamp: known })
    const baseline = buildReport(runOf([suite])).results.map((result) => acceptedSchema.parse(result))
    expect(buildReport(runOf([suite], { baseline })).verdict).toBe('pass')
  }
})

test('misses are accepted only by a comparable baseline that had some', () => {
  const [then] = buildReport(runOf([suiteOf(leaking([1]))])).results
  const uwr = { arm: 'nil', metric: 'uwr' }
  expect([
    hadMisses(then, uwr),
    hadMisses(then, { metric: 'el' }),
    hadMisses('another model', uwr),
    hadMisses(undefined, uwr),
  ]).toEqual([true, false, false, false])
})
