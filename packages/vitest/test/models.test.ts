import { expect, test } from 'vitest'
import { scratchFolder } from '../../../tests/support/fixtures.js'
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
