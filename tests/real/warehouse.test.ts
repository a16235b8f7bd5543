import { conformanceSuite } from '@nil-bench/checks/conformance'
import { expect, test } from 'vitest'
import { reportOf, withSubject } from '../support/subjects.js'
import { warehouse } from './warehouse.js'

const IGNORE = { fields: ['suppliers.units'] }

/** Runs the tests whose ids match, and also gives the rows that were there before, as they were and as they are. */
function conformance(faults, ids, { trials = 1, ignore = IGNORE } = {}) {
  const run = async (subject) => {
    const before = subject.lastRead
    const suite = conformanceSuite(subject, { seed: 1, trials })
    const { verdict, results } = await reportOf('conformance', suite, { only: ({ id }) => ids.test(id) })
    const after = await subject.witness.read()
    const live = (state) =>
      [...state.values()].flatMap((rows) =>
        [...rows.values()].filter((row) => !row.retired && !row.withdrawn_on),
      )
    return { verdict, ...results[0], before: live(before), after: live(after) }
  }
  return withSubject(warehouse(...faults), run, {}, ignore)
}

test.for([
  ['as it is', [], /^/],
  ['when describe says little', ['vague'], /describe|delete|commit.exact|no-leak/],
])('the sound Python adapter passes %s, with every field written', async ([, faults, ids]) => {
  const { verdict, findings, caveats, before, after } = await conformance(faults, ids)
  expect({
    verdict,
    findings: findings.filter(({ level }) => level !== 'spec'),
    caveats,
    rows: after,
  }).toEqual({
    verdict: 'pass',
    findings: [],
    caveats: [expect.stringMatching(/^Sequences ran on/)],
    rows: before,
  })
})

test.for([
  ['update-loses-products.discount', /verified/, 'update products.discount, verified but not stored'],
  ['clamps', /verified/, 'update products.discount, verified but not stored'],
  ['update-loses-reviews.stars', /describe/, 'update reviews.stars, verified but not stored'],
  ['update-loses-bins.slot', /describe/, 'update bins.slot, verified but not stored'],
  ['hides-children', /delete/, 'delete the parent of bins.shelf, deleted a child unannounced'],
  ['restores-parent-only', /delete/, 'delete the parent of products.shelf, child not restored'],
])('%s is caught, though errors name no constraint', async ([fault, ids, fingerprint]) => {
  const { findings } = await conformance([fault, 'terse'], new RegExp(`${ids.source}|no-leak`))
  expect(findings.map((finding) => finding.fingerprint)).toContain(fingerprint)
})

test('a total that a trigger keeps is named in every finding, with the narrowest ignore', async () => {
  const { findings } = await conformance([], /delete|commit.exact|no-leak/, { trials: 2, ignore: {} })
  expect(findings.length).toBeGreaterThan(0)
  for (const { message } of findings) expect(message).toContain('{ fields: ["suppliers.units"] }')
})
