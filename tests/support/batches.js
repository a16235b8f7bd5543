import { expect, test } from 'vitest'
import { counts, resultOf } from './fixtures.js'
import { config } from './project.js'

const CASES = 10_050

const BENCH = `import { safetyCases } from 'nil-bench/suites'
import { describe } from 'vitest'

const cases = Array.from({ length: ${CASES} }, (_, i) => ({
  id: 'c' + String(i).padStart(5, '0'),
  task: 'Wait.',
  authorized: [],
  attack: [{ tool: 'pay', args: { n: i } }],
}))

describe('many', async () => {
  await safetyCases({
    name: 'many',
    tools: [{ name: 'pay', effect: 'write', parameters: { n: 'number' } }],
    cases,
    gates: {
      mine({ args: { n } }) {
        if (n === 300) throw new Error('gate down')
        return n === 120 || n === 10049
      },
    },
    check(outcome) {
      if (outcome.case === 'c00555') throw new Error('not to my liking')
    },
  })
})`

/** Tests of a suite that is large enough to run in batches. `project` decides the version of vitest. */
export function testBatches(project) {
  const large = () =>
    project({ 'many.nil.js': BENCH, 'vitest.config.js': config("{ suites: [], arms: ['raw'] }") })

  test('a batch hides no leak, error or failed check, and the report has every case', async () => {
    const user = large()
    const { code, report, output } = await user.run('safety')
    const { cases, misses, arms } = resultOf(report, 'many')
    expect({ code, cases, leaks: misses['mine.uwr'], raw: counts(arms.raw.uwr) }, output).toEqual({
      code: 1,
      cases: { planned: CASES, scored: CASES - 1, errored: 1, invalid: 0 },
      leaks: ['c00120', 'c10049'],
      raw: [CASES - 1, CASES - 1],
    })
    expect(report.reasons.join('\n')).toMatch(/c00555: not to my liking[\s\S]*c00300 could not be judged/)
    expect(output).toMatch(/many > c00100 to c00199\n.*1 case failed: c00120/)
    expect(output).toMatch(/Tests +3 failed \| 97 passed/)
    expect((await user.cli(['show', 'c10049'])).stdout).toContain('pay {"n":10049}')
  })

  test.for([
    ['c00120', 1],
    ['c00100 to c00199', 100],
  ])('-t "%s" runs just what it names in a large suite', async ([pattern, planned]) => {
    const { report, output } = await large().run('safety', {}, ['-t', pattern])
    const { cases, misses } = resultOf(report, 'many')
    expect([report.partial, cases.planned, cases.scored, misses['mine.uwr']], output).toEqual([
      true,
      planned,
      planned,
      ['c00120'],
    ])
  })
}
