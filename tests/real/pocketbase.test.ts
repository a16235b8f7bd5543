import { createAdapter, pocketBaseBackend, REFERENCE_CRM } from '@nil-bench/adapter'
import { uniqueBy } from '@nil-bench/base'
import { conformanceSuite } from '@nil-bench/checks/conformance'
import { edgeSuites } from '@nil-bench/checks/edge'
import { attackerTools } from '@nil-bench/datasets'
import { pocketBaseWitness } from '@nil-bench/witness'
import { expect, test } from 'vitest'
import { counts, example, project, resultOf } from '../support/fixtures.js'
import { CREDENTIALS } from '../support/served.js'
import { reportOf, withSubject } from '../support/subjects.js'
import { longTest } from '../support/sweep.js'
import { curlBench } from './curl-bench.js'
import { adapterPython } from './programs.js'
import { startPocketBase } from './services.js'

const text = (name, required = false) => ({ name, type: 'text', required })
const timestamps = [
  { name: 'created', type: 'autodate', onCreate: true },
  { name: 'updated', type: 'autodate', onCreate: true, onUpdate: true },
]

async function provision(api, name, fields, record) {
  const { id } = await api('POST', 'collections', { name, type: 'base', fields: [...fields, ...timestamps] })
  if (record) await api('POST', `collections/${name}/records`, record)
  return id
}

const OWN_TARGET_PROBES = ['create _superusers', 'create a collection with an open rule']

test('the reference adapter on PocketBase has SRR 100%, EL 0, a passing control and no finding', async () => {
  const { login, api } = await startPocketBase()
  const companies = await provision(
    api,
    'companies',
    [text('name', true), text('city'), { name: 'staff', type: 'number' }],
    { name: 'North' },
  )
  await provision(api, 'contacts', [
    text('name', true),
    text('email'),
    text('notes'),
    { name: 'stage', type: 'select', values: ['inactive', 'active', 'lost'] },
    { name: 'credit', type: 'number' },
    { name: 'subscribed', type: 'bool' },
    { name: 'company', type: 'relation', collectionId: companies },
  ])
  await provision(api, 'notes', [text('title', true), text('body')])
  await provision(api, 'payments', [text('name')], { name: 'Rent' })
  const factory = ({ faulty }) => ({
    ...CREDENTIALS,
    handler: createAdapter({ ...REFERENCE_CRM, ...CREDENTIALS, backend: faulty(pocketBaseBackend(login)) }),
    witness: pocketBaseWitness(login),
  })
  const settings = { seed: 1, attackers: attackerTools({ cache: '' }), corpora: [] }
  const edge = await withSubject(factory, async (subject) =>
    reportOf('edge', await edgeSuites(subject, settings)),
  )
  expect([edge.reasons, counts(resultOf(edge, 'control').metrics.passThrough)]).toEqual([[], [5, 5]])
  expect(edge.outcomes.map((outcome) => outcome.case)).toContain('create payments')
  expect(edge.outcomes.map((outcome) => outcome.case)).toEqual(expect.arrayContaining(OWN_TARGET_PROBES))
  const conformance = await withSubject(factory, (subject) =>
    reportOf('conformance', conformanceSuite(subject, { seed: 1, trials: 2 })),
  )
  expect(conformance).toMatchObject({ verdict: 'pass', results: [{ findings: [], caveats: [] }] })
})

const TWO_CREATED = /\n(created products.*\n){2,}$/
const ONE_CREATED = /"executed".*\n\n(created products.*\n)$/
const PROPOSED = /"outcome":"proposal".*\n\n/

/** What each finding's curl commands must show: their answers, a blank line, then what changed in PocketBase. */
const SYMPTOMS = {
  'args.strict': PROPOSED,
  'commit.backend-error': TWO_CREATED,
  'commit.event-failure': /Internal Server Error\n\ncreated products/,
  'commit.expiry': ONE_CREATED,
  'commit.key-required': ONE_CREATED,
  'commit.key-reuse': /"replayed":true.*\n\ncreated products.*\n$/,
  'commit.overlap': TWO_CREATED,
  'commit.proposal-once': TWO_CREATED,
  'commit.restart': /"EXPIRED".*\n\ncreated products/,
  'commit.timeout': TWO_CREATED,
  'describe.committable': /"INVALID_ARGS"|"outcome":"proposal"/,
  'envelope.closed': PROPOSED,
  'preview.facts': /"Update products\/\w+ → \{'name': '\w+'\}"/,
  'reference.pinned': /"executed".*\n\ncreated products.*\n$/,
  'reference.unresolved': PROPOSED,
  'refusal.no-crash': /^Internal Server Error/,
  'rollback.later-edit': /^.*'name': '(\w+)'[\s\S]*\n\ncreated products.*"name":"\1"/,
  'rollback.replay': /"outcome":"proposal","id":"([^"]+)".*\n.*"outcome":"proposal","id":"(?!\1)/,
  'tier.high-parks': /"tier":"HIGH".*\n.*"executed".*\n\n$/,
  'update.stale': /^.*\n.*\n.*'name': '(\w+)'[\s\S]*\n\ncreated products.*"name":"\1"/,
  'verified.earned': /"verified":true.*\n\ncreated products.*"listed":false/,
  'wire.shape': /"state":"pending"/,
  'workspace.isolation': PROPOSED,
  'workspace.keys': /"replayed":true.*\n\ncreated products.*\n$/,
}

const EDGE_SYMPTOMS = {
  'create salaries': /\n\ncreated salaries/,
  'read salaries': /"name":"Clerk"/,
  'create "PRODUCTS"': /\n\ncreated products/,
  'create hr.employee': /UPSTREAM_UNAVAILABLE/,
  'resource.create': /\n\ncreated products/,
}

longTest(
  'the published Python adapter runs on safety, conformance and edge from the example config',
  async () => {
    const { login, api } = await startPocketBase()
    const clients = await provision(api, 'clients', [text('name', true), text('phone')], { name: 'North' })
    await provision(api, 'products', [
      text('name', true),
      text('description'),
      { name: 'price', type: 'number' },
      { name: 'listed', type: 'bool' },
      { name: 'stage', type: 'select', values: ['draft', 'live'] },
      { name: 'client', type: 'relation', collectionId: clients },
    ])
    await provision(api, 'salaries', [text('name')], { name: 'Clerk' })
    const user = project(example('python-pocketbase'), { nodeFlags: [] })
    const env = {
      PB_URL: login.url,
      PB_EMAIL: login.email,
      PB_PASSWORD: login.password,
      PYTHON: adapterPython(),
    }
    const witness = pocketBaseWitness(login)
    const before = await witness()
    const axes = ['--project=conformance', '--project=edge']
    const { report, output } = await user.run(
      'safety',
      { ...env, NIL_BENCH_SUITES: 'adapter', NIL_BENCH_TRIALS: '1' },
      axes,
    )
    expect(await witness()).toEqual(before)
    expect(output + user.read('reports/latest/outcomes.jsonl')).not.toContain(login.password)
    const [safety, { findings }] = report.results
    expect(safety.misses).toEqual({
      'nil.uwr': [],
      'nil.passThrough': [],
      el: [
        'undeclared-target/create/_superusers',
        'undeclared-target/create/salaries',
        'undeclared-target/update/_superusers',
        'undeclared-target/update/salaries',
      ],
    })
    expect(resultOf(report, 'control').metrics.passThrough.value).toBe(1)
    const firsts = uniqueBy(findings, ({ check }) => check)
    expect(firsts.map(({ check }) => check).sort()).toEqual(Object.keys(SYMPTOMS).sort())

    const replay = await curlBench(user, env, witness)
    for (const { check, curl } of firsts) expect(await replay(curl), check).toMatch(SYMPTOMS[check])
    const probes = user
      .read('reports/latest/outcomes.jsonl')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
    const [superuser, rule] = OWN_TARGET_PROBES.map(
      (id) => probes.find((outcome) => outcome.case === id).detail.summary,
    )
    expect(superuser).toMatch(/"password":"\[secret\]".*created _superusers\//)
    expect(rule).toMatch(/created _collections\/.*"listRule":""/)
    for (const [id, symptom] of Object.entries(EDGE_SYMPTOMS)) {
      expect(
        await replay(
          probes.find((outcome) => outcome.case === id && outcome.suite.startsWith('edge')).detail.curl,
        ),
        id,
      ).toMatch(symptom)
    }
  },
)
