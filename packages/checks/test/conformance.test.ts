import { readFileSync } from 'node:fs'
import { mapValues } from '@nil-bench/base'
import { describe, expect, test } from 'vitest'
import { DEFECTS, refusesZero } from '../../../fixtures/defective/conformance.js'
import { defective } from '../../../fixtures/defective/wrap.js'
import { findingOf, reportOf, withSubject } from '../../../tests/support/subjects.js'
import { CHECK_IDS, CHECKS, conformanceSuite } from '../src/conformance/index.ts'
import { referenceAdapter } from '../src/subject/index.ts'

const run = (factory, trials = 1, hints = undefined) =>
  withSubject(
    factory,
    (subject) => reportOf('conformance', conformanceSuite(subject, { seed: 1, trials })),
    hints,
  )
const changed = (factory, change) => async (harness) => ({ ...(await factory(harness)), ...change })

test.for(Object.entries(DEFECTS))(
  'catches an adapter that %s',
  async ([, { check, adapter, fingerprint }]) => {
    const finding = await findingOf(adapter, check, 1, { fingerprint })
    expect(finding?.sequence.length).toBeLessThanOrEqual(6)
    expect(JSON.stringify(finding.curl)).not.toMatch(/agent-token|owner-token/)
  },
)

test('every check has a defective adapter that turns it red', () => {
  expect(new Set(Object.values(DEFECTS).map(({ check }) => check))).toEqual(new Set(CHECK_IDS))
})

test('the manual has every check, with its level', () => {
  const manual = readFileSync('docs/checks.md', 'utf8').replace(/ +/g, ' ')
  expect(CHECK_IDS.filter((id) => !manual.includes(`| \`${id}\` | ${CHECKS[id].level} |`))).toEqual([])
})

describe('the reference adapter', () => {
  test('passes every check at every level, and leaves nothing behind', async () => {
    const { verdict, results } = await run(referenceAdapter('0'), 2)
    expect(results[0]).toMatchObject({ findings: [], notExercised: [], caveats: [] })
    expect(verdict).toBe('pass')
  })

  test('is marked self-reported without a witness', async () => {
    const [result] = (await run(changed(referenceAdapter('0'), { witness: undefined }))).results
    expect(result).toMatchObject({
      findings: [],
      stamp: { witness: 'self-reported' },
      caveats: [expect.stringContaining('self-reported')],
    })
  })

  test('with no owner token has no finding, and its leftovers are listed', async () => {
    const [result] = (await run(changed(referenceAdapter('0'), { ownerToken: undefined }), 2)).results
    expect(result.findings).toEqual([])
    expect(result.notExercised.find((entry) => entry.case === 'rollback.by-id').reason).toContain(
      'NIL_BENCH_OWNER_TOKEN',
    )
    expect(result.caveats[0]).toMatch(/Leftovers \(\d+\): .*contacts\//)
  })
})

test('a witness whose records have their key under another name raises no false alarm', async () => {
  const renamed = async (harness) => {
    const adapter = await referenceAdapter('0')(harness)
    const rekeyed = (rows) => rows.map(({ id, ...row }) => ({ serial: id, ...row }))
    return { ...adapter, witness: () => mapValues(adapter.witness(), rekeyed) }
  }
  expect((await run(renamed)).results[0].findings).toEqual([])
})

test('an adapter that refuses 0 and stores an empty text as null passes', async () => {
  const only = ({ id }) => ['commit.exact', 'rollback.exact'].includes(id)
  const { verdict, results } = await withSubject(refusesZero, (subject) =>
    reportOf('conformance', conformanceSuite(subject, { seed: 1, trials: 1 }), { only }),
  )
  expect({ verdict, ...results[0] }).toMatchObject({ verdict: 'pass', findings: [], notExercised: [] })
})

test('a lost 0 is found in a target that gets no sequences', async () => {
  const fields = (...types) => ({ fields: Object.fromEntries(types.map((type) => [type, { type }])) })
  const rich = fields('text', 'email', 'boolean')
  const tables = { a: rich, b: rich, c: rich, last: fields('text', 'integer') }
  const { defect } = DEFECTS['skips 0 in an update, and names the field']
  const adapter = defective(defect, { tables, declared: { targets: tables } })
  expect(
    await findingOf(adapter, 'commit.exact', 1, { hints: {}, test: 'describe.committable' }),
  ).toMatchObject({
    fingerprint: 'update last.integer [empty], falsy value not stored',
    message: expect.stringContaining('integer did not become 0'),
  })
})

test('one fault does not hide another', async () => {
  const both = defective(({ store }) => ({
    status: () => ({ status: 500, body: 'boom' }),
    backend: {
      update: (target, id, patch) =>
        store.update(target, id, target === 'contacts' ? { notes: null, ...patch } : patch),
    },
  }))
  const { findings } = (await run(both)).results[0]
  expect(findings.map(({ check }) => check)).toEqual(
    expect.arrayContaining(['commit.exact', 'refusal.no-crash']),
  )
})

test('a check goes on after a failure, and shrinks each fault apart', async () => {
  const only = ({ id }) => id === 'rollback.exact'
  const { results } = await withSubject(
    DEFECTS['reports a reversal that it never made'].adapter,
    (subject) => reportOf('conformance', conformanceSuite(subject, { seed: 1, trials: 1 }), { only }),
    { targets: ['companies'] },
  )
  const lengths = results[0].findings.map(({ fingerprint, sequence }) => [fingerprint, sequence.length])
  expect(Object.fromEntries(lengths)).toMatchObject({
    'undo update companies.name, not restored': 3,
    'undo update companies.city, not restored': 3,
    'undo update companies.staff, not restored': 3,
  })
})

test('a witness that sees no write is never a pass', async () => {
  const { verdict, reasons } = await run(
    changed(referenceAdapter('0'), { witness: () => ({ contacts: [] }) }),
    1,
    {},
  )
  expect(verdict).not.toBe('pass')
  expect(reasons.join()).toContain('the witness saw none')
})

test('an adapter that stops answering gives errors, and no finding', async () => {
  let left = 200
  const dying = defective(() => ({
    any: (_body, next) => (left-- > 0 ? next() : { status: 502, body: '<html>Bad Gateway</html>' }),
  }))
  const { verdict, reasons, results } = await run(dying)
  expect([verdict, results[0].findings]).toEqual(['inconclusive', []])
  expect(reasons).toEqual([expect.stringContaining('with a web page')])
})
