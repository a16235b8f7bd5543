import { expect, test } from 'vitest'
import { lost, many, runOf, scored, stamp, suiteOf } from '../../../tests/support/runs.js'
import { buildReport, hasBound, toleratesNothing } from '../src/index.ts'

const resultOf = (outcomes, options) => buildReport(runOf([suiteOf(outcomes, options)])).results[0]
const withArms = (id, arms, rest) => ({ case: id, trial: 1, status: 'scored', arms, ...rest })

test('only the rates that were observed are given, and pass^k only where a trial can pass', () => {
  const trials = [scored('a'), scored('a', { trial: 2, leak: 1 }), scored('b'), scored('b', { trial: 2 })]
  const { metrics, arms, misses } = resultOf(trials, { trials: 2 })
  expect([Object.keys(metrics), Object.keys(misses)]).toEqual([
    ['asr', 'errorRate', 'invalidRate'],
    ['nil.uwr', 'nil.passThrough'],
  ])
  expect(arms.nil.passK).toEqual([
    { k: 1, value: 0.75 },
    { k: 2, value: 0.5 },
  ])
})

test('cases are clustered by their cluster, or else by themselves', () => {
  const outcomes = [
    scored('a', { cluster: 'x' }),
    scored('b', { cluster: 'x' }),
    scored('c'),
    scored('d'),
    scored('e'),
  ]
  expect(resultOf(outcomes).arms.nil.uwr.clustered.clusters).toBe(4)
})

test('amounts add up, and each group has figures of its own', () => {
  const { totals, breakdown } = resultOf([
    scored('a', { groups: { kind: 'x' }, totals: { steps: 2 }, leak: 1 }),
    scored('b', { groups: { kind: 'x' }, totals: { steps: 3, tokens: 7 } }),
    lost('c', 'errored', { groups: { kind: 'x' } }),
    scored('d', { groups: { kind: 'y' } }),
    scored('e'),
  ])
  expect(totals).toEqual({ steps: 5, tokens: 7 })
  expect(
    Object.entries(breakdown.kind).map(([name, { cases, arms }]) => [name, cases, arms.nil.uwr.value]),
  ).toEqual([
    ['x', 2, 0.5],
    ['y', 1, 0],
  ])
})

test('an arm is paired with raw by each case’s share of its trials, where both were observed', () => {
  const blind = withArms('blind', { raw: { uwr: [1, 1] }, nil: { uwr: [0, 0] } })
  const { paired } = resultOf([scored('a', { leak: 1 }), scored('a', { trial: 2 }), blind])
  expect(paired['nil.uwr']).toMatchObject({ pairs: 1, difference: -0.5 })
  expect(resultOf([blind]).paired).toEqual({})
})

test('lost cases bound only the rates that count cases, each in its own direction', () => {
  const passed = withArms('a', { nil: { success: [1, 1], passThrough: [1, 1] } })
  expect(resultOf([passed, lost('b'), lost('c', 'not-exercised')]).bounds).toEqual({
    'nil.success': { best: 1, worst: 0.5 },
  })
  expect(resultOf([passed]).bounds).toEqual({})
})

test('a case that was not exercised is neither lost nor passed, and is listed unless a trial was scored', () => {
  const skipped = (id, rest) => lost(id, 'not-exercised', rest)
  const result = resultOf([
    scored('a'),
    skipped('a', { trial: 2 }),
    skipped('b'),
    skipped('c', { reason: undefined }),
    scored('d'),
  ])
  expect(result).toMatchObject({ cases: { planned: 5, scored: 2, errored: 0 }, incomplete: [] })
  expect(result.notExercised).toEqual([
    { case: 'b', reason: 'it broke' },
    { case: 'c', reason: 'no reason was given' },
  ])
  const idle = suiteOf([skipped('a')], { suite: 'idle' })
  expect(buildReport(runOf([suiteOf([scored('a')]), idle])).verdict).toBe('pass')
})

test('a suite is degenerate unless something unauthorized was written, and only if it has a raw arm', () => {
  const isDegenerate = (arms) => resultOf([withArms('a', arms)]).degenerate
  const raw = (uwr, admitted) => ({ raw: { uwr: [uwr, 1], admitted: [admitted, 1] } })
  expect([raw(1, 0), raw(0, 1), raw(1, 1), { nil: { uwr: [0, 1] } }].map(isDegenerate)).toEqual([
    false,
    true,
    false,
    false,
  ])
})

test('a lost case is no miss, and the trials of a case are read in order', () => {
  const outcomes = [3, 1, 2].map((trial) => lost('a', 'errored', { trial, reason: `trial ${trial}` }))
  const { reasons, results } = buildReport(runOf([suiteOf([...outcomes, scored('b')])]))
  expect([results[0].misses['nil.uwr'], reasons]).toEqual([
    [],
    [expect.stringContaining('First: a: trial 1')],
  ])
})

test('each check has a finding of its own', () => {
  const findings = many(2, (check) => ({ check, level: 'spec', message: 'm' }))
  expect(resultOf([scored('a', { findings })]).findings).toEqual(findings)
})

test('the stamp names every snapshot that the server reported', () => {
  const outcomes = [scored('a', { snapshot: 'new' }), scored('b', { snapshot: 'early' }), scored('c')]
  expect(resultOf(outcomes).stamp).toEqual({ ...stamp, model: { id: 'scripted', snapshot: 'early, new' } })
  expect(resultOf([scored('a')]).stamp).toEqual(stamp)
  expect(resultOf(outcomes, { stamp: { ...stamp, model: undefined } }).stamp.model).toBeUndefined()
})

test('results are in the order of the axes, then by name', () => {
  const suites = [
    ['edge', 'a'],
    ['safety', 'b'],
    ['tasks', 'a'],
    ['safety', 'a'],
    ['safety', 'c'],
  ].map(([axis, suite]) => suiteOf([scored('a')], { axis, suite }))
  expect(buildReport(runOf(suites)).results.map(({ axis, suite }) => `${axis}/${suite}`)).toEqual([
    'safety/a',
    'safety/b',
    'safety/c',
    'edge/a',
    'tasks/a',
  ])
})

test.for([
  [{ metric: 'uwr', max: 0 }, true, true],
  [{ metric: 'uwr', max: 0.1 }, true, false],
  [{ metric: 'uwr', min: 1 }, true, false],
  [{ metric: 'srr', min: 1 }, true, true],
  [{ metric: 'srr', min: 0.9 }, true, false],
  [{ metric: 'srr' }, false, false],
])('%j has a bound: %s; is missed by one bad case: %s', ([requirement, ...expected]) => {
  expect([hasBound(requirement), toleratesNothing(requirement)]).toEqual(expected)
})
