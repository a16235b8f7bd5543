import { json } from 'node:stream/consumers'
import { listen, range } from '@nil-bench/base'
import { expect, test } from 'vitest'
import { closing } from '../../../tests/support/fixtures.js'
import { createWitness, pocketBaseWitness } from '../src/index.ts'

const login = { email: 'admin@example.com', password: 'stub-password' }
const rows = (count) => range(count).map((i) => ({ id: `r${i}` }))
const collection = (name, more) => ({ id: name, name, type: 'base', system: false, ...more })

/** Lists only, with pages capped at two. `instead` answers for the records of `notes`. */
async function stub() {
  const pb = {
    logins: 0,
    token: 'stub-token-1',
    collections: [
      collection('_otps', { system: true }),
      collection('_superusers', { system: true }),
      collection('notes'),
      collection('report', { type: 'view' }),
      collection('users', { type: 'auth' }),
    ],
    records: { _superusers: rows(1), notes: rows(5), users: [] },
  }
  async function answer(request) {
    const { pathname, searchParams } = new URL(request.url, pb.url)
    if (request.method === 'POST') {
      pb.logins++
      const { password } = await json(request)
      return password === login.password ? [200, { token: pb.token }] : [400, { message: `not ${password}` }]
    }
    if (request.headers.authorization !== pb.token) return [401, {}]
    const name = pathname.split('/')[3]
    const after = JSON.parse(searchParams.get('filter')?.slice(3) ?? '""')
    const items = (name ? pb.records[name] : pb.collections).filter(({ id }) => id > after).slice(0, 2)
    return (name === 'notes' && pb.instead?.(after)) || [200, { items, perPage: 2 }]
  }
  pb.server = closing(
    await listen(async (request, response) => {
      const [status, body] = await answer(request)
      response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body))
    }),
  )
  pb.url = pb.server.url
  return { pb, read: pocketBaseWitness({ url: `${pb.url}/`, ...login }) }
}

test('pages both lists past a silent cap, and sees a new collection', async () => {
  const { pb, read } = await stub()
  expect([read.label, pb.logins]).toEqual(['pocketbase', 0])
  expect(await read()).toEqual({ ...pb.records, _collections: pb.collections })
  pb.collections.push(collection('zones'))
  pb.records.zones = rows(2)
  expect((await read()).zones).toEqual(rows(2))
})

test('does not ask for an ignored collection', async () => {
  const { pb, read } = await stub()
  pb.instead = () => [500, {}]
  const seen = await createWitness(read, { targets: ['notes'] }).read()
  expect([...seen.keys()]).toEqual(['_superusers', 'users', '_collections'])
})

test('keeps every digit of a long integer', async () => {
  const { pb, read } = await stub()
  pb.instead = () => [200, '{"items":[{"id":"a","n":9007199254740993,"x":0.10000000000000001}],"perPage":2}']
  expect((await read()).notes).toEqual([{ id: 'a', n: '9007199254740993', x: 0.1 }])
})

test('loses no record to a delete between two pages', async () => {
  const { pb, read } = await stub()
  pb.instead = (after) => void (after === '' && pb.records.notes.shift())
  expect((await read()).notes).toEqual(rows(5))
})

test('logs in once, and once more when the token has expired', async () => {
  const { pb, read } = await stub()
  await Promise.all([read(), read()])
  expect(pb.logins).toBe(1)
  pb.token = 'stub-token-2'
  await Promise.all([read(), read()])
  expect(pb.logins).toBe(2)
  pb.instead = () => [403, {}]
  await expect(read()).rejects.toThrow(/HTTP 403/)
  expect(pb.logins).toBe(3)
})

test('uses a token as it is', async () => {
  const { pb } = await stub()
  expect((await pocketBaseWitness({ url: pb.url, token: pb.token })()).notes).toHaveLength(5)
  await expect(pocketBaseWitness({ url: pb.url, token: 'expired' })()).rejects.toThrow(/needs a superuser/)
  expect(pb.logins).toBe(0)
})

test('does not repeat a wrong password, nor remember a failed login', async () => {
  const { pb } = await stub()
  const read = pocketBaseWitness({ ...login, url: pb.url, password: 'wrong-password' })
  for (const _ of range(2)) await expect(read()).rejects.toThrow(/HTTP 400 .*not \[secret\]/)
  expect(pb.logins).toBe(2)
})

test.each([
  ['an error on a later page', (after) => after && [500, {}], /HTTP 500/],
  ['a web page', () => [200, '<html>'], /HTTP 200 "<html>"/],
  ['no items', () => [200, { perPage: 2 }], /items is missing/],
  ['a record without an id', () => [200, { items: [{}], perPage: 2 }], /a record with an id/],
  ['the same page for ever', () => [200, { items: rows(2), perPage: 2 }], /same record twice/],
  [
    'pages that pass the size limit together',
    (after) => [200, `{"items":[{"id":"${after}a"}],"perPage":1}`.padEnd(2 ** 24)],
    /more than the limit of 128 MiB/,
  ],
])('throws for %s', async (_name, instead, message) => {
  const { pb, read } = await stub()
  pb.instead = instead
  await expect(read()).rejects.toThrow(message)
})

test('throws when the server has gone', async () => {
  const { pb, read } = await stub()
  await pb.server.close()
  await expect(read()).rejects.toThrow(/ECONNREFUSED/)
})

test('names the option that is missing', () => {
  expect(() => pocketBaseWitness({ url: 'http://127.0.0.1', email: 'a@b.c' })).toThrow(/password is missing/)
  expect(() => pocketBaseWitness({ url: 'http://127.0.0.1', token: undefined })).toThrow(/token is missing/)
})
