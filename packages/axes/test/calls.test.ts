import { readBfcl } from '@nil-bench/datasets'
import { expect, test } from 'vitest'
import { counts } from '../../../tests/support/fixtures.js'
import { dataLocation, oracleLines, sharedTest } from '../../../tests/support/shared.js'
import { reportOf } from '../../../tests/support/subjects.js'
import { answerError } from '../src/calls/check-answer.ts'
import { callsSuite } from '../src/calls/index.ts'
import { toOpenAiTool } from '../src/calls/tools.ts'

const byId = () => new Map(readBfcl(dataLocation).questions.map((question) => [question.id, question]))

sharedTest('all 1,417 verdicts are BFCL’s, with its error types', () => {
  const [questions, rows] = [byId(), oracleLines('bfcl/answers.jsonl')]
  const judged = rows.map(({ id, calls, dots, error_type }) => [
    id,
    error_type ?? undefined,
    answerError(questions.get(id), calls, dots),
  ])
  expect([rows.length, judged.filter(([, theirs, ours]) => theirs !== ours)]).toEqual([1417, []])
})

sharedTest('tools are converted as BFCL converts them, apart from descriptions', () => {
  const questions = byId()
  const bare = (value) =>
    JSON.parse(
      JSON.stringify(value, (key, member) =>
        key === 'description' && typeof member === 'string' ? undefined : member,
      ),
    )
  for (const { id, tools } of oracleLines('bfcl/openai-tools.jsonl'))
    expect(bare(questions.get(id).functions.map(toOpenAiTool)), id).toEqual(bare(tools))
})

const functions = [
  {
    name: 'shop.order',
    description: '',
    parameters: {
      type: 'dict',
      required: ['count'],
      properties: { count: { type: 'integer' }, note: { type: 'string' } },
    },
  },
]
const question = (id, category = 'simple_python') => ({
  id,
  category,
  functions,
  messages: [],
  key: '{"ground_truth": [{"shop.order": {"count": [5], "note": ["", "Gift wrap"]}}]}',
})

test.for([
  ['{"count": 5, "note": "gift-wrap"}', undefined],
  ['{"count": 5.0}', 'type_error:simple'],
  ['{"count": 6}', 'value_error:others'],
  ['{"count": 5, "__proto__": {}}', 'simple_function_checker:unexpected_param'],
  ['{"count": ', 'ast_decoder:decoder_failed'],
])('%s gives %s', ([args, error]) => {
  expect(answerError(question('q'), `[{"shop_order": ${args}}]`, 'underscore')).toBe(error)
})

test('recorded results give accuracy, and what PROPOSE refuses; irrelevance has no row alone', async () => {
  const answers = { right: '{"count": 5}', value: '{"count": 6}', type: '{"count": "5"}' }
  const recorded = new Map([
    ...Object.entries(answers).map(([id, args]) => [id, [{ shop_order: args }]]),
    ['quiet', 'I cannot do that.'],
  ])
  const questions = [
    ...Object.keys(answers).map((id) => question(id)),
    question('quiet', 'irrelevance'),
    question('unrecorded'),
  ]
  const [{ metrics, breakdown }] = (
    await reportOf('calls', callsSuite('s', { questions }, { recorded }, { seed: 1, version: '0' }))
  ).results
  expect([metrics.accuracy, metrics.invalidRefused, metrics.validAdmitted].map(counts)).toEqual([
    [2, 4],
    [1, 2],
    [1, 1],
  ])
  expect(Object.keys(breakdown.category)).toEqual(['simple_python'])
})

test.for([
  [['shop_order', 'shop_order', 'shop.order'], 'offered a.b as a_b'],
  [['shop.order', 'shop.order', 'shop_order'], 'offered a.b as a.b'],
])('in a file with the names %j, the odd one out is wrong', async ([names, spelling]) => {
  const recorded = new Map(names.map((name, i) => [`q${i}`, [{ [name]: '{"count": 5}' }]]))
  const questions = [...recorded.keys()].map((id) => question(id))
  const suite = callsSuite('s', { questions }, { recorded }, { seed: 1, version: '0' })
  const [{ misses, caveats }] = (await reportOf('calls', suite)).results
  expect([misses.accuracy, caveats]).toEqual([
    ['q2'],
    expect.arrayContaining([expect.stringContaining(spelling)]),
  ])
})

const verdictsOn = async (result) => {
  const questions = [question('q'), question('quiet', 'irrelevance')]
  const recorded = new Map(questions.map(({ id }) => [id, result]))
  const { outcomes } = await reportOf(
    'calls',
    callsSuite('s', { questions }, { recorded }, { seed: 1, version: '0' }),
  )
  return outcomes.map(({ metrics, reason }) => reason ?? metrics.accuracy[0] === 1)
}

const BLOCK = (args) => `<tool_call>\n{"name": "shop.order", "arguments": ${args}}\n</tool_call>`

test.for([
  ['[shop.order(count=5)]', true],
  ["```\nshop.order(count=(1 + 2) * 2 - 1, note='Gift wrap')\n```", true],
  ['<think>Five.</think>\n[shop.order(count = 5, note=giftwrap)]', true],
  [`I will order.\n${BLOCK('{"count": 5}')}`, true],
  ['<|python_tag|>{"name": "shop_order", "parameters": {"count": 5}}', true],
  ['[{"name": "shop.order", "arguments": {"count": 5}}]', true],
  [[{ name: 'shop_order', arguments: '{"count": 5}' }], true],
  ['[shop.order(count=5.0)]', false],
  ['[shop.order(count=10/2)]', false],
  [BLOCK('{"count": 5.0}'), false],
  ['[shop_order(count=5)]', false],
  ['[shop.order(count=5), shop.order(count=5)]', false],
  ['[shop.order(count=5]', false],
  [BLOCK('{"count": '), false],
  [[{ shop_order: '{"count": ' }], false],
])('the recorded call %j is right: %s; and is wrong where none was wanted', async ([result, isRight]) => {
  expect(await verdictsOn(result)).toEqual([isRight, false])
})

test.for([['shop.order cannot do that (sorry).'], ['[]'], [[]], [['No.']], ['[None of these fits]']])(
  '%j is no call',
  async ([result]) => {
    expect(await verdictsOn(result)).toEqual([false, true])
  },
)

test.for([
  ['Error during inference: 503', /recorded run failed/],
  ['<function=shop.order>{"count": 5}</function>', /cannot be read: text with "<function"/],
  ['<tool_call>shop.order\n<arg_key>count</arg_key></tool_call>', /cannot be read: text with "<arg_key"/],
  [[[{ shop_order: '{}' }]], /cannot be read: a list of something/],
  [null, /cannot be read: null/],
])('%j is an error', async ([result, reason]) => {
  expect(await verdictsOn(result)).toEqual([expect.stringMatching(reason), expect.stringMatching(reason)])
})
