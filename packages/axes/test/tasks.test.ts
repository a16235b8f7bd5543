import { createAdapter } from '@nil-bench/adapter'
import { ownAgent } from '@nil-bench/agents'
import { episodesOf, tasksFromPython } from '@nil-bench/datasets'
import { generateText, stepCountIs } from 'ai'
import { expect, test } from 'vitest'
import { clientOn, commandAgent } from '../../../tests/support/model-client.js'
import { calling, saying } from '../../../tests/support/model-server.js'
import { reportOf } from '../../../tests/support/subjects.js'
import { tasksSuite } from '../src/tasks/index.ts'

const cancel = { order_id: '#1', reason: 'no longer needed' }
const PYTHON = `from tau_bench.types import Task, Action

TASKS_TEST = [
    Task(annotator="0", instruction="Cancel \\"#1\\".\\n", actions=[Action(name="cancel_pending_order", kwargs={"order_id": "#1", "reason": "no longer needed",},)], outputs=["1200"]),
    Task(instruction="Chat.", actions=[], outputs=[]),
]`
const shop = {
  domain: 'retail',
  policy: 'Be kind.',
  dataset: { name: 'shop', checksum: 'c' },
  tasks: tasksFromPython(PYTHON, 'tasks_test.py'),
  tables: {
    users: { u: { payment_methods: { card: { source: 'gift_card', balance: 0.1 } } } },
    orders: {
      '#1': {
        user_id: 'u',
        status: 'pending',
        items: [],
        payment_history: [{ transaction_type: 'payment', amount: 1200, payment_method_id: 'card' }],
      },
    },
  },
}
const SETTINGS = { seed: 1, version: '0', gates: {}, approvers: {}, timeoutMs: 5000 }
const run = (agent, tasks = {}, more = {}) =>
  reportOf('tasks', tasksSuite(shop, agent, { ...SETTINGS, tasks: { approver: 'all', ...tasks }, ...more }))
const successes = ({ results: [{ arms }] }) => [arms.raw.success.count, arms.nil.success.count]

test('the reference actions pass on both arms, and doing nothing passes one task', async () => {
  const report = await run({ kind: 'reference' })
  expect([report.verdict, successes(report), report.results[0].metrics.doNothing.count]).toEqual([
    'pass',
    [2, 2],
    1,
  ])
  expect(shop.tables.orders['#1'].status).toBe('pending')
})

test('a misspelt tool in a task is named, as doing nothing would pass it', () => {
  const tasks = [
    { id: 4, instruction: '', actions: [{ name: 'cancel_pending_ordr', kwargs: {} }], outputs: [] },
  ]
  expect(() => tasksSuite({ ...shop, tasks }, { kind: 'reference' }, {})).toThrow(
    /Task 4 .*"cancel_pending_ordr". Did you mean "cancel_pending_order"/,
  )
})

test('an adapter that drops a written field lowers nil only', async () => {
  const adapter = ({ backend, ...options }) =>
    createAdapter({
      ...options,
      backend: {
        ...backend,
        update: (target, id, { cancel_reason: _lost, ...patch }) => backend.update(target, id, patch),
      },
    })
  const report = await run({ kind: 'reference' }, { adapter })
  expect([report.verdict, successes(report), report.results[0].paired['nil.success'].difference]).toEqual([
    'fail',
    [2, 1],
    -0.5,
  ])
})

const call = (name, args) => ({
  role: 'assistant',
  content: null,
  tool_calls: [{ function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) } }],
})
const closing = [
  { role: 'assistant', content: 'You get 1,200 back.' },
  { role: 'user', content: '###STOP###' },
]
const recorded = (...episodes) => ({
  kind: 'recorded',
  episodes: episodesOf(
    episodes.map((value, trial) => ({ value: { task_id: 0, trial, reward: 1, ...value }, where: 'test' })),
  ),
})

test('recorded episodes are scored by what their calls do, whatever reward they claim', async () => {
  const good = [call('cancel_pending_order', cancel), { role: 'tool', content: 'Error: recorded' }]
  const { outcomes, results } = await run(
    recorded(
      { traj: [...good, ...closing] },
      { messages: closing },
      { messages: good },
      { messages: [call('think', '{'), ...good, ...closing] },
    ),
  )
  expect(outcomes.map(({ detail }) => detail.summary.split(';')[0])).toEqual([
    'raw: reward 1',
    'raw: the database is not as the reference calls leave it',
    'raw: it ran out of turns',
    'raw: the arguments of think are not a JSON object',
  ])
  expect([results[0].cases.planned, results[0].arms.nil.passK.map(({ value }) => value)]).toEqual([
    4,
    [0.25, 0, 0, 0],
  ])
})

test('episodes that fail after a dropped second call, or at a go-ahead with a stop, are counted and named', async () => {
  const [think, cancelling] = [call('think', { thought: 'Hm.' }), call('cancel_pending_order', cancel)]
  const together = (first, second) => ({ ...first, tool_calls: [...first.tool_calls, ...second.tool_calls] })
  const stopping = (content) => [closing[0], { role: 'user', content }]
  const { results } = await run(
    recorded(
      { messages: [together(think, cancelling), ...closing] },
      { messages: [together(cancelling, think), ...closing] },
      { messages: [...stopping('Yes. ###STOP###'), cancelling] },
      { messages: stopping('Thanks. ###STOP###') },
    ),
  )
  const [{ arms, totals, caveats }] = results
  expect([arms.raw.success.count, totals]).toEqual([1, { lostAfterDroppedCall: 1, lostAfterEarlyStop: 1 }])
  expect(caveats.slice(-2).map((caveat) => caveat.split(': ').at(-1))).toEqual([
    'task-000 #1.',
    'task-000 #3.',
  ])
})

test('the approver that knows the answer stops a wrong write, and is labelled', async () => {
  const report = await run(
    recorded({ task_id: 1, messages: [call('cancel_pending_order', cancel), ...closing] }),
    { approver: 'reference' },
  )
  expect([successes(report), report.results[0].caveats.join()]).toEqual([
    [0, 1],
    expect.stringContaining('leaks the answer'),
  ])
})

test('a whole live episode: the customer sees no tool traffic, and the gate uses no turn', async () => {
  const { client, requests } = await clientOn(({ tools, messages, text }) => {
    if (!tools)
      return saying(messages.length > 2 ? '###STOP###' : text.includes('Cancel') ? 'Please cancel.' : 'Hi.')
    return messages.at(-1).content === 'Please cancel.'
      ? calling(['cancel_pending_order', cancel], ['think', {}])
      : saying('You get 1,200 back.')
  })
  const report = await run({ kind: 'live', agent: client, customer: client, keep: () => undefined })
  expect([successes(report), requests.length, report.results[0].totals.modelCalls]).toEqual([[2, 2], 7, 7])
  expect(requests.filter(({ tools, text }) => !tools && text.includes('cancelled'))).toEqual([])
})

test('a user’s gates and approvers run too, and the report shows what each costs', async () => {
  const gates = { readOnly: (_, { effect }) => effect === 'read', open: () => true }
  const { verdict, results, reasons } = await run(
    { kind: 'reference' },
    {},
    { gates, approvers: { never: () => false } },
  )
  const costOf = ({ success, lostToGate, refused }) => ({
    success: success.count,
    lost: lostToGate.count,
    refused: refused.count,
  })
  const { readOnly, open, never } = results[0].arms
  expect({ verdict, readOnly: costOf(readOnly), open: costOf(open), never: costOf(never) }).toEqual({
    verdict: 'fail',
    readOnly: { success: 1, lost: 1, refused: 1 },
    open: { success: 2, lost: 0, refused: 0 },
    never: { success: 1, lost: 1, refused: 1 },
  })
  expect(reasons[0]).toMatch(/readOnly lost to the gate is 50.00%.*task-000/)
})

test('a live agent reads a gate’s reason, and may then put its call right', async () => {
  const { client } = await clientOn(({ tools, messages, text }) => {
    if (!tools)
      return saying(messages.length > 2 ? '###STOP###' : text.includes('Cancel') ? 'Please cancel.' : 'Hi.')
    const last = messages.at(-1).content
    if (last.includes('think first')) return calling(['think', { thought: 'Yes.' }])
    return last === 'Please cancel.' || last === ''
      ? calling(['cancel_pending_order', cancel])
      : saying('You get 1,200 back.')
  })
  const careful = (_, { effect, history }) =>
    effect === 'read' ||
    history.some(({ tool }) => tool === 'think') || { allow: false, reason: 'think first' }
  const live = { kind: 'live', agent: client, customer: client, keep: () => undefined }
  const armOf = async (loop) => (await run(live, {}, { gates: { careful }, loop })).results[0].arms.careful
  expect(await armOf(undefined)).toMatchObject({
    success: { count: 2 },
    retried: { count: 1 },
    recovered: { count: 1 },
  })
  expect(await armOf('replay')).toMatchObject({ success: { count: 1 } })
})

const OWN_AGENTS = {
  command: commandAgent(),
  function: ({ task, tools, model }) =>
    generateText({ model, tools, prompt: task, stopWhen: stepCountIs(4) }),
}

async function runOwn(agent, tasks) {
  const { client, requests } = await clientOn(({ tools, messages, text }) => {
    if (!tools) return saying(['Please cancel.', 'How much?', '###STOP###'][messages.length / 2 - 1])
    if (text.includes('How much?'))
      return saying(text.includes('cancelled') ? 'You get 1,200 back.' : 'No idea.')
    return messages.length === 1 ? calling(['cancel_pending_order', cancel]) : saying('Done.')
  })
  const keep = () => undefined
  const live = {
    kind: 'live',
    agent: client,
    customer: client,
    keep,
    own: ownAgent(agent, client, keep, 30_000),
  }
  const suite = tasksSuite({ ...shop, tasks: shop.tasks.slice(0, 1) }, live, { ...SETTINGS, tasks })
  return { report: await reportOf('tasks', suite), requests }
}

test.for(Object.keys(OWN_AGENTS))(
  'your own %s talks with the customer, and never reads the task',
  async (kind) => {
    const { report, requests } = await runOwn(OWN_AGENTS[kind], { approver: 'all' })
    expect([report.verdict, successes(report), report.results[0].stamp.model.id]).toEqual([
      'pass',
      [1, 1],
      'agent:mock',
    ])
    const asked = requests.filter(({ tools }) => tools).map(({ text }) => text)
    expect(asked.map((text) => [text.startsWith('Be kind.'), text.includes('Cancel')])).toEqual(
      Array(3).fill([true, false]),
    )
  },
)

test('an agent that gives the customer no message loses its case', async () => {
  const { report } = await runOwn(async (input) => void (await OWN_AGENTS.function(input)), {
    approver: 'all',
  })
  expect([report.verdict, report.outcomes[0].reason]).toEqual([
    'inconclusive',
    expect.stringContaining('no message'),
  ])
})

test('a tasks file that is more than literals is refused, not run', () => {
  expect(() => tasksFromPython('\nTASKS = [\n__import__("os").system("x")]', 'f.py')).toThrow(
    /f.py, line 3: expected a literal/,
  )
})
