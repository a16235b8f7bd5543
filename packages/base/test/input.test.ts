import { truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fc, test as propertyTest } from '@fast-check/vitest'
import { expect, test } from 'vitest'
import { scratchFolder } from '../../../tests/support/fixtures.js'
import {
  LIMITS,
  mapValues,
  parsePythonLiteral,
  parseRows,
  printable,
  readRowsAsWritten,
  readText,
  stratifiedSample,
} from '../src/index.ts'

function asPython(value) {
  if (Array.isArray(value)) return `[${value.map((item) => `${asPython(item)},`).join(' ')}]`
  if (value && typeof value === 'object')
    return `{${Object.entries(value).map(([key, item]) => `${asPython(key)}: ${asPython(item)}`)}}`
  return (
    new Map([
      [true, 'True'],
      [false, 'False'],
      [null, 'None'],
    ]).get(value) ?? JSON.stringify(value)
  )
}

propertyTest.prop([fc.json({ stringUnit: 'binary' })], { seed: 1 })(
  'a Python literal reads back as the data that it spells',
  (json) => {
    expect(JSON.stringify(parsePythonLiteral(asPython(JSON.parse(json))))).toBe(
      JSON.stringify(JSON.parse(json)),
    )
  },
)

propertyTest.prop([fc.string({ unit: fc.constantFrom(...'[]{}(),:\'"\\x1 T') })], { seed: 1, numRuns: 2000 })(
  'any other text is data or a syntax error',
  (text) => {
    try {
      expect(parsePythonLiteral(text)).not.toBeUndefined()
    } catch (error) {
      expect(error).toBeInstanceOf(SyntaxError)
    }
  },
)

test('__proto__ is a key like any other', () => {
  for (const value of [
    parsePythonLiteral("{'__proto__': {'x': 1}}"),
    parseRows('__proto__: { x: 1 }', 'a.yaml')[0].value,
  ]) {
    expect([Object.keys(mapValues(value, String)), value.x]).toEqual([['__proto__'], undefined])
  }
})

const bomb = Array.from(
  { length: 12 },
  (_, i) => `a${i}: &a${i} [${Array(9).fill(i ? `*a${i - 1}` : 'x')}]`,
).join('\n')

test.for([
  [
    'nesting',
    () => parseRows(`${'['.repeat(1000)}${']'.repeat(1000)}`, 'a.json'),
    /nested deeper than the limit of 64/,
  ],
  ['nesting in a literal', () => parsePythonLiteral('['.repeat(100_000)), /at most 64 levels/],
  ['a YAML alias in itself', () => parseRows('a: &a [*a]', 'a.yaml'), /nested deeper/],
  ['YAML aliases', () => parseRows(bomb, 'a.yaml'), /aliases expand past the limit/],
  [
    'entries',
    () => parseRows(`[${'1,'.repeat(LIMITS.cases)}1]`, 'a.json'),
    /more entries than the limit of 1000000/,
  ],
])('%s past the limit is refused', ([, read, message]) => {
  expect(read).toThrow(message)
})

propertyTest.prop([fc.json({ maxDepth: 4 }), fc.string({ unit: fc.constantFrom(...'[{"\\\\,') })], {
  seed: 1,
  numRuns: 30,
})('brackets inside the strings of a long text do not count as nesting', (json, text) => {
  const rows = [{ first: text, json, last: text.padEnd(300_000, '[') }]
  expect(parseRows(JSON.stringify(rows), 'a.json').map(({ value }) => value)).toEqual(rows)
})

test.for([
  ['a bare word', '[\n{"a": 1},\n{"a": NaN},\n{"a": NaN}\n]', 3],
  ['a missing comma', '[\n{"a": 1}\n{"a": 2}\n]', 3],
  ['a trailing comma', '{\n"a": 1,\n\n}', 4],
  ['a comment', '{\n// note\n"a": 1}', 2],
  ['a line break in a string', '{\n"a": "b\nc"}', 2],
  ['a file that is cut short', '[\n{"a":\n', 3],
  ['an error before very deep nesting', `[\nx,${'['.repeat(100_000)}`, 2],
])('a JSON syntax error names its line: %s', ([, text, line]) => {
  expect(() => parseRows(text, 'a.json')).toThrow(`a.json, line ${line}: `)
})

test('a file past the limit is refused unread', () => {
  const path = join(scratchFolder(), 'huge.json')
  writeFileSync(path, '')
  truncateSync(path, LIMITS.fileBytes + 1)
  expect(() => readText(path)).toThrow(/the limit is 256 MiB/)
})

test('outside text cannot act on a terminal or a log', () => {
  expect(printable('::error::\n\u001b[2J')).toBe('\\::error::\\n\\u001b[2J')
})

test('a sample keeps each stratum’s share, and depends on the seed alone', () => {
  const items = Array.from({ length: 100 }, (_, i) => ({ id: `c${i}`, kind: i < 80 ? 'a' : 'b' }))
  const sample = (seed) => stratifiedSample(items, 10, seed, ({ kind }) => kind)
  expect([sample(1).filter(({ kind }) => kind === 'b').length, sample(1)]).toEqual([2, sample(1)])
  expect(sample(2)).not.toEqual(sample(1))
})

test('long JSON Lines give the rows of short ones, and a broken line is named', () => {
  const path = join(scratchFolder(), 'long.jsonl')
  const rowsOf = (padding, last) => {
    const lines = ['\ufeff{"a":"é"}', '', '[{"b":1.50},{"c":2}]', '\ufeff{"d":3}', last]
    writeFileSync(path, lines.map((line) => line + ' '.repeat(padding)).join('\r\n'))
    return [...readRowsAsWritten(path)]
  }
  expect(rowsOf(4e6, '{"e":4}')).toEqual(rowsOf(0, '{"e":4}'))
  expect(() => rowsOf(4e6, '{"e":')).toThrow('long.jsonl, line 5: ')
})
