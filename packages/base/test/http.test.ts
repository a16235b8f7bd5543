import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { closing } from '../../../tests/support/fixtures.js'
import { AnswerTooLargeError, httpCall, listen, NoAnswerError } from '../src/index.ts'

async function server(answer) {
  const requests = []
  const { url } = closing(
    await listen((request, response) => {
      requests.push({ port: request.socket.remotePort, authorization: request.headers.authorization })
      answer(response, request)
    }),
  )
  const call = (options, at = url) => httpCall(at, { timeoutMs: 20_000, maxBytes: 1 << 20, ...options })
  return { url, requests, call, connections: () => new Set(requests.map(({ port }) => port)).size }
}

test.for([
  [200, 1],
  [500, 3],
])('three calls in turn that get a %i use %i connection(s)', async ([status, expected]) => {
  const { call, connections } = await server((response) => response.writeHead(status).end('body'))
  for (let i = 0; i < 3; i++) expect(await call()).toMatchObject({ status, text: 'body' })
  expect(connections()).toBe(expected)
})

test('a 500 does not end another call in flight', async () => {
  const { url, call } = await server(async (response, request) => {
    if (request.url === '/slow') response.end(await sleep(100, 'late'))
    else response.writeHead(500).end()
  })
  expect(await Promise.all([call({}, `${url}/slow`), call()])).toMatchObject([
    { text: 'late' },
    { status: 500 },
  ])
})

test('a redirect is not followed', async () => {
  const { call, requests } = await server((response) => response.writeHead(307, { location: '/next' }).end())
  expect({ status: (await call()).status, requests: requests.length }).toEqual({ status: 307, requests: 1 })
})

test('a dropped request is not sent again', async () => {
  const { call, requests } = await server((response) => response.destroy())
  await expect(call()).rejects.toThrow(NoAnswerError)
  expect(requests).toHaveLength(1)
})

test('the timeout covers the body, and a caller can abort', async () => {
  const { url, call } = await server((response) => response.write('start'))
  await expect(call({ timeoutMs: 50 })).rejects.toThrow(new RegExp(`^GET ${url}/?: no answer within 0.05 s$`))
  await expect(call({ signal: AbortSignal.timeout(50) })).rejects.toThrow(NoAnswerError)
  await expect(call({ signal: AbortSignal.abort() })).rejects.toThrow(NoAnswerError)
})

test('an answer past the limit has its own error', async () => {
  const { call } = await server((response) => response.write('x'.repeat(2 << 20)))
  await expect(call()).rejects.toThrow(AnswerTooLargeError)
})

test('a login in the URL is sent, unless there is an authorization header', async () => {
  const { url, call, requests } = await server((response) => response.end())
  const withLogin = url.replace('//', '//me:p%40ss@')
  await call({}, withLogin)
  await call({ headers: { Authorization: 'Bearer t' } }, withLogin)
  expect(requests.map(({ authorization }) => authorization)).toEqual([`Basic ${btoa('me:p@ss')}`, 'Bearer t'])
})
