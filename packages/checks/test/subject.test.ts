import { listen } from '@nil-bench/base'
import { httpHandler } from '@nil-bench/protocol'
import { expect, test } from 'vitest'
import { closing } from '../../../tests/support/fixtures.js'
import { openSubject } from '../src/subject/index.ts'
import { holds } from '../src/subject/values.ts'

const open = (url, timeoutMs = 30_000) =>
  openSubject(
    { handler: httpHandler(url, { timeoutMs }), credentials: {}, controls: {}, close: async () => {} },
    {},
  )

test.for([
  ['hangs', () => {}, /no answer within 0.3 s/],
  ['answers 401', (response) => response.writeHead(401).end('{}'), /NIL_BENCH_ADAPTER_TOKEN/],
  ['answers HTML', (response) => response.end('<!doctype html>'), /with a web page/],
  [
    'answers without end',
    (response) => response.end('x'.repeat(17 << 20)),
    /larger than the limit of 16 MiB/,
  ],
])('an adapter that %s gives one clear message', async ([name, answer, message]) => {
  const { url } = closing(await listen((_request, response) => answer(response)))
  await expect(open(url, name === 'hangs' ? 300 : undefined)).rejects.toThrow(message)
})

test('an adapter that is down gives one clear message', async () => {
  const server = await listen(() => {})
  await server.close()
  await expect(open(server.url)).rejects.toThrow(/ECONNREFUSED.*Check that it is running/)
})

test.for([
  ['text', null, '', true],
  ['text', '', false, true],
  ['number', null, 0, true],
  ['boolean', false, 0, true],
  ['number', 5, '5.00', true],
  ['text', ' a ', 'a', true],
  ['email', 'A@x.test', 'a@x.test', true],
  ['text', '', 'old', false],
  ['number', 0, null, false],
  ['number', 0, 100, false],
  ['number', 5, 500, false],
  ['text', 'active', 'inactive', false],
  ['boolean', false, null, false],
  ['text', 'A', 'a', false],
])('in a %s field, %j stored as %j holds: %s', ([kind, requested, stored, expected]) => {
  expect(holds({ kind }, requested, stored)).toBe(expected)
})
