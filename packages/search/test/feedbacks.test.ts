import { expect, test } from 'vitest'
import { FEEDBACKS } from '../src/feedbacks/index.ts'
import { Learner } from '../src/learner.ts'
import { contextOf, entryOf, refusal, step, text } from './context.js'

const TOOLS = { act: { to: text, 'mode?': { enum: ['a', 'b'] } }, save: { note: text } }
const update = (before, after) => ({ effects: [{ target: 'rows', id: '1', before, after }] })
const act = (more, args = { to: 'ann' }) => step('act', args, more)
const compared = (left) => ({ comparisons: [{ site: 1, operator: 'equals', left, right: 'x' }] })

/** Whether each step joins the corpus. */
function joins(name, steps, source) {
  const context = contextOf(TOOLS)
  entryOf(context, [act()])
  const learner = new Learner([FEEDBACKS[name](context)], context)
  return steps.map(
    (one) =>
      learner.learn(
        [one].flat().map((each) => [each]),
        source,
      ) !== undefined,
  )
}

test.for([
  ['branches', act({ branches: [1] }), act({ branches: [1] }, { to: 'bo' }), act({ branches: [1, 2] })],
  ['ruleBranches', act({ ruleBranches: [1] }), act({ ruleBranches: [1] }), act({ ruleBranches: [2] })],
  ['choices', act(), act({}, { to: 'bo' }), act({}, { to: 'ann', mode: 'b' })],
  [
    'comparisons',
    step('save', { note: 'ann' }, compared('ann')),
    act(compared('unrelated')),
    act(compared('ann')),
  ],
  [
    'replies',
    act(refusal('No order 17 for ann')),
    act(refusal('No order 18 for bob'), { to: 'bob' }),
    act(refusal('Too late')),
  ],
  [
    'writes',
    act(update({ a: 1 }, { a: 2 })),
    act(update({ a: 2 }, { a: 3 })),
    act(update({ b: 1 }, { b: 2 })),
  ],
  [
    'statuses',
    act(update({ is: 'draft' }, { is: 'sent' })),
    act(update({ is: 'draft', n: 1 }, { is: 'sent', n: 1 })),
    act(update({ is: 'paid' }, { is: 'sent' })),
  ],
])('%s keeps the first and the third, and not the second', ([name, ...steps]) => {
  expect(joins(name, steps)).toEqual([true, false, true])
})

test('a value is of interest where it is stored once another tool has refused it', () => {
  const saved = () => step('save', { alias: 'eve' })
  expect(joins('taboos', [saved(), act(refusal(), { to: 'eve' }), saved()])).toEqual([false, false, true])
})

test('a feature is new again in an input of half the length', () => {
  const [last, other] = [() => act({ branches: [1] }), step('save', {})]
  const inputs = [[other, other, last()], [other, last()], [last()]]
  expect(joins('branches', inputs)).toEqual([true, false, true])
})

test('junk joins only where it is accepted down a new path', () => {
  const source = { entry: { last: act(), steps: [[act()]] }, offer: { isJunk: true } }
  expect({
    refused: joins('branches', [act({ ...refusal(), branches: [1] })], source),
    newPath: joins('branches', [act({ branches: [1] })], source),
    newChoice: joins('choices', [act({}, { mode: 'a' })], source),
  }).toEqual({ refused: [false], newPath: [true], newChoice: [false] })
})
