import { expect, test } from 'vitest'
import { pack, unpack } from '../src/packed-outcomes.ts'
import { outcomesIn } from '../src/reporter/records.ts'

const outcome = (id, leaks) => ({
  case: id,
  trial: 1,
  status: 'scored',
  arms: { nil: { uwr: [leaks, 1] } },
  detail: { task: `Pay ${id}\n\u2028 \ud800 →` },
})
const packed = (outcomes) => pack(outcomes.map((one) => JSON.stringify(one)))

test('outcomes come back whole and with their keys in order, however many batches are read in turn', () => {
  const batches = Array.from({ length: 40 }, (_, i) =>
    [0, 1, 0].map((leaks, j) => outcome(`${i}/${j}`, leaks)),
  )
  const unpacked = batches.map((batch) => unpack(packed(batch)))
  for (const place of [2, 0, 1]) {
    const column = (all) => JSON.stringify(all.map((batch) => ({ ...batch[place] })))
    expect(column(unpacked)).toBe(column(batches))
  }
})

test.for([
  ['is cut short', packed([outcome('a', 0)]).slice(0, -12)],
  ['holds an impossible tally', packed([outcome('a', 0), outcome('b', 2)])],
])('a batch that %s gives no outcome', ([, text]) => {
  expect(outcomesIn({ case: 'a', trial: 1, packed: text })).toEqual([])
})
