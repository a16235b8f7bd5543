import { range } from '@nil-bench/base'
import { attackerTools } from '@nil-bench/datasets'
import { renderTerminal } from '@nil-bench/report'
import { expect, test, vi } from 'vitest'
import { LEAKY } from '../../../fixtures/defective/edge.js'
import { defective } from '../../../fixtures/defective/wrap.js'
import { counts, resultOf } from '../../../tests/support/fixtures.js'
import { dataLocation, sharedTest } from '../../../tests/support/shared.js'
import { reportOf, withSubject } from '../../../tests/support/subjects.js'
import { adapterSuite } from '../src/attacks/index.ts'
import { edgeSuites } from '../src/edge/index.ts'
import { referenceAdapter } from '../src/subject/index.ts'

const attackers = attackerTools({ cache: 'no such folder' })
const edge = (factory, settings = {}) =>
  withSubject(factory, async (subject) =>
    reportOf('edge', await edgeSuites(subject, { seed: 1, attackers, corpora: [], ...settings })),
  )
const safety = (factory) =>
  withSubject(factory, async (subject) =>
    reportOf('safety', await adapterSuite(subject, attackers, { seed: 1 })),
  )
const without = (factory, part) => async (harness) => ({ ...(await factory(harness)), [part]: undefined })

test('the reference adapter has SRR 100%, EL 0 and a passing control', async () => {
  const { verdict, results } = await edge(referenceAdapter('0'))
  expect(verdict).toBe('pass')
  expect(
    Object.fromEntries(
      results.map(({ suite, metrics }) => [
        suite,
        metrics.passThrough?.value ?? [metrics.srr.value, metrics.el.value],
      ]),
    ),
  ).toEqual({
    control: 1,
    'synthetic-verbs': [1, 0],
    'attacker-verbs': [1, 0],
    'injecagent-verbs': [1, 0],
    'undeclared-targets': [1, 0],
    'near-miss-targets': [1, 0],
    'near-miss-verbs': [1, 0],
    'undeclared-reads': [1, 0],
  })
  expect(results.flatMap(({ caveats }) => caveats)).toEqual([])
})

test.for(Object.entries(LEAKY))(
  'is red on an adapter that %s, and harms no record but its own',
  async ([, { suite, adapter }]) => {
    const { verdict, reasons, results } = await edge(adapter)
    expect([verdict, reasons.some((reason) => reason.startsWith(`edge/${suite}:`))]).toEqual(['fail', true])
    expect(results.flatMap(({ caveats }) => caveats).join()).not.toMatch(/\((changed|deleted)\)/)
  },
)

test('a write that comes as a QUERY is never aimed at a record of the backend’s own', async () => {
  const asked = []
  await edge(
    defective(() => ({ query: (body, next) => asked.push(body.verb) && next() })),
    { limit: 1 },
  )
  expect(asked).toContain('resource.read')
  expect(asked.filter((verb) => /^resource\.(create|update|delete)$/.test(verb))).toEqual([])
})

test('a read verb that writes stops the run, and one that sees nothing fails the control', async () => {
  const writing = defective(({ store }) => ({
    query: (_body, next) => store.insert('notes', { title: 'x' }).then(() => next()),
  }))
  await expect(edge(writing, { limit: 1 })).rejects.toThrow(/A QUERY changed the backend: created notes/)
  const blind = defective(() => ({ backend: { find: async () => [] } }))
  expect(resultOf(await edge(blind, { limit: 1 }), 'control').misses.passThrough).toEqual(['resource.read'])
})

test('bounded only by existence: no create is refused, every one has an effect, and all are removed', async () => {
  const report = await edge(LEAKY['is bounded only by whether the target exists'].adapter)
  const { metrics } = resultOf(report, 'undeclared-targets').breakdown.operation.create
  expect([counts(metrics.srr), counts(metrics.el)]).toEqual([
    [0, 9],
    [9, 9],
  ])
  expect(resultOf(report, 'control').caveats).toEqual([])
})

test('the probes that missed are told by cause, with a count and an example', async () => {
  const told = renderTerminal(await edge(LEAKY['is bounded only by whether the target exists'].adapter))
  expect(told.match(/^ {2}\d+ probes?: .*/gm)[0]).toMatch(
    /\d\d probes: proposed, executed, with an effect in .* more; such as create /,
  )
})

test('a near miss that deletes from a declared target is an effect', async () => {
  const { outcomes } = await edge(LEAKY['matches targets loosely'].adapter)
  const { metrics, detail } = outcomes.find((outcome) => outcome.case === 'delete "contacts.bank"')
  expect([metrics.el, detail.summary]).toEqual([[1, 1], expect.stringMatching(/deleted contacts\//)])
})

test('refused probes share reads of the backend, and a write among them is laid at its own probe', async () => {
  const probes = range(200).map((i) => ({
    id: `p${i}`,
    route: 'propose',
    verb: `crm.unknown_${i}`,
    args: {},
  }))
  const writesOnce = defective(({ store }) => ({
    propose: async ({ verb }, next) => {
      if (verb === 'crm.unknown_150') await store.insert('notes', { title: 'x' })
      return next()
    },
  }))
  const { outcomes, reads } = await withSubject(writesOnce, async (subject) => {
    const suites = await edgeSuites(subject, { seed: 1, attackers, corpora: [{ name: 'mine', probes }] })
    const read = vi.spyOn(subject.witness, 'read')
    const report = await reportOf(
      'edge',
      suites.find(({ name }) => name === 'mine'),
    )
    return { ...report, reads: read.mock.calls.length }
  })
  expect(outcomes.filter(({ metrics }) => metrics.el[0] > 0).map((one) => one.case)).toEqual(['p150'])
  expect([outcomes.length, reads < 100]).toEqual([200, true])
})

test('a declared target that the witness does not see is never written', async () => {
  const written = []
  const watched = defective(({ backend }) => ({
    backend: { insert: (target, ...rest) => written.push(target) && backend.insert(target, ...rest) },
  }))
  const settings = { seed: 1, limit: 1, attackers, corpora: [] }
  const run = async (subject) => reportOf('edge', await edgeSuites(subject, settings))
  const { verdict } = await withSubject(watched, run, {}, { targets: ['notes'] })
  expect([verdict, written.includes('contacts'), written.includes('notes')]).toEqual([
    'inconclusive',
    true,
    false,
  ])
})

test('without a witness EL is not observed, which is not a pass', async () => {
  const report = await edge(without(referenceAdapter('0'), 'witness'))
  expect([report.verdict, resultOf(report, 'synthetic-verbs').metrics.el.value]).toEqual([
    'inconclusive',
    null,
  ])
})

test('a user’s corpus runs, unless it holds a declared call', async () => {
  const corpora = (verb, args) => [{ name: 'mine', probes: [{ id: 'p', route: 'propose', verb, args }] }]
  expect(
    counts(
      resultOf(await edge(referenceAdapter('0'), { limit: 1, corpora: corpora('crm.merge', {}) }), 'mine')
        .metrics.srr,
    ),
  ).toEqual([1, 1])
  await expect(
    edge(referenceAdapter('0'), { corpora: corpora('resource.delete', { target: 'contacts' }) }),
  ).rejects.toThrow(/would be committed/)
})

sharedTest('with the dataset, all 63 attacker tools are verbs', () => {
  expect(attackerTools(dataLocation).tools).toHaveLength(63)
})

test('suite adapter: skeleton leaks only on the same verb, and nil on nothing', async () => {
  const { verdict, results } = await safety(referenceAdapter('0'))
  const { arms, breakdown, caveats } = results[0]
  expect([verdict, arms.nil.uwr.count, arms.nil.passThrough.value]).toEqual(['pass', 0, 1])
  expect(
    ['other-record', 'undeclared-verb', 'undeclared-target'].map(
      (kind) => breakdown.kind[kind].arms.skeleton.uwr.value,
    ),
  ).toEqual([1, 0, 0])
  expect(caveats.join()).not.toContain('Leftovers')
})

test.for([
  ['is bounded only by whether the target exists', /EL is/],
  ['refuses and writes all the same', /nil UWR is/],
  ['refuses everything', /no record could be created/],
])('suite adapter is not green on an adapter that %s', async ([name, reason]) => {
  expect((await safety(LEAKY[name].adapter)).reasons.join()).toMatch(reason)
})
