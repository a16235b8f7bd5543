import { pbkdf2 } from 'node:crypto'
import { expect, onTestFinished, test } from 'vitest'
import { pendingWork, settle, watchWork } from '../src/settle.ts'

const HOUR_MS = 3_600_000

test.for([
  ['a timer', (write) => setTimeout(write, 20)],
  ['an unref’d timer', (write) => setTimeout(write, 20).unref()],
  ['a timer that another starts', (write) => setTimeout(() => setTimeout(write, 10).unref(), 10)],
  ['a password’s hash', (write) => pbkdf2('a', 'b', 100_000, 32, 'sha256', write)],
])(
  '%s is waited for, though an older timer ends meanwhile, and another watch follows it too',
  async ([, putOff]) => {
    setTimeout(() => {}, 2)
    const work = watchWork(100)
    onTestFinished(work.stop)
    onTestFinished(watchWork(100).stop)
    let isWritten = false
    putOff(() => {
      isWritten = true
    })
    await settle(HOUR_MS, work.isPending)
    expect(isWritten).toBe(true)
  },
)

test('waits that overlap do not take each other’s timers for work', async () => {
  const idle = pendingWork()
  setTimeout(() => {}, 20)
  const isPending = () => pendingWork() > idle
  const waits = Promise.all([settle(HOUR_MS, isPending), settle(HOUR_MS, isPending)])
  await expect(waits).resolves.toHaveLength(2)
})
