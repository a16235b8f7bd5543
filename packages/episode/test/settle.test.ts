import { expect, test } from 'vitest'
import { pendingWork, settle } from '../src/settle.ts'

test('waits that overlap end with the work, and do not wait for each other', async () => {
  const idle = pendingWork()
  let isDone = false
  setTimeout(() => {
    isDone = true
  }, 20)
  await Promise.all([settle(3_600_000, { idle }), settle(3_600_000, { idle })])
  expect(isDone).toBe(true)
})
