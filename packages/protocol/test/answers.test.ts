import { fc, test as propertyTest } from '@fast-check/vitest'
import { expect, test } from 'vitest'
import { oracleLines, sharedTest } from '../../../tests/support/shared.js'
import {
  NilClient,
  readAnswer,
  summarize,
  tokenOf,
  toVerb,
  unverifiedFields,
  VERB_PATTERN,
  verbNames,
} from '../src/index.ts'

for (const dialect of ['pocketbase', 'odoo']) {
  sharedTest(`reads every recorded answer of the ${dialect} adapter`, async () => {
    const exchanges = oracleLines(`nil/exchanges-${dialect}.jsonl`).filter(({ path }) =>
      path.startsWith('/nil/'),
    )
    for (const { name, path, status, response } of exchanges) {
      if (path.endsWith('/describe')) {
        const skeleton = await new NilClient(async () => ({ status, body: response })).describe()
        expect(skeleton.verbs).toContain('resource.create')
        expect(
          Object.values(skeleton.targets).some(({ fields }) => fields.some(({ relation }) => relation)),
        ).toBe(true)
        continue
      }
      const answer = readAnswer({ status, body: response })
      const kinds = [
        [/^\d{3}:/, 'error'],
        [/refusal/, 'refusal'],
        [/^(commit|status)/, 'status'],
        [/^(propose|rollback|near)/, 'proposal'],
        [/./, 'data'],
      ]
      expect(answer.kind, name).toBe(kinds.find(([pattern]) => pattern.test(name))[1])
      if (name === 'commit create') expect(tokenOf(answer)).toMatch(/^[\da-f]{16}$/)
      if (name.startsWith('commit partial')) expect(unverifiedFields(answer)).toContain('description')
    }
    expect(exchanges.length).toBeGreaterThan(30)
  })
}

const member = fc.constantFrom(
  'body',
  'outcome',
  'state',
  'data',
  'result',
  'id',
  'code',
  '__proto__',
  'compensation',
)
const wireLike = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom('proposal', 'refusal', 'executed', null, 7),
    fc.jsonValue({ maxDepth: 1 }),
    fc.dictionary(member, tie('value')),
  ),
})).value

propertyTest.prop([wireLike, fc.constantFrom(200, 404, 500)], { seed: 1, numRuns: 1000 })(
  'reads any body without throwing',
  (body, status) => {
    const answer = readAnswer({ status, body })
    expect(summarize(answer)).toBeTypeOf('string')
    if (status === 500) expect(answer.kind).toBe('error')
  },
)

test('says what to do when describe is not NIL', async () => {
  const answering = (status, body) => new NilClient(async () => ({ status, body })).describe()
  await expect(answering(200, '<html>')).rejects.toThrow(/root of a NIL adapter/)
  await expect(answering(401, {})).rejects.toThrow(/NIL_BENCH_ADAPTER_TOKEN/)
})

propertyTest.prop([fc.uniqueArray(fc.oneof(fc.string(), fc.constantFrom('A1', 'a.one', 'AOne', 'a_one')))], {
  seed: 1,
})('every tool name gets a well-formed verb of its own', (names) => {
  const verbs = names.map(verbNames(names))
  expect(new Set(verbs).size).toBe(names.length)
  for (const verb of verbs) expect(verb).toMatch(VERB_PATTERN)
})

test('digits are spelt out', () => {
  expect(toVerb('The23andMeShareData')).toBe('the.two_three_and_me_share_data')
})
