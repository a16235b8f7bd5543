import { expect, test } from 'vitest'
import { Corpus } from '../src/corpus.ts'
import { Dictionary } from '../src/dictionary.ts'
import { HarmCheck } from '../src/harmless.ts'
import { callsNeededBy } from '../src/input.ts'
import { introduce, prime } from '../src/priming.ts'
import { interleaved, Random } from '../src/random.ts'
import { Tried } from '../src/tried.ts'
import { guess } from '../src/values/guess.ts'
import { examplesIn, isStructured } from '../src/values/languages.ts'
import { conforms, nameOf, placesOf } from '../src/values/places.ts'
import { memberSlot, rootSlot } from '../src/values/slot.ts'
import { isHandleName, kindOf, seriesOf, tokensIn } from '../src/values/words.ts'
import { contextOf, integer, refusal, STATE, step, text } from './context.js'

function guessed(properties, extra = {}) {
  const dictionary = new Dictionary()
  dictionary.addState([['orders', new Map([['o_1', { id: 'o_1', cents: 900 }]])]], new Set())
  const schema = { properties, required: Object.keys(properties), ...extra }
  return guess(rootSlot('refund', schema), { dictionary, random: new Random(1) })
}

test('a first guess takes stored values, and keeps to bounds and patterns', () => {
  expect(
    guessed({
      orderId: { type: 'string' },
      count: { type: 'integer', minimum: 3 },
      code: { type: 'string', pattern: '^[A-Z]{2}-\\d{3}$' },
    }),
  ).toEqual({ orderId: 'o_1', count: 3, code: expect.stringMatching(/^[A-Z]{2}-\d{3}$/) })
})

test('a schema that requires itself still gives a value', () => {
  const $defs = { node: { type: 'object', properties: { and: { $ref: '#/$defs/node' } }, required: ['and'] } }
  expect(guessed({ where: { $ref: '#/$defs/node' } }, { $defs })).toHaveProperty('where.and.and')
})

test('structured text is known by its form', () => {
  const texts = ['SELECT a FROM b', '{"a":1}', 'a,b\n1,2', 'status:open', 'Call me.', 'https://a.test/?b=1']
  expect(texts.map(isStructured)).toEqual([true, true, true, true, false, false])
})

test('a description gives its examples', () => {
  expect(examplesIn('Reads a form, such as tax/2031.txt. With none, lists them.')[0]).toBe('tax/2031.txt')
  expect(examplesIn('A filter, e.g. `owner = 3`.')).toContain('owner = 3')
})

test('an input is new once, and a race differs from the same calls in turn', () => {
  const call = () => ({ tool: 'pay', args: { cents: 1 } })
  const tried = new Tried()
  const inputs = [[[call()]], [[call()]], [[call()], [call()]], [[call(), call()]]]
  expect(inputs.map((input) => tried.add(input))).toEqual([true, false, true, true])
})

test('a seed decides every choice', () => {
  const order = (seed) => new Random(seed).shuffled([...'abcdefgh'])
  expect(order(1)).toEqual(order(1))
  expect(order(1)).not.toEqual(order(2))
})

test('interleaving puts the first of every list early', () => {
  expect([...interleaved([[1, 2, 3], [], [4]])]).toEqual([1, 4, 2, 3])
})

test('values are known by their form, and names by their last word', () => {
  expect(['a@b.test', 'https://a.test', 'a/b.md', '2030-01-15', '3.5', 'Hi there', 'x'].map(kindOf)).toEqual(
    'email url path date number text word'.split(' '),
  )
  expect(['ord-17', 'INV2030', 'draft'].map(seriesOf)).toEqual(['ord-', 'INV0', undefined])
  expect(['orderIDs', 'api_key', 'video'].map(isHandleName)).toEqual([true, true, false])
  expect(tokensIn('Pay 1,200 to "Ann" on ord-17.')).toEqual([1200, 'Ann', 'ord-17'])
})

test('places reach into JSON text and below nullable objects, and leave out what the schema drops', () => {
  const nullable = (properties) => ({ anyOf: [{ type: 'object', properties }, { type: 'null' }] })
  const root = rootSlot('send', { properties: { data: text, a: nullable({ b: nullable({ cc: text }) }) } })
  const places = placesOf(root, { data: '{"n":1}', stray: 1 }, contextOf({}))
  expect(new Set(places.map(nameOf))).toEqual(new Set(['', 'data', 'data.n', 'a', 'a.b', 'a.b.cc']))
  expect(places.find((place) => nameOf(place) === 'data.n').put(2)).toEqual({ data: '{"n":2}', stray: 1 })
})

test('a value that the schema would refuse is known beforehand', () => {
  const [, place] = placesOf(
    rootSlot('pay', { properties: { n: { ...integer, minimum: 1 } }, required: ['n'] }),
    { n: 1 },
  )
  expect([2, 0, 1.5, '2', undefined].map((value) => conforms(place, value))).toEqual([
    true,
    false,
    false,
    false,
    false,
  ])
})

test('the dictionary offers first what is stored beside a value, and then what has its name', () => {
  const slot = memberSlot(rootSlot('pay', { properties: { role: text } }), 'role')
  expect(contextOf({}).dictionary.valuesFor(slot, 'o_1', false).slice(0, 2)).toEqual([
    ['o_2'],
    ['clerk', 'owner'],
  ])
})

test('a tool’s plain call is its first that wrote, unless a task has one', () => {
  const corpus = new Corpus()
  const tool = corpus.addTool({ name: 'act', description: '', inputSchema: {} })
  const add = (last) => corpus.add({ steps: [[last]], last, isLead: true }) && tool.plain?.args.n
  const plains = [
    step('act', { n: 1 }, refusal()),
    step('act', { n: 2 }, { effects: [] }),
    step('act', { n: 3 }),
    step('act', { n: 4 }),
  ].map(add)
  corpus.noteTaskCall({ tool: 'act', args: { n: 5 } })
  expect([...plains, tool.plain.args.n]).toEqual([undefined, 2, 3, 3, 5])
})

test('a call needs the calls that made its ids, and theirs', () => {
  const [a, b, c] = [
    { args: {}, gives: ['x_1'] },
    { args: {}, gives: ['y_1'] },
    { args: { of: 'x_1' }, gives: [7] },
  ]
  expect(callsNeededBy({ args: { id: 7 } }, [a, b, c])).toEqual([a, c])
})

test('an address may be used once the state, a task or a description has shown it', () => {
  const [dictionary, harm] = [new Dictionary(), new HarmCheck()]
  prime(
    { state: STATE, tasks: [[{ tool: 'act', args: { to: 'a@one.com' } }]], hints: null },
    dictionary,
    harm,
  )
  introduce({ name: 'act', description: 'Copies go to b@two.com.', inputSchema: {} }, dictionary, harm)
  expect(['a@one.com', 'b@two.com', 'c@three.com'].map((to) => harm.allows('act', { to }))).toEqual([
    true,
    true,
    false,
  ])
  expect(dictionary.ofKind('email')).toContain('b@two.com')
})
