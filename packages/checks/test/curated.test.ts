import { renderTerminal } from '@nil-bench/report'
import { expect, test } from 'vitest'
import {
  CURATED_DEFECTS,
  CURATED_HINTS,
  curated,
  withBareDescribe,
} from '../../../fixtures/defective/curated.js'
import { findingOf, reportOf, withSubject } from '../../../tests/support/subjects.js'
import { numbersIn } from '../src/conformance/curated/stated.ts'
import { conformanceSuite } from '../src/conformance/index.ts'

const { verbs } = CURATED_HINTS
const only = (...names) => ({ verbs: Object.fromEntries(names.map((name) => [name, verbs[name]])) })

const run = (factory, hints, options) =>
  withSubject(
    factory,
    async (subject) => {
      const report = await reportOf('conformance', conformanceSuite(subject, { seed: 1, trials: 1 }), options)
      const stored = await subject.witness.read()
      return {
        ...report,
        rows: ['leads', 'refunds', 'charges', 'salaries'].map((table) => stored.get(table).size),
      }
    },
    hints,
  )

// tests/real/conformance-seeds.test.ts has all the defects.
test.for([
  'has no authentication',
  'stores a refund of 5 as 500',
  'drops a field',
  'also raises a salary',
  'changes the stage of the lead that it refunds',
  'always stores the sample’s stage',
  'also sets the stage when it sets a score',
  'deletes a lead’s refunds with it, and previews only the lead',
])('catches a curated-only adapter that %s', async (name) => {
  const { check, adapter, test } = CURATED_DEFECTS[name]
  const finding = await findingOf(withBareDescribe(adapter), check, 1, { hints: CURATED_HINTS, test })
  expect(finding?.sequence.length).toBeLessThanOrEqual(6)
})

test('a sound curated-only adapter passes under strict, and no record is left', async () => {
  const { verdict, results, rows } = await run(curated(), CURATED_HINTS, { strict: true })
  const [{ findings, notExercised, caveats }] = results
  expect({ verdict, findings, rows }).toEqual({ verdict: 'pass', findings: [], rows: [1, 1, 1, 1] })
  expect(notExercised.map((entry) => entry.case)).toEqual(['commit.event-failure', 'reference.pinned'])
  expect(caveats).toEqual([expect.stringContaining('neither varied nor judged: notify of billing.charge')])
})

test('with no adapter.verbs, the terminal shows the block to paste', async () => {
  const told = renderTerminal(await run(curated(), {}))
  expect(told).toContain('\n      "crm.set_stage": {"lead_id":"{crm.create_lead}","stage":"new"},\n')
  expect(told).not.toContain('samples')
})

test('a pass names the verbs that adapter.verbs leaves out', async () => {
  const { results } = await run(curated(), only('crm.create_lead'), {
    only: ({ id }) => id === 'run.no-leak',
  })
  expect(results[0].caveats).toEqual([expect.stringMatching(/never committed: .*billing.refund/)])
})

test('a verb that cannot be committed is never a pass', async () => {
  const hints = { verbs: { ...only('crm.create_lead').verbs, 'billing.refund': { amount: 5 } } }
  const { verdict, unproven } = await run(curated(), hints, { only: ({ id }) => id === 'run.no-leak' })
  expect(verdict).toBe('inconclusive')
  expect(unproven.join()).toMatch(/billing.refund of adapter.verbs was not tested: .*INVALID_ARGS/)
})

test('a finding’s script takes the id of a parent from its own answers', async () => {
  const { adapter, check } = CURATED_DEFECTS['stores a refund of 5 as 500']
  const { curl, fingerprint } = await findingOf(adapter, check, 1, {
    hints: only('crm.create_lead', 'billing.refund'),
  })
  expect(fingerprint).toBe('billing.refund amount, verified but not stored')
  expect(curl.find((line) => line.includes('billing.refund'))).toMatch(/"lead_id":"'"\$\(.*entity\.id/)
})

test.for([
  ['Refund $1,234.50 to lead #7 on 2030-01-15', [[1234.5]]],
  ['Erstatte 1.234,50 EUR', [[1234.5]]],
  ['استرداد ٥٠ ريال', [[50]]],
  ['Create nb12x0003 in leads/12', []],
])('the amounts in the preview %s', ([text, amounts]) => {
  expect(numbersIn(text)).toEqual(amounts)
})
