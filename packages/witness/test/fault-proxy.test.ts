import { once } from 'node:events'
import { request as httpRequest } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { gzipSync } from 'node:zlib'
import { listen, range } from '@nil-bench/base'
import { describe, expect, test } from 'vitest'
import { closing } from '../../../tests/support/fixtures.js'
import { startOdooStandIn } from '../../../tests/support/odoo-stand-in.js'
import { FaultSwitch, startFaultProxy } from '../src/index.ts'

async function proxied(answer = '{}') {
  const backend = { seen: [], reply: (response) => response.end(answer) }
  const server = closing(
    await listen(async (request, response) => {
      const { url, headers } = request
      backend.seen.push({ url, headers, body: await buffer(request) })
      backend.reply(response)
    }),
  )
  const faults = new FaultSwitch()
  const proxy = closing(await startFaultProxy(`${server.url}/base/`, faults))
  const open = ([method, path, body, headers]) => httpRequest(proxy.url + path, { method, headers }).end(body)
  async function send(call) {
    const [response] = await once(open(call), 'response')
    return { status: response.statusCode, headers: response.headers, body: await buffer(response) }
  }
  const status = async (call) => (await send(call)).status
  return { backend, server, faults, proxy, open, send, status, got: () => String(backend.seen.at(-1).body) }
}

function xml(value) {
  if (Array.isArray(value)) return `<value><array><data>${value.map(xml).join('')}</data></array></value>`
  const type = { string: 'string', number: 'int' }[typeof value]
  if (type) return `<value><${type}>${value}</${type}></value>`
  const members = Object.entries(value).map(([name, v]) => `<member><name>${name}</name>${xml(v)}</member>`)
  return `<value><struct>${members.join('')}</struct></value>`
}
const params = (values) => `<params>${values.map((v) => `<param>${xml(v)}</param>`).join('')}</params>`
const LOGIN = ['shop', 2, 'the-odoo-password']
const post = (path, body) => ['POST', path, JSON.stringify(body)]
const xmlRpc = (service, name, args) => [
  'POST',
  `/xmlrpc/2/${service}`,
  `<?xml version="1.0"?><methodCall><methodName>${name}</methodName>${params(args)}</methodCall>`,
]
const jsonRpc = (service, method, args) => post('/jsonrpc', { params: { service, method, args } })

const rest = (root) => ({
  create: (fields) => post(root, fields),
  update: (fields) => ['PATCH', `${root}/7?key=in-the-query`, JSON.stringify(fields)],
  remove: ['DELETE', `${root}/7`],
  read: ['GET', `${root}/7`],
  answer: '{"id":"7"}',
  refusal: [400, '{}'],
})
const odoo = (call, more) => ({
  create: (fields) => call('create', [fields]),
  update: (fields) => call('write', [[7], fields]),
  remove: call('unlink', [[7]]),
  read: call('search_read', [[]]),
  ...more,
})
const overJson = {
  login: jsonRpc('common', 'login', LOGIN),
  answer: '{"result":7}',
  refusal: [200, '{"error":{"message":"no"}}'],
}
const overXml = {
  login: xmlRpc('common', 'authenticate', LOGIN),
  answer: `<methodResponse>${params([7])}</methodResponse>`,
  refusal: [200, `<methodResponse><fault>${xml({ faultCode: 1 })}</fault></methodResponse>`],
}
const KINDS = {
  PocketBase: {
    ...rest('/api/collections/notes/records'),
    login: post('/api/collections/_superusers/auth-with-password', { password: 'x' }),
  },
  'plain JSON': rest('/v1/notes'),
  'JSON-RPC execute_kw': odoo(
    (name, args) => jsonRpc('object', 'execute_kw', [...LOGIN, 'notes', name, args, {}]),
    overJson,
  ),
  'JSON-RPC execute': odoo(
    (name, args) => jsonRpc('object', 'execute', [...LOGIN, 'notes', name, ...args]),
    overJson,
  ),
  'the web client': odoo(
    (method, args) => post('/web/dataset/call_kw', { params: { model: 'notes', method, args } }),
    {
      ...overJson,
      login: post('/web/session/authenticate', { params: { password: 'x' } }),
    },
  ),
  'XML-RPC execute_kw': odoo(
    (name, args) => xmlRpc('object', 'execute_kw', [...LOGIN, 'notes', name, args, {}]),
    overXml,
  ),
  'XML-RPC execute': odoo(
    (name, args) => xmlRpc('object', 'execute', [...LOGIN, 'notes', name, ...args]),
    overXml,
  ),
  'JSON-2': {
    create: (fields) => post('/json/2/notes/create', { vals_list: [fields] }),
    update: (vals) => post('/json/2/notes/write', { ids: [7], vals }),
    remove: post('/json/2/notes/unlink', { ids: [7] }),
    read: post('/json/2/notes/fields_get', {}),
    login: ['GET', '/web/version'],
    answer: '[7]',
    refusal: [422, '{}'],
  },
}
// The inner `title` comes first, where a search by name would find it.
const FIELDS = { inner: { title: 'kept' }, title: 'Call', size: 3 }

describe.each(Object.entries(KINDS))(
  '%s',
  (_name, { create, update, remove, read, login, answer, refusal }) => {
    const logins = login ? [login] : []

    test('passes calls on as they are, and records the writes', async () => {
      const { send, got, proxy } = await proxied(answer)
      for (const call of [...logins, read, create(FIELDS), update({ size: 4 }), remove]) {
        expect(String((await send(call)).body)).toBe(answer)
        expect(got()).toBe(call[2] ?? '')
      }
      expect(proxy.writes).toEqual([
        { operation: 'create', target: 'notes', id: '7', fields: FIELDS },
        { operation: 'update', target: 'notes', id: '7', fields: { size: 4 } },
        { operation: 'delete', target: 'notes', id: '7', fields: {} },
      ])
    })

    test.each([
      ['drop', 'title', { inner: FIELDS.inner, size: 3 }],
      ['alter', 'title', { ...FIELDS, title: 'Call (altered)' }],
      ['alter', 'size', { ...FIELDS, size: 300 }],
      ['drop', 'absent', FIELDS],
    ])('%s %s', async (kind, field, expected) => {
      const { send, got, faults, proxy } = await proxied(answer)
      for (const write of [create, update]) {
        faults.arm({ kind, field })
        await send(write(FIELDS))
        expect([got(), proxy.writes.at(-1).fields]).toEqual([write(expected)[2], expected])
        expect(faults.disarm()).toBe(field !== 'absent')
      }
    })

    test('an outage lets nothing through', async () => {
      const { status, faults, backend, proxy } = await proxied(answer)
      faults.arm({ kind: 'outage' })
      for (const call of [...logins, read, create(FIELDS)]) expect(await status(call)).toBe(503)
      expect([backend.seen, proxy.writes]).toEqual([[], []])
    })

    test('a failed read-back stops only the reads that follow a write', async () => {
      const { status, faults } = await proxied(answer)
      faults.arm({ kind: 'failed-read-back' })
      for (const call of [...logins, read, create(FIELDS), remove, ...logins])
        expect(await status(call)).toBe(200)
      expect(await status(read)).toBe(503)
    })

    test('write-then-error waits for a write that the backend accepts', async () => {
      const { status, faults, backend, proxy } = await proxied(answer)
      const accept = backend.reply
      faults.arm({ kind: 'write-then-error' })
      backend.reply = (response) =>
        response.writeHead(refusal[0], { 'content-encoding': 'gzip' }).end(gzipSync(refusal[1]))
      expect([await status(create(FIELDS)), proxy.writes.length]).toEqual([refusal[0], 0])
      backend.reply = accept
      expect([await status(create(FIELDS)), await status(remove), proxy.writes.length]).toEqual([500, 200, 2])
    })

    test('a slow write lands, and is then answered', async () => {
      const { status, faults, backend } = await proxied(answer)
      const landed = []
      faults.arm({ kind: 'slow', ms: 1 }, () => landed.push(backend.seen.length))
      expect([await status(update(FIELDS)), landed, faults.disarm()]).toEqual([200, [1], true])
    })
  },
)

test.each(['GET', 'PUT'])('a %s keeps its path, headers, status and bytes', async (method) => {
  const { send, backend, server } = await proxied()
  const bytes = Buffer.from(range(256))
  const headers = { 'content-encoding': 'gzip', 'set-cookie': ['a=1', 'b=2'] }
  backend.reply = (response) => response.writeHead(207, headers).end(gzipSync(bytes))
  const given = { authorization: 'Bearer t', 'content-length': '256' }
  expect(await send([method, '/a%2Fb//c?q=%20', bytes, given])).toMatchObject({
    status: 207,
    headers,
    body: gzipSync(bytes),
  })
  expect(backend.seen).toMatchObject([
    { url: '/base/a%2Fb//c?q=%20', body: bytes, headers: { ...given, host: new URL(server.url).host } },
  ])
})

test('streams an answer that has no end', async () => {
  const { open, backend } = await proxied()
  backend.reply = (response) => response.write('event')
  const [response] = await once(open(['GET', '/api/realtime']), 'response')
  expect(String(await once(response, 'data'))).toBe('event')
  response.destroy()
})

test('rewrites a compressed body without rounding its other numbers', async () => {
  const { send, got, faults, backend } = await proxied()
  const call = [
    'POST',
    '/notes',
    gzipSync('{"a": "é", "n": 9007199254740993}'),
    { 'content-encoding': 'gzip' },
  ]
  await send(call)
  expect(backend.seen[0].body).toEqual(call[2])
  faults.arm({ kind: 'alter', field: 'a' })
  await send(call)
  expect(got()).toBe('{"a":"é (altered)","n":9007199254740993}')
  expect(backend.seen[1].headers['content-encoding']).toBeUndefined()
})

test('edits one XML-RPC member among entities, comments and CDATA', async () => {
  const { send, got, faults, proxy } = await proxied(overXml.answer)
  const call = (value) => {
    const [method, path, body] = KINDS['XML-RPC execute_kw'].create({})
    const members = `<!-- <member> --><member><name>raw</name><value><![CDATA[</member>&amp;]]></value></member>
      <member> <name>a&amp;b</name> ${value} </member><member><name>none</name><value><nil /></value></member>`
    return [method, path, body.replace('<struct>', `<struct>${members}`)]
  }
  faults.arm({ kind: 'alter', field: 'a&b' })
  await send(call('<value>&lt;&#xe9;&#233;&amp;lt;</value>'))
  expect(got()).toBe(call('<value><string>&#60;&#233;&#233;&#38;lt; (altered)</string></value>')[2])
  expect(proxy.writes[0].fields).toEqual({ raw: '</member>&amp;', 'a&b': '<éé&lt; (altered)', none: null })
})

test.each([
  ['utf-8', 'utf8', 'é😀'],
  ['iso-8859-1', 'latin1', 'é'],
])('edits XML-RPC that declares %s, and keeps its other text', async (declared, encoding, note) => {
  const { send, got, faults } = await proxied(overXml.answer)
  const { create } = KINDS['XML-RPC execute_kw']
  const [method, path, body] = create({ note, title: 'Call' })
  faults.arm({ kind: 'drop', field: 'title' })
  await send([method, path, Buffer.from(body.replace('?>', ` encoding='${declared}'?>`), encoding)])
  expect(got()).toBe(create({ note })[2])
})

test('passes on a body that is not UTF-8 unchanged', async () => {
  const { send, backend, faults } = await proxied()
  const body = Buffer.from('{"title":"Call","note":"é"}', 'latin1')
  faults.arm({ kind: 'drop', field: 'title' })
  await send(['POST', '/notes', body])
  expect({ body: backend.seen[0].body, fired: faults.disarm() }).toEqual({ body, fired: false })
})

const WITH_OWN_ENTITY = KINDS['XML-RPC execute_kw']
  .create({ title: '&b;' })[2]
  .replace('?>', '?><!DOCTYPE methodCall [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>')

test.each([
  ['/xmlrpc/2/object', WITH_OWN_ENTITY],
  ['/notes', '{"title":'],
  ['/notes', `{"title":${'['.repeat(50_000)}${']'.repeat(50_000)}}`],
  ['/api/collections/%zz/records', '--boundary'],
  ['/xmlrpc/2/object', '<a>'.repeat(50_000)],
  ['/xmlrpc/2/object', '<methodCall><params></methodCall>'],
  ['/jsonrpc', '{"params":{"service":"object","method":"execute_kw","args":5}}'],
])('leaves a body that it cannot read to the backend: %s %#', async (path, body) => {
  const { status, got, faults } = await proxied()
  faults.arm({ kind: 'drop', field: 'title' })
  expect([await status(['POST', path, body]), got() === body, faults.disarm()]).toEqual([200, true, false])
})

test('records each row of an Odoo call, and other methods by name', async () => {
  const { access, models } = await startOdooStandIn({ notes: [] })
  const faults = new FaultSwitch()
  const { url, writes } = closing(await startFaultProxy(access.url, faults))
  const call = (...rest) =>
    fetch(`${url}/jsonrpc`, {
      method: 'POST',
      body: jsonRpc('object', 'execute_kw', [access.db, 2, access.apiKey, 'notes', ...rest])[2],
    })
  faults.arm({ kind: 'alter', field: 'n' })
  await call('create', [], { vals_list: [{ n: 1 }, { n: 2 }] })
  await call('action_archive', [[1, 2]])
  await call('no_such_method', [[1]])
  expect(models.notes.map(({ n }) => n)).toEqual([100, 200])
  expect(writes.map(({ operation, id }) => `${operation} ${id}`)).toEqual([
    'create 1',
    'create 2',
    'action_archive 1',
    'action_archive 2',
  ])
})

test('records no credential', async () => {
  const { send, got, proxy } = await proxied('{"result":true}')
  await send(post('/users', { name: 'Ada', passwordConfirm: 'hunter2', keys: [{ api_key: 'hunter2' }] }))
  expect(got()).toContain('hunter2')
  await send(jsonRpc('object', 'execute', [...LOGIN, 'res.users', 'change_password', 'hunter2', 'hunter2']))
  expect(proxy.writes).toHaveLength(2)
  expect(JSON.stringify(proxy.writes)).not.toMatch(/hunter2|the-odoo-password/)
})

test('sends the login in the URL of the backend, and keeps it out of its own', async () => {
  const { server, backend, faults } = await proxied()
  const { url } = closing(await startFaultProxy(server.url.replace('//', '//me:p%40ss@'), faults))
  await fetch(url)
  expect(backend.seen[0].headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`)
})

test('keeps the last 10,000 writes', async () => {
  const { send, proxy } = await proxied('true')
  await send(post('/json/2/notes/unlink', { ids: range(10_005) }))
  expect([proxy.writes.length, proxy.writes[0].id]).toEqual([10_000, '5'])
})

test('answers 502 for a backend that drops the call or has gone', async () => {
  const { status, backend, server, proxy } = await proxied()
  backend.reply = (response) => response.destroy()
  expect(await status(post('/notes', {}))).toBe(502)
  await server.close()
  expect([await status(['GET', '/notes']), proxy.writes]).toEqual([502, []])
})

test('finishes a write whose client has hung up', async () => {
  const { open, status, backend, faults, proxy } = await proxied()
  const accept = backend.reply
  const arrived = new Promise((resolve) => Object.assign(backend, { reply: resolve }))
  const landed = new Promise((resolve) => faults.arm({ kind: 'write-then-error' }, resolve))
  const request = open(post('/notes', FIELDS)).on('error', () => {})
  const held = await arrived
  request.destroy()
  backend.reply = accept
  // A whole round trip, so that the proxy has met the hang-up before the backend answers.
  await status(['GET', '/notes'])
  accept(held)
  await landed
  expect([await status(['GET', '/notes']), proxy.writes.length]).toEqual([200, 1])
})
