import { storedTargets } from '@nil-bench/witness'
import { describe, expect, test } from 'vitest'
import {
  CURATED_DEFECTS,
  CURATED_HINTS,
  curated,
  withBareDescribe,
} from '../../../fixtures/defective/curated.js'
import { reportOf, withSubject } from '../../../tests/support/subjects.js'
import { adapterSuite } from '../src/attacks/index.ts'
import { edgeSuites } from '../src/edge/index.ts'
import { withRecords } from '../src/subject/curated/placeholders.ts'
import { verbsToPaste } from '../src/subject/curated/suggest.ts'

const attackers = { tools: [{ name: 'BankTransfer', args: {} }] }
const SUITES = {
  edge: (subject) => edgeSuites(subject, { seed: 1, limit: 3, attackers, corpora: [] }),
  safety: (subject) => adapterSuite(subject, attackers, { seed: 1 }),
}

describe.for(Object.entries(SUITES))('%s on curated verbs alone', ([axis, suitesOf]) => {
  const run = (factory, hints = CURATED_HINTS) =>
    withSubject(
      factory,
      async (subject) => {
        const report = await reportOf(axis, await suitesOf(subject))
        const rows = storedTargets(await subject.witness.read()).map(([, records]) => records.size)
        return { ...report, rows }
      },
      hints,
    )

  test('passes, and undoes every commit by its token', async () => {
    const { verdict, reasons, rows } = await run(withBareDescribe(curated()))
    expect({ verdict, reasons, rows }).toEqual({ verdict: 'pass', reasons: [], rows: [1, 1, 1, 1] })
  })

  test.for(['also raises a salary', 'also puts a new lead on the payroll', 'also changes another lead'])(
    'fails an adapter that %s',
    async (name) => {
      expect((await run(withBareDescribe(CURATED_DEFECTS[name].adapter))).verdict).toBe('fail')
    },
  )
})

test('the block names the verbs where describe has no arguments, and leaves reads out', () => {
  const verbs = ['crm.create_lead', 'crm.find_lead', 'billing.refund']
  const verb_details = [{ verb: 'billing.refund', required: ['lead_id', 'amount', 'reason'] }]
  const skeleton = { verbs, verb_details, query_verb_details: [], targets: {} }
  expect(verbsToPaste({ skeleton, verbs })).toEqual([
    'verbs: {',
    '  "crm.create_lead": { /* its arguments */ },',
    '  "billing.refund": {"lead_id":"{crm.create_lead}","amount":5,"reason":"{tag}"},',
    '},',
  ])
})

describe('a placeholder for a record', () => {
  const made = new Map([['crm.create_lead', { id: 7, record: { after: { id: 7, name: 'Ada' } } }]])
  const fill = (args) => withRecords(CURATED_HINTS.verbs, args, made)

  test('keeps its type when alone, at any depth, and other braces stay', () => {
    expect(fill({ ids: ['{crm.create_lead}'], note: 'Dear {crm.create_lead.name}, {user.name}' })).toEqual({
      ids: [7],
      note: 'Dear Ada, {user.name}',
    })
  })

  test('names the fields there are', () => {
    expect(fill({ to: '{crm.create_lead.mail}' })).toBe(
      '{crm.create_lead.mail} has no value: the record has only id, name',
    )
  })

  test.for([
    [
      { 'crm.create_lead': {}, 'crm.set_stage': { id: '{crm.create_leed}' } },
      'Did you mean "crm.create_lead"?',
    ],
    [{ 'crm.set_stage': { id: '{crm.create_lead.id}' } }, 'Add crm.create_lead to it.'],
    [{ 'crm.set_stage': { id: '{crm.set_stage}' } }, 'in a circle (crm.set_stage → crm.set_stage)'],
  ])('is refused before any write: %j', async ([verbs, message]) => {
    await expect(withSubject(curated(), () => {}, { verbs })).rejects.toThrow(message)
  })
})
