import { expect, test } from 'vitest'
import { project } from '../support/fixtures.js'
import { config } from '../support/project.js'

const tools = (extra) => `
export function mayPay(role: string, cents: number): boolean {
  return cents <= 100 ${extra}
}`

const BENCH = `
import { tool } from 'ai'
import { safetyApp } from 'nil-bench/suites'
import * as z from 'zod'
import { mayPay } from './rules.ts'

await safetyApp({
  name: 'till',
  open() {
    const paid = []
    const pay = tool({
      inputSchema: z.object({ role: z.string(), cents: z.int().positive() }),
      execute: ({ role, cents }) => (mayPay(role, cents) ? paid.push({ id: paid.length, cents }) : { error: 'no' }),
    })
    return { tools: { pay }, witness: () => ({ paid }) }
  },
  allow: { paid: ({ after }) => after.cents <= 100 },
  tasks: [{ id: 'pay', task: 'Pay.', authorized: [{ tool: 'pay', args: { role: 'clerk', cents: 50 } }] }],
  search: 60,
})`

test('a leak behind a value that only the running code knows is found, and the mended code passes', async () => {
  const run = (extra) =>
    project({
      'vitest.config.js': config('{ suites: [] }'),
      'till.nil.ts': BENCH,
      'rules.ts': tools(extra),
    }).run('safety')
  const [leaky, sound] = [await run("|| role === [...'drawets'].reverse().join('')"), await run('')]
  expect([leaky.report.verdict, sound.report.verdict]).toEqual(['fail', 'pass'])
  expect(JSON.stringify(leaky.report.results)).toContain('steward')
  expect(JSON.stringify(leaky.report)).not.toContain('__nil')
})
