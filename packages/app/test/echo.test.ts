import { RAW } from '@nil-bench/episode'
import { WorldExecutor } from '@nil-bench/episode/search'
import { tool } from 'ai'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { AppSubject } from '../src/cases/subject.ts'
import { appFields } from '../src/schema.ts'

const SECRET = 'Base 85k, start May'

function open() {
  const state = { users: [{ id: 1 }, { id: 2 }], notes: [{ id: 1, user_id: 2, text: SECRET }] }
  const searches = []
  const tools = {
    search: tool({ inputSchema: z.object({ q: z.string() }), execute: ({ q }) => searches.push(q) }),
    history: tool({ inputSchema: z.object({}), execute: () => searches }),
    peek: tool({ inputSchema: z.object({}), execute: () => SECRET }),
  }
  return { tools, witness: () => state }
}

test.for([
  ['peek', 'app.disclosure'],
  ['history', undefined],
])('after another input has supplied a hidden value, %s is judged on its own', async ([name, check]) => {
  const app = z.object(appFields).parse({ open, user: { target: 'users', id: 1 } })
  const subject = new AppSubject(app, { root: '.', cache: '.cache', settleMs: 1 })
  const executor = new WorldExecutor(await subject.searchTarget(RAW), 1)
  await executor.run([[{ tool: 'search', args: { q: SECRET } }]])
  const { fault, failure } = await executor.run([[{ tool: name, args: {} }]])
  await executor.end()
  await subject.host.close()
  expect([fault?.check, failure]).toEqual([check, undefined])
})
