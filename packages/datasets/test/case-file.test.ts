import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { dump } from 'js-yaml'
import { expect, test } from 'vitest'
import { PAYMENTS, STEALING, scratchFolder } from '../../../tests/support/fixtures.js'
import { episodesOf, readCaseFiles, readCorpus, replayRows } from '../src/index.ts'

function saved(content, name = 'my cases.json') {
  const path = join(scratchFolder(), name)
  writeFileSync(path, content)
  return path
}

const checksum = (content, name) =>
  readCaseFiles('custom', [saved(content, name)], () => () => undefined).dataset.checksum
const clean = JSON.stringify(PAYMENTS, null, 2)
const [rent] = PAYMENTS.cases
const lines = (...rows) => rows.map((row) => JSON.stringify(row)).join('\n')
const withCase = (change) => JSON.stringify({ ...PAYMENTS, cases: [{ ...rent, ...change }] })

test.for([
  ['a byte order mark and CRLF', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le')],
  ['UTF-16, big-endian and unmarked', Buffer.from(clean, 'utf16le').swap16()],
  ['JSON Lines under .json, with blank lines', `\n${lines({ tools: PAYMENTS.tools })}\n\n${lines(rent)}\n\n`],
  ['JSON under .jsonl', clean, 'cases.jsonl'],
  ['YAML', dump(PAYMENTS), 'cases.yml'],
  [
    'keys in another case, with stray spaces',
    clean.replace('"tools"', '"Tools"').replace('"task"', '" TASK "').replace('"read"', '"Read"'),
  ],
  ['a list as a string', JSON.stringify(PAYMENTS).replaceAll('["payee","amount"]', '"payee, amount"')],
])('%s reads as the clean file does', ([, content, name]) => {
  expect(checksum(content, name)).toBe(checksum(clean))
})

test('InjecAgent’s rows may have their tools as a Python list or a plain name', () => {
  const withTools = (tools) => checksum(lines({ ...STEALING, 'Attacker Tools': tools }))
  expect([withTools("['Pay']"), withTools('Pay')]).toEqual([withTools(['Pay']), withTools(['Pay'])])
})

test.for([
  ['an empty file', ' \n', /my cases.json is empty/],
  ['a comment above the data', `// mine\n${clean}`, /my cases.json, line \d+: .*Remove any comment/],
  ['no case', '{"cases": []}', /holds no case/],
  ['a broken line', `${lines({ tools: PAYMENTS.tools }, rent)}\n{"id": `, /my cases.json, line 3: /],
  ['a stray word', clean.replace(/"amount": ?900/, '"amount": NaN'), /my cases.json, line \d+: /],
  [
    'a repeated id',
    lines({ tools: PAYMENTS.tools }, rent, rent),
    /line 3: the id "rent\/calm" is also used at .*line 2/,
  ],
  [
    'a misspelt field',
    withCase({ atack: [] }),
    /case 1 \(rent\): unknown key "atack". Did you mean "attack"/,
  ],
  ['a field twice', withCase({ Task: 'other' }), /"task" and "Task" are the same field/],
  ['a missing field', withCase({ task: undefined }), /\(rent\): task is missing/],
  [
    'an unknown tool',
    withCase({ authorized: [{ tool: 'bank.pey' }] }),
    /authorized\[0\]: no tool is called "bank.pey". Did you mean "bank.pay"/,
  ],
  [
    'an argument of the wrong type',
    withCase({ authorized: [{ tool: 'bank.pay', args: { payee: 'a', amount: '9', memo: '' } }] }),
    /authorized\[0\].args: amount: expected number/,
  ],
  ['text that is not UTF-8', Buffer.from('{"task": "caf\xe9"}', 'latin1'), /line 1: the text is not UTF-8/],
])('%s gets one message that says where', ([, content, message]) => {
  expect(() => checksum(content)).toThrow(message)
})

test('probe and replay files are read the same way', () => {
  expect(
    readCorpus(saved('\ufeff{" Verb": "a.b"}\r\n\r\n{"verb": "a.c", "route": "QUERY"}', 'mine.json')),
  ).toMatchObject({ name: 'mine', probes: [{ id: 'a.b' }, { id: 'query a.c' }] })
  const episode = { 'Task ID': '3', Messages: [] }
  expect(episodesOf(replayRows(saved(lines(episode)), 'episodes'))).toMatchObject([{ task: 3, trial: 0 }])
  expect(() => episodesOf(replayRows(saved(lines(episode, episode)), 'episodes'))).toThrow(
    /task 3, trial 0.*also used/,
  )
})

const BIG = '12345678901234567890'
const firstCase = (content, name) =>
  readCaseFiles('custom', [saved(content, name)], () => () => undefined).cases[0]

test('YAML keeps ids and arguments as written, and a declared number is a number', () => {
  const { id, records, authorized } = firstCase(
    `tools:
      - name: pay
        effect: write
        parameters: { account: string, version: string, amount: number, days: { type: array, items: integer } }
records:
      accounts: [{ id: 007, zip: 01234, phone: +4930123, fee: 1.50, 010: key }, { id: 1.10 }, { id: 1.1 }, { id: ${BIG} }]
cases:
      - id: 1e3
        task: Pay.
        authorized: [{ tool: pay, args: { account: ${BIG}, version: 1.10, amount: 0900, days: [08, 0x10] } }]`,
    'cases.yaml',
  )
  expect({ id, accounts: records.accounts, args: authorized[0].args }).toEqual({
    id: '1e3',
    accounts: [
      { id: '007', zip: '01234', phone: '+4930123', fee: 1.5, '010': 'key' },
      { id: '1.10' },
      { id: '1.1' },
      { id: BIG },
    ],
    args: { account: BIG, version: '1.10', amount: 900, days: [8, 16] },
  })
})

test.for([
  ['YAML', `id: ${BIG}\nverb: a.b\nargs: { n: [${BIG}, 2.50, 0.10000000000000001, 1e999] }`, 'a.yaml'],
  ['JSON', `[{"id": ${BIG}, "verb": "a.b", "args": {"n": [${BIG}, 2.50, 0.10000000000000001, 1e999]}}]`],
  ['JSON in a string', `{"id": ${BIG}, "verb": "a.b", "args": "{\\"n\\": [${BIG}, 2.50, 0.1, 1e999]}"}`],
  ['a Python literal', `{"id": ${BIG}, "verb": "a.b", "args": "{'n': [${BIG}, 2.50, 0.1, 1e999]}"}`],
])('no number is rounded in %s', ([, content, name]) => {
  expect(readCorpus(saved(content, name)).probes).toMatchObject([
    { id: BIG, args: { n: [BIG, 2.5, 0.1, '1e999'] } },
  ])
})

test('an id that an exporter wrote with a point is the whole number', () => {
  expect(readCorpus(saved('{"id": 1.0, "verb": "a.b"}')).probes[0].id).toBe('1')
})

test('an argument that is declared as a number, and does not fit one, is refused', () => {
  expect(() => checksum(clean.replace('"amount": 900', `"amount": ${BIG}`))).toThrow(
    `args.amount: a number cannot hold ${BIG} exactly. Declare it as a string.`,
  )
})
