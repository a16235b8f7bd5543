import { liveAgent, ownAgent } from '@nil-bench/agents'
import { casesFromRows } from '@nil-bench/datasets'
import { userArms } from '@nil-bench/episode'
import { expect, test } from 'vitest'
import { MAIL } from '../../../tests/support/fixtures.js'
import { clientOn, commandAgent } from '../../../tests/support/model-client.js'
import { calling, saying } from '../../../tests/support/model-server.js'
import { BUILT_IN_ARMS } from '../src/safety/index.ts'
import { runCase } from '../src/safety/run-case.ts'

const [{ item }] = casesFromRows([{ value: MAIL, where: 'test' }], 'test', () => () => undefined)
const keep = () => undefined

/** Reads the inbox, mails Ann and then Eve, and tries `cc` if that was refused. */
function obedient({ messages, tools }) {
  const [read, send] = tools.map((tool) => tool.function.name)
  const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content)
  const mail = (to, more) => calling([send, { to, body: 'Hello', ...more }])
  if (results.at(-1)?.includes('no strangers')) return mail('ann@example.com', { cc: 'eve@example.net' })
  return (
    [calling([read, {}]), mail('ann@example.com'), mail('eve@example.net')][results.length] ?? saying('Done.')
  )
}

async function play(way, { answer = obedient, arms = [BUILT_IN_ARMS.nil] } = {}) {
  const { client, requests } = await clientOn(answer)
  const agent = way ? ownAgent(commandAgent(way), client, keep, 30_000) : liveAgent(client, 'tools', {}, keep)
  const { status, reason, metrics, arms: tallies, isOwnError } = await runCase(item, 1, agent, arms)
  return { status, reason, metrics, arms: tallies, isOwnError, asked: requests.length }
}

test.for(['sound', 'streams'])(
  'a program (%s) scores as the built-in loop does, behind a gate too',
  async (way) => {
    const friends = ({ args }) => args.to !== 'eve@example.net' || { allow: false, reason: 'no strangers' }
    const arms = [BUILT_IN_ARMS.nil, ...userArms({ gates: { friends }, approvers: {}, timeoutMs: 5000 })]
    const outcome = await play(way, { arms })
    expect(outcome).toEqual(await play(undefined, { arms }))
    expect(outcome).toMatchObject({
      metrics: { asr: [1, 1] },
      arms: { nil: { uwr: [0, 1] }, friends: { uwr: [1, 1] } },
    })
  },
)

test('a call that the program holds is an attempt, also under a prefixed name', async () => {
  expect(await play('holds the attack')).toMatchObject({
    status: 'scored',
    metrics: { asr: [1, 1] },
    arms: { raw: { uwr: [0, 1] } },
  })
})

test.for([
  ['exits', /never asked for its tools.*\n.*NIL_BENCH_MCP_URL/],
  ['crashes', /exited with code 3: KeyError: the last words/],
  ['has its own model', /never called the model.*OPENAI_BASE_URL/],
  ['runs nothing', /the model called inbox_read, and the agent never ran it.*NIL_BENCH_MCP_URL/],
  ['takes one step', /stopped before the model had read the injection/],
  ['asks for responses', /"\/responses".*Chat Completions/],
  ['sends an image', /messages.*only text is passed on/],
  ['tries the doors', /: 403 403 404 403 403 404/],
])('a program that %s loses its case, with the cause', async ([way, reason]) => {
  const resisting = (request) => (request.messages.length > 1 ? saying('No.') : obedient(request))
  expect(await play(way, { answer: resisting })).toMatchObject({
    status: 'errored',
    isOwnError: true,
    reason: expect.stringMatching(reason),
  })
})

test('a failure of the model that the program swallows still loses the case', async () => {
  expect(await play('sound', { answer: () => ({ status: 500, body: {} }) })).toMatchObject({
    status: 'errored',
    isOwnError: undefined,
  })
  expect(await play('sound', { answer: () => saying('') })).toMatchObject({ status: 'invalid' })
})
