import { expect, test } from 'vitest'
import { scratchFolder } from '../../../tests/support/fixtures.js'
import { CallerError, ProviderError } from '../../agents/src/model/failure.ts'
import { intercepted } from '../../agents/src/model/middleware.ts'
import { resolveSettings } from '../src/settings/index.ts'
import { clientFor } from '../src/worker/models.ts'

const modelThat = (say) => ({
  provider: 'own',
  modelId: 'm',
  doGenerate: async (request) => ({ content: [{ type: 'text', text: say(request) }], finishReason: 'stop' }),
})

function gatewayOf(model) {
  const folder = scratchFolder()
  return clientFor(model, resolveSettings({ cache: folder }, {}, folder)).gateway
}

test('two model objects of one name do not share replies within a run', async () => {
  const ask = async (text) =>
    (await gatewayOf(modelThat(() => text)).generate({}, 1)).generation.content[0].text
  expect([await ask('first'), await ask('second')]).toEqual(['first', 'second'])
})

test('a header that may choose the model is part of the request, and a credential is not', async () => {
  const inner = modelThat(({ headers }) => `${headers['x-route']} ${headers.authorization}`)
  const gateway = gatewayOf(inner)
  const model = await intercepted(
    inner,
    async (request, send) => (await gateway.generate(request, 1, send)).generation,
  )
  const ask = async (route, authorization) =>
    (await model.doGenerate({ prompt: [], headers: { 'x-route': route, authorization } })).content[0].text
  expect([await ask('a', 'old'), await ask('b', 'old'), await ask('a', 'new')]).toEqual([
    'a old',
    'b old',
    'a old',
  ])
})

test.for([
  ['an error of its own', new Error('Our budget is used up.'), CallerError],
  [
    'an error around one of its own',
    new Error('Logging failed.', { cause: new RangeError('Too long.') }),
    CallerError,
  ],
  ['an HTTP status', Object.assign(new Error('Bad request.'), { statusCode: 400 }), ProviderError],
  [
    'an error around a network’s',
    new Error('No reply.', { cause: Object.assign(new Error('reset'), { code: 'ECONNRESET' }) }),
    ProviderError,
  ],
])('a model object that fails with %s', async ([, error, kind]) => {
  const folder = scratchFolder()
  const model = modelThat(() => {
    throw error
  })
  const { gateway } = clientFor(model, resolveSettings({ cache: folder, retries: 0 }, {}, folder))
  await expect(gateway.generate({}, 1)).rejects.toBeInstanceOf(kind)
})
