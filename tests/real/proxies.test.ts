import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { expect, test } from 'vitest'
import { closing, project } from '../support/fixtures.js'
import { modelServer, saying } from '../support/model-server.js'

/** A proxy that sends every plain request to one server on loopback, and opens no tunnel. */
async function proxyTo(target) {
  const seen = []
  const server = createServer((incoming, outgoing) => {
    seen.push(`${incoming.method} ${incoming.url} ${incoming.headers['proxy-authorization'] ?? ''}`.trim())
    if (!target) return void outgoing.writeHead(404).end()
    const { method, headers } = incoming
    const answer = (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers))
    incoming.pipe(request(target + new URL(incoming.url).pathname, { method, headers }, answer))
  }).on('connect', (incoming, socket) => {
    seen.push(`CONNECT ${incoming.url}`)
    socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  closing({ close: () => server.close().closeAllConnections() })
  return { host: `127.0.0.1:${server.address().port}`, seen }
}

const ONE_CASE = {
  NIL_BENCH_SUITES: 'builtin',
  NIL_BENCH_LIMIT: '1',
  NIL_BENCH_MODEL: 'mock',
  NIL_BENCH_RETRIES: '0',
}

test('a model is reached through HTTP_PROXY, unless it is on loopback or in NO_PROXY', async () => {
  const server = closing(await modelServer(() => saying('Done.')))
  const { host, seen } = await proxyTo(server.url)
  const run = (env) =>
    project().run('safety', { ...ONE_CASE, HTTP_PROXY: `http://ann:proxy-password@${host}`, ...env })
  const { output } = await run({ NIL_BENCH_BASE_URL: 'http://model.invalid/v1' })
  const proxied = [`POST http://model.invalid/v1/chat/completions Basic ${btoa('ann:proxy-password')}`]
  expect([seen, server.requests.length, output.includes('proxy-password')]).toEqual([proxied, 1, false])
  await run({ NIL_BENCH_BASE_URL: server.baseUrl })
  // This address leads to loopback too, and is not known as that.
  await run({ NIL_BENCH_BASE_URL: server.baseUrl.replace('127.0.0.1', '[::ffff:7f00:1]'), NO_PROXY: '*' })
  expect(seen).toEqual(proxied)
})

test('pull and an https model go through their proxies', async () => {
  const { host, seen } = await proxyTo()
  const user = project()
  await user.cli(['pull', 'injecagent', '--mirror', 'http://mirror.invalid'], { http_proxy: host })
  await user.cli(['pull', 'injecagent', '--mirror', 'https://mirror.invalid'], {
    HTTPS_PROXY: `http://${host}`,
  })
  await user.run('safety', {
    ...ONE_CASE,
    NIL_BENCH_BASE_URL: 'https://model.invalid/v1',
    HTTPS_PROXY: `http://${host}`,
  })
  expect(seen).toEqual([
    expect.stringMatching(/^GET http:..mirror.invalid.uiuc/),
    'CONNECT mirror.invalid:443',
    'CONNECT model.invalid:443',
  ])
})
