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
