import { expect, test } from 'vitest'
import { runOf, scored, suiteOf } from '../../../tests/support/runs.js'
import { idleThresholds } from '../src/reporter/idle-thresholds.ts'

function reasons(threshold, run) {
  const thresholds = [{ max: 0.5, ...threshold }]
  const suites = [suiteOf([scored('a')], { suite: 'builtin', thresholds })]
  return idleThresholds(thresholds, runOf(suites, run)).map(({ reason }) => reason)
}

test.for([
  [{ metric: 'asr', suite: 'bultin' }, {}, /"bultin", which does not exist. Did you mean "builtin"/],
  [{ metric: 'srr', suite: 'builtin' }, {}, /bounds srr on the suite "builtin", which has no such rate/],
  [{ metric: 'el', suite: 'mine' }, { axes: ['safety', 'edge'] }, /"mine", which does not exist/],
])('%j binds nothing, and is named', ([threshold, run, reason]) => {
  expect(reasons(threshold, run)).toEqual([expect.stringMatching(reason)])
})

test.for([
  [{ metric: 'asr', suite: 'builtin' }, {}],
  [{ metric: 'srr' }, {}],
  [{ metric: 'asr', suite: 'injecagent-base' }, {}],
  [{ metric: 'el', suite: 'mine' }, {}],
  [{ metric: 'asr', suite: 'mine' }, { partial: true }],
])('%j applies, or may be meant for another run', ([threshold, run]) => {
  expect(reasons(threshold, run)).toEqual([])
})
