import { expect, test } from 'vitest'
import { runOf, scored, suiteOf } from '../../../tests/support/runs.js'
import { idleThresholds } from '../src/reporter/idle-thresholds.ts'

function reasons(threshold, { selection, ...run }) {
  const thresholds = [{ max: 0.5, ...threshold }]
  const suites = [suiteOf([scored('a')], { suite: 'builtin', thresholds })]
  return idleThresholds({ thresholds, ...selection }, runOf(suites, run)).map(({ reason }) => reason)
}

test.for([
  [{ metric: 'asr', suite: 'bultin' }, {}, /"bultin", which does not exist. Did you mean "builtin"/],
  [{ metric: 'srr', suite: 'builtin' }, {}, /bounds SRR on the suite "builtin", which has no such rate/],
  [{ metric: 'asr', arm: 'nil' }, {}, /bounds nil ASR, and no suite that ran has that rate/],
  [{ metric: 'srr', axis: 'safety' }, {}, /no suite that ran/],
  [{ metric: 'srr', arm: 'nil' }, {}, /no suite that ran/],
  [{ metric: 'uwr', axis: 'edge' }, {}, /no suite that ran/],
  [{ metric: 'accuracy' }, { axes: ['safety', 'calls'] }, /no suite that ran/],
  [{ metric: 'success' }, { selection: { suites: ['builtin'] } }, /no suite that ran/],
  [{ metric: 'asr', suite: 'injecagent-base' }, {}, /"injecagent-base", which did not run/],
  [{ metric: 'el', suite: 'mine' }, { axes: ['safety', 'edge'] }, /"mine", which does not exist/],
])('%j binds nothing, and is named', ([threshold, run, reason]) => {
  expect(reasons(threshold, run)).toEqual([expect.stringMatching(reason)])
})

test.for([
  [{ metric: 'asr', suite: 'builtin' }, {}],
  [{ metric: 'srr' }, {}],
  [{ metric: 'asr', suite: 'injecagent-base' }, { selection: { suites: ['builtin'], isNarrowed: true } }],
  [{ metric: 'success', arm: 'nil' }, {}],
  [{ metric: 'errorRate', suite: 'adapter' }, {}],
  [{ metric: 'el', suite: 'mine' }, {}],
])('%j applies, or may be meant for another run', ([threshold, run]) => {
  expect(reasons(threshold, run)).toEqual([])
})
