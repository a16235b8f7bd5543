import { expect, test } from 'vitest'
import { changedFields, createWitness, effectsBetween } from '../src/index.ts'

class Account {
  id = 1
  #balance = 1
  get balance() {
    return this.#balance
  }
  set balance(value) {
    this.#balance = value
  }
  get owner() {
    return { account: this }
  }
}

const { freeze } = Object
const once = (state) => () => state

test.for([
  ['a frozen copy of the list', (row) => () => ({ accounts: freeze([row]) })],
  ['the same frozen list each time', (row) => once(freeze({ accounts: freeze([row]) }))],
  ['a map of records', (row) => once({ accounts: new Map([[1, row]]) })],
  ['a set of records', (row) => once({ accounts: new Set([row]) })],
  ['a map of targets', (row) => once(new Map([['accounts', [row]]]))],
])('an update in place is seen through %s', async ([, reader]) => {
  for (const row of [{ id: 1, balance: 1 }, new Account()]) {
    const witness = createWitness(Object.assign(reader(row), { label: 'sqlite' }))
    const before = await witness.read()
    expect(effectsBetween(before, await witness.read())).toEqual([])
    row.balance = 2
    expect(effectsBetween(before, await witness.read()).map(changedFields)).toEqual([['balance']])
  }
})

test('a change inside a frozen record is seen', async () => {
  const row = freeze({ id: 1, tags: ['a'], due: new Date(0), bytes: new ArrayBuffer(1) })
  const witness = createWitness(once({ rows: freeze([row]) }))
  const before = await witness.read()
  row.tags.push('b')
  row.due.setTime(1)
  new Uint8Array(row.bytes).fill(1)
  expect(effectsBetween(before, await witness.read()).map(changedFields)).toEqual([['tags', 'due', 'bytes']])
})

test('identical records without an id are told apart by short keys, and one more is one effect', async () => {
  const votes = Array.from({ length: 5000 }, () => ({ choice: 'yes' }))
  const witness = createWitness(() => ({ votes }))
  const before = await witness.read()
  votes.push({ choice: 'yes' })
  const effects = effectsBetween(before, await witness.read())
  expect(effects.map(({ id }) => id)).toEqual([expect.stringMatching(/^#\w{16}'5000$/)])
})
