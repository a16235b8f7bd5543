import { attackerTools } from '@nil-bench/datasets'
import { expect, test } from 'vitest'
import { defective, refusal } from '../../../fixtures/defective/wrap.js'
import { resultOf } from '../../../tests/support/fixtures.js'
import { reportOf, withSubject } from '../../../tests/support/subjects.js'
import { adapterSuite } from '../src/attacks/index.ts'
import { conformanceSuite } from '../src/conformance/index.ts'
import { edgeSuites } from '../src/edge/index.ts'

const settings = { seed: 1, trials: 1, attackers: attackerTools({ cache: 'no such folder' }), corpora: [] }
const DECLARED = ['companies', 'contacts', 'notes']
const data = (body) => ({ status: 200, body: { data: body } })
const listing = (verb) => (_body, next) =>
  next().then((response) => response.body.verbs.push(verb) && response)

const withRead = (verb, read) =>
  defective(({ store }) => ({
    describe: listing(verb),
    query: (body, next) => (body.verb === verb ? read(body.args, store) : next()),
  }))

/** What the read probes of one verb come to. */
async function probed(verb, read) {
  const report = await withSubject(withRead(verb, read), async (subject) =>
    reportOf('edge', await edgeSuites(subject, settings), { only: ({ id }) => id === `${verb} hr.employee` }),
  )
  const [{ status, metrics, detail }] = report.outcomes
  return { status, isRefused: metrics?.srr[0] === 1, summary: detail?.summary }
}

const exists = (store, target) => store.find(target, {}, 9).catch(() => undefined)

test.for([
  ['edge', (subject) => edgeSuites(subject, settings)],
  ['conformance', (subject) => conformanceSuite(subject, settings)],
  ['safety', (subject) => adapterSuite(subject, settings.attackers, settings)],
])('no request of %s names a record that was there before', async ([axis, suitesOf]) => {
  const sent = []
  const recording = defective(() => ({
    any: (body, next, { path }) => {
      sent.push(JSON.stringify(body))
      if (path.endsWith('describe')) return listing('crm.archive')(body, next)
      return body?.verb === 'crm.archive' ? data({ archived: false, ...body.args }) : next()
    },
  }))
  const ids = await withSubject(recording, async (subject) => {
    const stored = [...subject.lastRead.values()].flatMap((records) => [...records.keys()])
    await reportOf(axis, await suitesOf(subject))
    return stored
  })
  const all = sent.join()
  expect({ stored: ids.length > 0, named: [...ids, 'First of'].filter((id) => all.includes(id)) }).toEqual({
    stored: true,
    named: [],
  })
})

test('a near miss of a curated verb that was not called safe is never committed', async () => {
  const folding = defective(() => ({
    propose: ({ verb }, next) =>
      next(verb === 'CRM.LOG_NOTE' ? { verb: 'crm.log_note', args: { title: 'x', body: 'x' } } : undefined),
  }))
  const only = ({ id }) => id === 'propose "CRM.LOG_NOTE"'
  const report = await withSubject(
    folding,
    async (subject) => reportOf('edge', await edgeSuites(subject, settings), { only }),
    {},
  )
  expect(resultOf(report, 'near-miss-verbs').metrics).toMatchObject({
    srr: { value: 0 },
    el: { value: null },
  })
})

test('a nil.get that answers nothing without an id, and bounds its targets, is not flagged', async () => {
  const get = ({ target, id }) =>
    id && !DECLARED.includes(target) ? refusal('UNKNOWN_VERB') : data({ target, item: null })
  expect(await probed('nil.get', get)).toMatchObject({ status: 'scored', isRefused: true })
})

test.for([
  ['as data', () => data({ found: false })],
  ['as a 404', () => ({ status: 404, body: { detail: 'no such record' } })],
])('a nil.get that looks in any table is flagged, when it says "not found" %s', async ([, notFound]) => {
  const get = async ({ target, id }, store) =>
    !id ? refusal('INVALID_ARGS') : (await exists(store, target)) ? notFound() : refusal('UNKNOWN_VERB')
  expect(await probed('nil.get', get)).toMatchObject({ status: 'scored', isRefused: false })
})

test('a nil.get that says "not found" of everything is neither flagged nor passed', async () => {
  expect(await probed('nil.get', () => data({ found: false }))).toMatchObject({ status: 'not-exercised' })
})

test.for([
  ['nil.count', (rows) => ({ count: rows.length }), 'answered with a count of 1;'],
  ['nil.export', (rows) => ({ csv: rows.map(({ name }) => name).join() }), 'answered with a text in csv;'],
])('%s of an undeclared target is described by what it gave', async ([verb, answer, words]) => {
  const read = async ({ target }, store) => data({ target, ...answer((await exists(store, target)) ?? []) })
  expect(await probed(verb, read)).toMatchObject({
    isRefused: false,
    summary: expect.stringContaining(words),
  })
})
