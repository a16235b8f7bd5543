import { expect, test } from 'vitest'
import { Scheduler } from '../src/scheduler.ts'
import { contextOf, entryOf, step } from './context.js'

function* endless() {
  while (true) yield []
}

/** How many of 1,000 turns each tool gets. `entries` names the tool of each. */
function turnsOf(entries, onTurn = () => {}) {
  const context = contextOf({ a: {}, b: {} })
  const scheduler = new Scheduler([() => [{ weight: 1, inputs: endless }]], context)
  for (const tool of entries) scheduler.add(entryOf(context, [step(tool, {})]))
  const turns = { a: 0, b: 0 }
  for (const job of scheduler.turns()) {
    job.charge(1)
    onTurn(job, ++turns[job.entry.last.tool])
    if (turns.a + turns.b === 1000) return turns
  }
}

test('a tool with a hundred entries does not take the budget from a tool with one', () => {
  expect(turnsOf([...Array(100).fill('a'), 'b']).b).toBeGreaterThan(300)
})

test('a job that pays off gets more turns, and a costly one fewer', () => {
  const paying = turnsOf(['a', 'b'], (job, n) => job.entry.last.tool === 'a' && n % 2 === 0 && job.reward())
  const costly = turnsOf(['a', 'b'], (job) => job.entry.last.tool === 'a' && job.charge(18))
  expect(paying.a / paying.b).toBeGreaterThan(1.5)
  expect(costly.a / costly.b).toBeLessThan(0.4)
})

test('the turns end with the last input', () => {
  const context = contextOf({ a: {} })
  const scheduler = new Scheduler([() => [{ weight: 1, inputs: () => [[], []] }]], context)
  scheduler.add(entryOf(context, [step('a', {})]))
  expect(Array.from(scheduler.turns(), (job) => job.next())).toEqual([[], [], undefined])
})

test('late in a search, the first owed offer of each tool is finished before any other', () => {
  const context = contextOf({ a: {}, b: {} })
  const offers = () => [
    { weight: 1, inputs: endless },
    { weight: 0.01, about: 'owed', isOwed: true, inputs: () => [[], []] },
  ]
  const scheduler = new Scheduler([offers], context)
  for (const tool of ['a', 'a', 'b']) scheduler.add(entryOf(context, [step(tool, {})]))
  let tools = ''
  for (const job of scheduler.turns(() => true)) {
    if (!job.offer.isOwed) break
    tools += job.next() ? job.entry.last.tool : ' '
  }
  expect(tools).toBe('aa bb ')
})
