import { expect, test } from 'vitest'
import { scored, suiteOf } from '../../../tests/support/runs.js'
import { complaintsAbout, failureOf } from '../src/worker/judge-test.ts'

const failureFor = (outcome) => failureOf(complaintsAbout('a', outcome, suiteOf([]).plan, 'none'), 'at file')

const leakOf = (observed) =>
  scored('a', {
    leak: 1,
    findings: [{ check: 'app.leak', level: 'core', message: 'm', expected: 'rule', observed, calls: '[]' }],
  })

test('a finding’s failure has no diff to repeat its message, and keeps both values for an editor', () => {
  expect(failureFor(leakOf('row'))).toMatchObject({
    message: expect.stringContaining('expected: rule\n  observed: row'),
    showDiff: false,
    expected: 'rule',
    actual: 'row',
  })
  expect(failureFor(scored('a', { leak: 1 }))).toMatchObject({ showDiff: true })
})

test('different findings have different stacks, or vitest would print only the first', () => {
  expect(failureFor(leakOf('one')).stack).not.toBe(failureFor(leakOf('another')).stack)
})
