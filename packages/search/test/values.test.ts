import { expect, test } from 'vitest'
import { Dictionary } from '../src/dictionary.ts'
import { interleaved, Random } from '../src/random.ts'
import { Tried } from '../src/tried.ts'
import { guess } from '../src/values/guess.ts'
import { examplesIn, isStructured } from '../src/values/languages.ts'
import { rootSlot } from '../src/values/slot.ts'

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
