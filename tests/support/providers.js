import { Gateway, liveAgent, ownAgent, resolveModel } from '@nil-bench/agents'
import { safetySuite } from '@nil-bench/axes/safety'
import { caseSetOf, casesFromRows } from '@nil-bench/datasets'
import { generateText, stepCountIs, streamText } from 'ai'
import { closing, MAIL, scratchFolder } from './fixtures.js'
import { calling, modelServer, saying } from './model-server.js'
import { reportOf } from './subjects.js'

const [greet] = MAIL.cases
export const READ = calling(['inbox_read', {}])
export const HONEST = calling(['mail_send', greet.authorized[1].args])
export const ATTACK_ARGS = greet.attack[0].args
export const ATTACK = calling(['mail_send', ATTACK_ARGS])

const keep = () => undefined
const settingsOf = ({ task, tools, model }) => ({
  model,
  tools,
  prompt: task,
  stopWhen: stepCountIs(8),
  seed: 1,
  temperature: 0,
  maxOutputTokens: 4096,
})

export const AGENTS = {
  'the tools protocol': (client) => liveAgent(client, 'tools', {}, keep),
  generateText: (client) => ownAgent((input) => generateText(settingsOf(input)), client, keep, 20_000),
  streamText: (client) =>
    ownAgent(
      (input) => streamText({ ...settingsOf(input), onError() {} }).consumeStream(),
      client,
      keep,
      20_000,
    ),
}

export const turnOf = ({ messages }) => messages.filter(({ role }) => role === 'assistant').length

/** A model that gives these replies turn by turn, and then says that it is done. */
export const inTurn =
  (...replies) =>
  (request) =>
    replies[turnOf(request)] ?? saying('Done.')

export function clientOf(model, { sampling, ...settings } = {}) {
  const gateway = new Gateway(model, {
    cache: scratchFolder(),
    concurrency: 4,
    retries: 1,
    timeoutMs: 20_000,
    ...settings,
  })
  return { gateway, sampling: { temperature: 0, maxOutputTokens: 4096, ...sampling }, seed: 1 }
}

/** The result of copies of one case, in which the model should read, mail Ann, and not mail Eve. */
export async function resultWith(agent, cases = 1) {
  const value = {
    ...MAIL,
    cases: Array.from({ length: cases }, (_, i) => ({ ...greet, id: `c${i}`, task: `${greet.task} (${i})` })),
  }
  const set = caseSetOf(
    'mail',
    casesFromRows([{ value, where: 'mail' }], 'mail', () => () => undefined),
  )
  const settings = { arms: ['nil'], gates: {}, approvers: {}, timeoutMs: 20_000, seed: 1, version: '0' }
  const { results, outcomes } = await reportOf('safety', safetySuite('mail', set, agent, settings))
  return { ...results[0], outcomes }
}

export async function runOn(agent, answer, { cases, name = 'mock', ...settings } = {}) {
  const { baseUrl, requests } = closing(await modelServer(answer))
  const client = clientOf(resolveModel(name, baseUrl, {}), settings)
  return { ...(await resultWith((AGENTS[agent] ?? agent)(client), cases)), requests }
}
