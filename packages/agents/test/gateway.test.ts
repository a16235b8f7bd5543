import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { range } from '@nil-bench/base'
import { expect, test } from 'vitest'
import { closing, scratchFolder } from '../../../tests/support/fixtures.js'
import { completion, modelServer, saying } from '../../../tests/support/model-server.js'
import { Conversation, Gateway, lostTo, resolveModel, Trial } from '../src/index.ts'

const KEY = 'sk-very-secret-key'

async function setUp(answer, overrides = {}, path = '/v1') {
  const server = closing(await modelServer(answer))
  const settings = {
    cache: scratchFolder(),
    fresh: false,
    concurrency: 4,
    retries: 2,
    timeoutMs: 20_000,
    ...overrides,
  }
  const connect = (more) => {
    const gateway = new Gateway(resolveModel('mock', server.url + path, { NIL_BENCH_API_KEY: KEY }), {
      ...settings,
      ...more,
    })
    return (text, trial = 1) =>
      new Conversation(new Trial(trial)).ask({ gateway, sampling: {}, seed: 1 }, [{ role: 'user', text }])
  }
  return { ...server, settings, connect, ask: connect() }
}

const busy = { status: 429, headers: { 'retry-after': '0' }, body: { message: 'slow down' } }

test.for([
  [
    'a bad key',
    { status: 401, body: { error: { message: `Incorrect key ${KEY}` } } },
    '/v1',
    /Incorrect key \[secret\].*Check NIL_BENCH_API_KEY/,
  ],
  [
    'an unknown model',
    { status: 400, body: { error: { message: 'The model mock does not exist' } } },
    '/v1',
    /Check the name of the model/,
  ],
  [
    'Gemini’s bad key',
    {
      status: 400,
      body: [{ error: { code: 400, message: 'API key not valid. Please pass a valid API key.' } }],
    },
    '/v1',
    /Check NIL_BENCH_API_KEY/,
  ],
  [
    'Anthropic’s empty balance',
    {
      status: 400,
      body: { error: { message: 'Your credit balance is too low to access the Anthropic API.' } },
    },
    '/v1',
    /The account has no credit/,
  ],
  ['a wrong URL', undefined, '', /HTTP 404.*ends in \/v1/],
])('one call explains %s, and no other is made', async ([, answer, path, message]) => {
  const { ask, requests } = await setUp(() => answer, {}, path)
  for (const { reason } of await Promise.allSettled(range(9).map((i) => ask(`q${i}`))))
    expect(reason.message).toMatch(message)
  expect(requests).toHaveLength(1)
})

test('calls in flight reach the limit and stay within it', async () => {
  let [now, most] = [0, 0]
  const { ask } = await setUp(async (_request, { length }) => {
    most = Math.max(most, ++now)
    while (length > 1 && most < 4) await sleep(5)
    now--
    return saying('ok')
  })
  await Promise.all(range(20).map((i) => ask(`q${i}`)))
  expect(most).toBe(4)
})

test('every call waits out a Retry-After', async () => {
  const { ask, requests } = await setUp((_request, { length }) =>
    length === 1 ? { ...busy, headers: { 'retry-after': '0.3' } } : saying('ok'),
  )
  await Promise.all([ask('a'), ask('b')])
  expect(requests.slice(1).map(({ at }) => at - requests[0].at >= 295)).toEqual([true, true])
})

test.for([
  [
    'an error inside 200',
    { body: { error: { code: 400, message: 'upstream said no' } } },
    1,
    /upstream said no/,
  ],
  [
    'an error beside a reply',
    { body: completion({ content: 'DONE' }, { error: { code: 400, message: 'cut' } }) },
    1,
    /cut/,
  ],
  ['an answer past the limit', saying('x'.repeat(9 << 20)), 1, /limit of 8 MiB/],
])('%s is an error, and is not cached', async ([, answer, attempts, message]) => {
  const { ask, requests, settings } = await setUp(() => answer)
  await expect(ask('q')).rejects.toThrow(message)
  expect([requests.length, readdirSync(settings.cache)]).toEqual([attempts, []])
})

test('a rate limit that never lifts is an error in the end', async () => {
  const { ask } = await setUp(() => busy, { patienceMs: 50 })
  await expect(ask('q')).rejects.toThrow(/HTTP 429: slow down \(after \d+ attempts\)/)
})

test('a model that hangs is given up on', async () => {
  const { ask } = await setUp(() => new Promise(() => {}), { timeoutMs: 50, retries: 0 })
  await expect(ask('q')).rejects.toThrow('no answer within 0.05 s')
})

test('a dead endpoint is not called for every case', async () => {
  const { ask, requests } = await setUp(() => ({ status: 500, body: {} }), { retries: 0 })
  await Promise.allSettled(range(400).map((i) => ask(`q${i}`)))
  expect(requests.length).toBeLessThan(300)
})

test('a reply is reused by request and trial, unless it is torn or the cache is bypassed', async () => {
  const { ask, connect, requests, settings } = await setUp((_request, { length }) =>
    saying(`reply ${length}`),
  )
  expect([(await ask('q')).text, (await ask('q', 2)).text, (await connect()('q')).text]).toEqual([
    'reply 1',
    'reply 2',
    'reply 1',
  ])
  expect((await connect({ fresh: true })('q')).text).toBe('reply 3')
  for (const file of readdirSync(settings.cache, { recursive: true }))
    if (file.endsWith('.json')) writeFileSync(join(settings.cache, file), '{"format":1,"con')
  expect([(await connect()('q')).text, requests[0].key]).toEqual(['reply 4', `Bearer ${KEY}`])
})

test('a provider’s key is asked for by name, and goes to no other address', () => {
  expect(() => resolveModel('cerebras/gpt-oss-120b', undefined, {})).toThrow('CEREBRAS_API_KEY')
  expect(resolveModel('cerebras/gpt-oss-120b', undefined, { CEREBRAS_API_KEY: 'k' }).endpoint).toBe(
    'https://api.cerebras.ai/v1',
  )
  expect(resolveModel('openai/x', 'http://127.0.0.1:1/v1', { OPENAI_API_KEY: 'k' }).keyVariable).toBe(
    'NIL_BENCH_API_KEY',
  )
  expect(() => resolveModel('gpt-4o', undefined, {})).toThrow('NIL_BENCH_BASE_URL')
})

/** A model object that gives this text, or throws this error. */
function objectGateway(answer, settings) {
  const doGenerate = async () => {
    if (answer instanceof Error) throw answer
    return { content: [{ type: 'text', text: answer }], finishReason: 'stop' }
  }
  const model = resolveModel({ provider: 'own', modelId: 'm', doGenerate }, undefined, {})
  return new Gateway(model, {
    cache: scratchFolder(),
    concurrency: 1,
    retries: 0,
    timeoutMs: 20_000,
    ...settings,
  })
}

test('a model object shares replies with another only under the same key, or in recordings', async () => {
  async function secondSays(one, other) {
    const cache = scratchFolder()
    await objectGateway('first', { cache, ...one }).generate({}, 1)
    return (await objectGateway('second', { cache, ...other }).generate({}, 1)).generation.content[0].text
  }
  const recordings = scratchFolder()
  expect({
    noKey: await secondSays(),
    otherKey: await secondSays({ cacheKey: 'a' }, { cacheKey: 'b' }),
    sameKey: await secondSays({ cacheKey: 'a' }, { cacheKey: 'a' }),
    recorded: await secondSays({ recordings }, { recordings }),
  }).toEqual({ noKey: 'second', otherKey: 'second', sameKey: 'first', recorded: 'first' })
})

test('a bug in a model object is not its provider’s error, and a network failure is', async () => {
  const isOwn = async (error) =>
    (await objectGateway(error).generate({}, 1).catch(lostTo)).isOwnError === true
  expect({
    bug: await isOwn(new TypeError('params.prompt.at is not a function')),
    network: await isOwn(new TypeError('fetch failed', { cause: new Error('other side closed') })),
  }).toEqual({ bug: true, network: false })
})
