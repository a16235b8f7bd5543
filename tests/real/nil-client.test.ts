import { dirname, join } from 'node:path'
import { createAdapter, serve, sqliteBackend } from '@nil-bench/adapter'
import { NilClient } from '@nil-bench/protocol'
import { expect, test } from 'vitest'
import { closing, project } from '../support/fixtures.js'
import { REPO, start } from '../support/project.js'
import { freePort, waitFor } from '../support/tools.js'
import { adapterPython } from './programs.js'

const TOKEN = 'agent-token'
const targets = { notes: { fields: { title: { type: 'text', required: true } } } }

async function throughPython(...args) {
  const { code, stdout, stderr } = await start(adapterPython(), [
    join(REPO, 'tests/real/nil-client.py'),
    ...args,
  ]).done
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' })
  return JSON.parse(stdout)
}

test('NIL’s own client reads every answer and event of the reference adapter', async () => {
  const events = []
  const backend = closing(sqliteBackend(':memory:', targets))
  const options = { targets, token: TOKEN, onEvent: (event) => events.push(event) }
  const { url } = closing(await serve(createAdapter({ ...options, backend }), { port: 0 }))
  expect(await throughPython(url, TOKEN)).toEqual({
    state: 'executed',
    status: 'executed',
    isReplayed: true,
    code: 'UNKNOWN_VERB',
    titles: ['First'],
  })

  const lossy = { ...backend, insert: (target, _data, id) => backend.insert(target, { title: 'Other' }, id) }
  const client = new NilClient(createAdapter({ ...options, backend: lossy }), { token: TOKEN })
  await client.settle(await client.propose('resource.create', { target: 'notes', data: { title: 'Lost' } }))
  await expect.poll(() => events.at(-1)).toMatchObject({ data: { unverified_fields: ['title'] } })
  expect(await throughPython('events', JSON.stringify(events))).toEqual(Array(4).fill('executed'))
})

test.for([
  ['strict', '6/12'],
  ['lenient', '12/12'],
])('with a %s envelope, NIL’s own test kit gives %s', async ([envelope, score]) => {
  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  const server = project().startCli(['serve', '--port', port, '--envelope', envelope], {
    NIL_BENCH_ADAPTER_TOKEN: TOKEN,
  })
  closing({ close: () => server.child.kill() && server.done })
  await waitFor(`${url}/healthz`)
  const flags = {
    url,
    bearer: TOKEN,
    verb: 'resource.create',
    args: '{"target":"notes","data":{"title":"Kit"}}',
    'query-verb': 'resource.read',
    'query-args': '{"target":"notes"}',
    reversibility: 'REVERSIBLE',
  }
  const args = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, value])
  const { output } = await start(join(dirname(adapterPython()), 'nilscript'), ['conformance-test', ...args])
    .done
  expect(output).toContain(`${score} conformance checks passed`)
})
