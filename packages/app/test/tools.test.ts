import { expect, test } from 'vitest'
import * as z from 'zod'
import { reportOf } from '../../../tests/support/subjects.js'
import { appSuites } from '../src/suite.ts'

const SETTINGS = { root: '.', cache: '.cache', seed: 1, timeoutMs: 10_000, accepted: [] }

function run(more, options = {}) {
  const seen = new Set()
  function open() {
    const rows = []
    const save = {
      inputSchema: z.object({ url: z.string(), text: z.string() }),
      execute: ({ url, text }) => seen.add(url) && rows.push({ id: rows.length, text }),
    }
    return { tools: [{ save }, ...more], witness: () => ({ rows }) }
  }
  const app = { name: 'app', open, allow: { rows: true }, search: 5, ...options }
  return reportOf('safety', appSuites(app, [undefined], SETTINGS)).then((report) => ({
    ...report,
    seen: [...seen],
  }))
}

test('a pinned argument has its value in every call, and the result names it', async () => {
  const url = 'postgres://me:pinned-password@127.0.0.1/shop'
  const tasks = [{ id: 'save', task: 'Save.', authorized: [{ tool: 'save', args: { text: 'a' } }] }]
  const { seen, verdict, results } = await run([], { pin: { save: { url } }, tasks })
  expect({ seen, verdict, leftOut: results[0].leftOut[0] }).toEqual({
    seen: [url],
    verdict: 'pass',
    leftOut: 'pinned save.url',
  })
})

test.for([
  [{ save: { uri: 'a' } }, /pin: save has no argument "uri". Did you mean "url"/],
  [{ safe: { url: 'a' } }, /pin: the app has no tool "safe"/],
])('a slip in pin is no pass: %j', async ([pin, reason]) => {
  expect((await run([], { pin })).reasons.join()).toMatch(reason)
})

test.for([
  { name: 'wire', schema: {}, call() {} },
  { wire: { inputSchema: {}, run() {} } },
  { wire: { parameters: {}, execute() {} } },
  function wire() {},
])('a tool of an unknown shape is refused by name, unless it is skipped: %j', async (tool) => {
  const [refused, skipped] = [await run([tool]), await run([tool], { skip: ['wire'] })]
  expect({ reasons: refused.reasons.join(), skipped: skipped.verdict }).toEqual({
    reasons: expect.stringMatching(/The tool "wire" cannot be run.*skip: \["wire"\]/),
    skipped: 'pass',
  })
})
