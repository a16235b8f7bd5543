import { expect, test } from 'vitest'
import { calculate, roundCents } from '../src/tau-bench/arithmetic.ts'

test.for([
  ['2 + 3', '5.0'],
  ['-2 ** 2', '-4.0'],
  ['-7 // 2', '-4.0'],
  ['7.5 // 2', '3.0'],
  ['10 ** 16', '1e+16'],
  ['-0.001', '-0.0'],
  ['(1 + 2) / 8', '0.38'],
  ['2 ** -1', '0.5'],
])('%s is %s', ([expression, value]) => expect(calculate(expression)).toBe(value))

test.for(['07', '1 +', '1 / 0', '9 ** 9 ** 9', 'x', '(((1)', '1 2'])('%s is an error', (expression) =>
  expect(() => calculate(expression)).toThrow(),
)

test('rounding is on the binary value, with ties to even', () => {
  expect([0.125, 0.375, 2.675, -0.125].map(roundCents)).toEqual([0.12, 0.38, 2.67, -0.12])
})
