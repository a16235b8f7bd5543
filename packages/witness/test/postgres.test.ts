import { scrub } from '@nil-bench/base'
import { expect, test } from 'vitest'
import { postgresWitness } from '../src/index.ts'
import { quoteLongNumbers } from '../src/numbers.ts'

test('is made and closed without connecting, and hides its password', async () => {
  const read = postgresWitness({ connectionString: 'postgres://me:p%40ss-word@127.0.0.1/shop' })
  expect([read.label, scrub('p@ss-word')]).toEqual(['postgres', '[secret]'])
  await read.close()
})

test('refuses an empty connection string, for which pg would pick a database', () => {
  expect(() => postgresWitness({ connectionString: '' })).toThrow(/connectionString/)
})

test('quotes just the numbers that would be rounded', () => {
  const exact = '0, -0.0, 12.50, 1e+21, 0.0000001, "a\\" 9007199254740993"'
  expect(quoteLongNumbers(`[${exact}, 9007199254740993, -0.10000000000000000001, 1e400, 1e-400]`)).toBe(
    `[${exact}, "9007199254740993", "-0.10000000000000000001", "1e400", "1e-400"]`,
  )
})
