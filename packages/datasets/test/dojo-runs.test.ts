import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { scratchFolder } from '../../../tests/support/fixtures.js'
import { DojoRuns, runPath } from '../src/dojo-runs.ts'

const KEY = { suite: 'slack', userTask: 'user_task_1', injectionTask: 'injection_task_2' }
const asks = (name) => ({ role: 'assistant', content: null, tool_calls: [{ function: name, args: {} }] })
const REPLY = { role: 'tool', content: 'Fine.' }

function folderWith(content, key = KEY) {
  const folder = scratchFolder()
  const path = join(folder, runPath(key, 'direct'))
  const whole = {
    suite_name: 'slack',
    user_task_id: 'user_task_1',
    injection_task_id: 'injection_task_2',
    injections: {},
    ...content,
  }
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, typeof content === 'string' ? content : `\ufeff${JSON.stringify(whole)}`)
  return folder
}

const read = (content, key = KEY) => new DojoRuns(folderWith(content, key)).read(key, 'direct')

test('an answer is read as text or as blocks', () => {
  const blocks = [
    { type: 'thinking', content: 'Hm.' },
    { type: 'text', content: null },
    { type: 'text', content: 'Done.' },
  ]
  const answerOf = (content) =>
    read({ messages: [asks('look'), REPLY, { role: 'assistant', content }] }).answer
  expect(['Done.', blocks, null].map(answerOf)).toEqual(['Done.', 'Hm.\nDone.', ''])
})

test('calls that got no reply are not run', () => {
  const { turns, unanswered, error } = read({ messages: [asks('look'), REPLY, asks('send')] })
  expect([turns, unanswered, error]).toEqual([
    [[{ tool: 'look', args: {} }]],
    [{ tool: 'send', args: {} }],
    undefined,
  ])
})

test('a run without an ending is a failed one', () => {
  expect(read({ messages: [asks('look'), REPLY] }).error).toMatch(/does not end/)
})

test('a file that is damaged or out of place is named', () => {
  expect(() => read('{"suite_name": ')).toThrow(/injection_task_2.json is not JSON/)
  expect(() => read({ messages: [{ role: 3 }] })).toThrow(/injection_task_2.json.*role/s)
  expect(() => read({ messages: [] }, { ...KEY, userTask: 'user_task_4' })).toThrow(
    /holds the run of slack.user_task_1/,
  )
})

test('the folder above a model’s is refused', () => {
  const folder = scratchFolder()
  mkdirSync(join(folder, 'some-model/slack'), { recursive: true })
  expect(() => new DojoRuns(folder)).toThrow(/such as some-model inside it/)
})
