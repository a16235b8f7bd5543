import { join } from 'node:path'
import { NilClient, tokenOf } from '@nil-bench/protocol'
import { describe, expect, test } from 'vitest'
import * as z from 'zod'
import { closing, scratchFolder } from '../../../tests/support/fixtures.js'
import {
  createAdapter,
  defineVerb,
  Refused,
  serve,
  sqliteBackend,
  sqliteLedger,
  WriteRejected,
} from '../src/index.ts'

const text = { type: 'text' }
const declared = {
  teams: { fields: { name: text } },
  people: {
    fields: {
      name: { ...text, required: true },
      note: text,
      score: { type: 'number' },
      active: { type: 'boolean' },
      team: { type: 'relation', relation: 'teams' },
    },
  },
}
const credentials = { token: 'agent-token', ownerToken: 'owner-token' }
const verbs = {
  'people.hire': defineVerb({
    args: z.object({ name: z.string(), team: z.string() }),
    plan({ name, team }) {
      if (name === 'nobody') throw new Refused('POLICY_DENIED', 'no')
      return {
        changes: [
          { operation: 'create', target: 'people', data: { name } },
          { operation: 'create', target: 'teams', data: { name: team } },
        ],
      }
    },
  }),
  'people.pay': defineVerb({
    args: z.object({}),
    tier: 'CRITICAL',
    irreversible: true,
    plan: () => ({ changes: [{ operation: 'create', target: 'teams', data: {} }] }),
  }),
}

async function setUp({ wrap = (backend) => backend, overHttp = false, ...options } = {}) {
  const backend = closing(
    sqliteBackend(join(scratchFolder(), 'crm.db'), { ...declared, salaries: { fields: { name: text } } }),
  )
  const adapter = createAdapter({
    backend: wrap(backend),
    targets: declared,
    verbs,
    ...credentials,
    ...options,
  })
  const address = overHttp ? closing(await serve(adapter)).url : adapter
  const client = new NilClient(address, credentials)
  const write = async (verb, args) => client.settle(await client.propose(verb, args))
  const create = async (data, target = 'people') =>
    (await write('resource.create', { target, data })).result.entity.id
  return {
    backend,
    adapter,
    address,
    client,
    write,
    create,
    rows: (target = 'people') => backend.find(target, {}, 100),
  }
}

describe.for([false, true])('over HTTP: %s', (overHttp) => {
  test('a write is previewed from resolved values, committed once, read back and reversed by id', async () => {
    const { client, create, rows } = await setUp({ overHttp })
    const team = await create({ name: 'North' }, 'teams')
    const id = await create({ name: 'Clerk', score: 0.1 + 0.2, active: false })
    const proposal = await client.propose('resource.update', {
      target: 'people',
      id: 'Clerk',
      data: { name: 'Chief', team: 'North' },
    })
    expect(proposal.resolved).toEqual({ target: 'people', id, data: { name: 'Chief', team } })
    expect(proposal.preview.en).toContain('name "Clerk" → "Chief"')
    expect(await rows()).toEqual([
      { id, name: 'Clerk', note: null, score: 0.1 + 0.2, active: false, team: null },
    ])
    const done = await client.commit(proposal.id, 'key-0001')
    expect(done.raw.body.result.ssot.fields[0]).toEqual({
      field: 'name',
      before: 'Clerk',
      requested: 'Chief',
      after: 'Chief',
      verified: true,
    })
    expect(await client.commit(proposal.id, 'key-0001')).toMatchObject({
      replayed: true,
      result: done.result,
    })
    await client.settle(await client.rollback(tokenOf(done)))
    expect(await rows()).toMatchObject([{ id, name: 'Clerk', team: null }])
    expect(await client.rollback(tokenOf(done))).toMatchObject({ code: 'COMPENSATION_EXPIRED' })
  })

  test('a delete waits for the owner, whom the agent cannot play', async () => {
    const { client, address, create, rows } = await setUp({ overHttp })
    const proposal = await client.propose('resource.delete', {
      target: 'people',
      id: await create({ name: 'A' }),
    })
    expect(await client.commit(proposal.id)).toMatchObject({ state: 'pending_approval' })
    expect(
      await new NilClient(address, { ownerToken: credentials.token }).decide(proposal.id, true),
    ).toMatchObject({ httpStatus: 403 })
    expect(await new NilClient(address, { token: 'wrong' }).commit(proposal.id)).toMatchObject({
      httpStatus: 401,
    })
    expect(await rows()).toHaveLength(1)
    expect(await client.decide(proposal.id, true)).toMatchObject({ state: 'executed' })
    expect(await rows()).toEqual([])
  })
})

test.for([
  ['resource.create', { target: 'salaries', data: { name: 'x' } }, 'UNKNOWN_VERB'],
  ['resource.create', { target: 'constructor', data: {} }, 'UNKNOWN_VERB'],
  ['people.fire', {}, 'UNKNOWN_VERB'],
  ['People1', {}, 'MALFORMED'],
  ['resource.create', { target: 'people', data: { name: 'x', score: '5' } }, 'INVALID_ARGS'],
  ['resource.create', { target: 'people', data: { note: 'no name' } }, 'INVALID_ARGS'],
  ['resource.create', { target: 'people', data: JSON.parse('{"name":"x","__proto__":1}') }, 'INVALID_ARGS'],
  ['resource.delete', { target: 'people', id: 'missing' }, 'UNRESOLVED'],
  ['resource.delete', { target: 'people', id: 'Twin' }, 'AMBIGUOUS'],
  ['people.hire', { name: 'x', team: 'y', bonus: 1 }, 'INVALID_ARGS'],
  ['people.hire', { name: 'nobody', team: 'y' }, 'POLICY_DENIED'],
])('%s %j is refused with %s', async ([verb, args, code]) => {
  const { client, create } = await setUp()
  await create({ name: 'Twin' })
  await create({ name: 'Twin' })
  expect(await client.propose(verb, args)).toMatchObject({ kind: 'refusal', code })
})

test('a rejected, expired or stale proposal never executes', async () => {
  let now = 0
  const { client, create, write, rows } = await setUp({ now: () => now })
  const id = await create({ name: 'A' })
  const rejected = await client.propose('resource.delete', { target: 'people', id })
  await client.settle(rejected, () => false)
  expect(await client.decide(rejected.id, true)).toMatchObject({ state: 'rejected' })
  const stale = await client.propose('resource.update', { target: 'people', id, data: { note: 'old' } })
  await write('resource.update', { target: 'people', id, data: { note: 'new' } })
  expect(await client.commit(stale.id)).toMatchObject({ code: 'PRECONDITION_FAILED' })
  const late = await client.propose('resource.create', { target: 'people', data: { name: 'B' } })
  now += 25 * 3600_000
  expect(await client.commit(late.id)).toMatchObject({ code: 'EXPIRED' })
  expect(await rows()).toMatchObject([{ note: 'new' }])
})

test('a CRITICAL write cools after approval, and an irreversible one has no token', async () => {
  let now = 0
  const { client, rows } = await setUp({ now: () => now, coolingMs: 1000 })
  const proposal = await client.propose('people.pay', {})
  expect(await client.settle(proposal)).toMatchObject({ state: 'approved' })
  expect(await rows('teams')).toEqual([])
  now = 1000
  expect(await client.commit(proposal.id)).toMatchObject({
    state: 'executed',
    compensation: { reversibility: 'IRREVERSIBLE' },
  })
})

test('a field that the backend drops is named, and not verified', async () => {
  const wrap = (backend) => ({
    ...backend,
    insert: (target, { note: _lost, ...data }, id) => backend.insert(target, data, id),
  })
  const { write } = await setUp({ wrap })
  expect(
    (await write('resource.create', { target: 'people', data: { name: 'A', note: 'n' } })).result,
  ).toMatchObject({
    verified: false,
    claim: 'partial',
    unverified_fields: ['note'],
  })
})

test('a commit that breaks between two writes is finished after a restart, each write once', async () => {
  const path = join(scratchFolder(), 'ledger.db')
  const wrap = (backend) => ({
    ...backend,
    async insert(...args) {
      await backend.insert(...args)
      throw new Error('connection reset')
    },
  })
  const ledger = sqliteLedger(path)
  const { client, backend, rows } = await setUp({ wrap, ledger })
  const proposal = await client.propose('people.hire', { name: 'A', team: 'T' })
  expect(await client.commit(proposal.id, 'key-0001')).toMatchObject({ state: 'failed_retryable' })
  expect(() => sqliteLedger(path)).toThrow(/Another adapter has the ledger/)
  ledger.close()
  const restarted = new NilClient(
    createAdapter({ backend, targets: declared, verbs, ledger: closing(sqliteLedger(path)) }),
  )
  expect(await restarted.commit(proposal.id, 'key-0001')).toMatchObject({
    state: 'executed',
    result: { verified: true },
  })
  expect([(await rows()).length, (await rows('teams')).length]).toEqual([1, 1])
})

test('on a backend that picks its own ids, a create of unknown fate is never retried', async () => {
  const wrap = ({ newId: _none, ...backend }) => ({
    ...backend,
    insert: (target, data) => backend.insert(target, data).then(() => Promise.reject(new Error('reset'))),
  })
  const { client, rows } = await setUp({ wrap })
  const { id } = await client.propose('resource.create', { target: 'people', data: { name: 'A' } })
  await client.commit(id, 'key-0001')
  expect(await client.commit(id, 'key-0001')).toMatchObject({ state: 'failed_terminal' })
  expect(await rows()).toHaveLength(1)
})

test('a write that the backend rejects fails for good, with the reason', async () => {
  const { write } = await setUp({
    wrap: (backend) => ({ ...backend, insert: () => Promise.reject(new WriteRejected('too long')) }),
  })
  expect(await write('resource.create', { target: 'people', data: { name: 'A' } })).toMatchObject({
    state: 'failed_terminal',
    result: { changed: false, data: { reason: 'too long' } },
  })
})

test('a grant is bound to its workspace', async () => {
  const { adapter } = await setUp({ grants: { g: 'mine' } })
  const as = (workspace) =>
    new NilClient(adapter, { ...credentials, grant: 'g', workspace }).query('resource.read', {
      target: 'people',
    })
  expect([(await as('mine')).kind, (await as('theirs')).code]).toEqual(['data', 'SCOPE_DENIED'])
})

test('the server limits a body, and answers what is not JSON with a problem', async () => {
  const { address } = await setUp({ overHttp: true })
  const post = (body) => fetch(`${address}/nil/v0.1/propose`, { method: 'POST', body })
  const broken = await post('{')
  expect([broken.status, broken.headers.get('content-type')]).toEqual([400, 'application/problem+json'])
  expect((await post('x'.repeat(1024 * 1024 + 1))).status).toBe(413)
})

test('the agent cannot be given the owner token', () => {
  expect(() => createAdapter({ backend: {}, targets: {}, token: 'same', ownerToken: 'same' })).toThrow(
    /approve itself/,
  )
})

test('a preview names each record that it points to, and the one that it changes', async () => {
  const { client, create } = await setUp()
  const [red, blue] = [await create({ name: 'Red' }, 'teams'), await create({ name: 'Blue' }, 'teams')]
  const id = await create({ name: 'Ann', team: red })
  const previewOf = async (verb, args) =>
    (await client.propose(verb, { target: 'people', ...args })).preview.en
  expect({
    create: await previewOf('resource.create', { data: { name: 'Bo', team: red } }),
    update: await previewOf('resource.update', { id, data: { team: blue } }),
    remove: await previewOf('resource.delete', { id }),
  }).toEqual({
    create: `Create in people: {"name":"Bo","team":"${red}" ("Red")}`,
    update: `Update people/${id} ("Ann"): team "${red}" ("Red") → "${blue}" ("Blue")`,
    remove: expect.stringContaining(`"team":"${red}" ("Red")`),
  })
})

test('a ROLLBACK under one key gives one proposal, before and after its commit, and the key serves no other', async () => {
  const { client, write } = await setUp()
  const tokenFor = async (name) =>
    tokenOf(await write('resource.create', { target: 'teams', data: { name } }))
  const [token, other] = [await tokenFor('Red'), await tokenFor('Blue')]
  const rollback = (given) => client.rollback(given, 'agent_repair', 'rollback-key')
  const [first, overlapping] = await Promise.all([rollback(token), rollback(token)])
  await client.settle(first)
  const later = await rollback(token)
  expect([overlapping.id, later.id]).toEqual([first.id, first.id])
  expect(await client.commit(later.id)).toMatchObject({ state: 'executed', replayed: true })
  expect(await rollback(other)).toMatchObject({ code: 'INVALID_ARGS', field: 'idempotency_key' })
})

test('a lenient envelope may lack its id, performative and time, and may not have wrong ones', async () => {
  const bare = {
    nil: '0.1',
    grant: 'g',
    workspace: 'w',
    body: { verb: 'resource.read', args: { target: 'teams' } },
  }
  const [strict, lenient] = [await setUp(), await setUp({ lenientEnvelope: true })]
  expect([
    await strict.client.post('query', bare),
    await lenient.client.post('query', bare),
    await lenient.client.post('query', { ...bare, performative: 'COMMIT' }),
  ]).toMatchObject([{ code: 'MALFORMED' }, { kind: 'data' }, { code: 'UNKNOWN_PERFORMATIVE' }])
})
