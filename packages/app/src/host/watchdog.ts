import { createRequire } from 'node:module'
import { getHeapStatistics } from 'node:v8'
import { threadId, Worker } from 'node:worker_threads'
import { lazy } from '@nil-bench/base'

const RUNAWAY_BYTES = 2 ** 29

/**
 * Runs in a thread of its own, as a timer cannot fire while a tool keeps ours busy. Through the inspector, it has the
 * busy thread run `stopIfBusy`. A call that is stuck outside JavaScript cannot be stopped, so that ends the run.
 */
const WATCHDOG = `
const { workerData: { state, name, threadId, hook } } = require('node:worker_threads')
let watched = { turn: 0 }
let session
function interrupt(turn, isLate) {
  if (session || state[0] !== turn) return
  const expression = hook + '(' + [turn, isLate] + ')'
  session = new (require('node:inspector').Session)()
  session.connectToMainThread()
  const done = () => setImmediate(() => {
    session = void session?.disconnect()
    // A loop of promises is seldom at a point where it can be stopped.
    if (isLate) setTimeout(interrupt, 2, turn, isLate)
  })
  if (threadId === 0) return session.post('Runtime.evaluate', { expression }, done)
  const message = JSON.stringify({ id: 1, method: 'Runtime.evaluate', params: { expression } })
  session.on('NodeWorker.attachedToWorker', ({ params: { sessionId, workerInfo } }) => {
    if (workerInfo.title.includes('worker ' + threadId + ']'))
      session?.post('NodeWorker.sendMessageToWorker', { sessionId, message })
  })
  session.on('NodeWorker.receivedMessageFromWorker', done)
  session.post('NodeWorker.enable', { waitForDebuggerOnStart: false })
}
setInterval(() => {
  const [turn, limitMs, length] = state
  if (turn !== watched.turn) watched = { turn, ms: 0, rss: process.memoryUsage.rss() }
  if (turn === 0) return
  watched.ms += 100
  // A loop that also allocates would exhaust the heap before its time is up.
  const isLate = watched.ms > limitMs + 200
  if (isLate || process.memoryUsage.rss() - watched.rss > ${RUNAWAY_BYTES}) interrupt(turn, isLate)
  if (watched.ms < 2 * limitMs + 20000 || watched.isTold) return
  watched.isTold = true
  const tool = JSON.stringify(Buffer.from(name.slice(0, length)).toString())
  require('node:fs').writeSync(2, '\\nnil-bench: the tool ' + tool + ' is stuck in native code or a system call, which cannot be interrupted. Ending the run.\\n')
  process.kill(process.pid, 'SIGTERM')
  setTimeout(() => process.kill(process.pid, 'SIGKILL'), 15000)
}, 100)`

const HOOK = 'nil-bench.stop-if-busy'
const LONGEST_NAME = 200

/** How to fail each call that is running. */
const running = new Set<() => void>()

let turns = 0

/** Whether the innermost frames are Node's own tracking of async contexts, which must not be cut in two. */
const isBookkeeping = (frames: readonly string[]) =>
  frames[0]?.includes('node:async_hooks') ||
  frames.some((frame) => /node:internal\/(async|promise)_hooks/.test(frame) && !frame.includes('Trampoline'))

/** Ends the JavaScript that this interrupts, if there is any. */
function stopIfBusy(turn: number, isLate: boolean): void {
  if (turn !== turns || running.size === 0) return
  // The watchdog sees the memory of all threads together.
  if (!isLate && getHeapStatistics().used_heap_size < RUNAWAY_BYTES / 2) return
  // Below the message, this function and the inspector's expression.
  const frames = new Error().stack?.split('\n').slice(3) ?? []
  // The watchdog asks again.
  if (frames.length === 0 || isBookkeeping(frames)) return
  // Node aborts if its stack of async contexts is left unbalanced. Handling an uncaught error empties that stack.
  process.setUncaughtExceptionCaptureCallback(() => {})
  Object(process)._fatalException(new Error('nil-bench stopped a call that did not end.'))
  process.setUncaughtExceptionCaptureCallback(null)
  for (const fail of running) fail()
  running.clear()
  const session = new (createRequire(import.meta.url)('node:inspector').Session)()
  session.connect()
  session.post('Runtime.terminateExecution')
}

const watchdog = lazy(() => {
  const state = new Int32Array(new SharedArrayBuffer(12))
  const name = new Uint8Array(new SharedArrayBuffer(LONGEST_NAME))
  Reflect.set(globalThis, Symbol.for(HOOK), stopIfBusy)
  const workerData = { state, name, threadId, hook: `globalThis[Symbol.for('${HOOK}')]` }
  new Worker(WATCHDOG, { eval: true, workerData, execArgv: [], env: {} }).unref()
  return { state, name: Buffer.from(name.buffer) }
})

/** Stops a call that keeps this thread busy past its limit, and then calls `onStopped`. Returns the end of the watch. */
export function watchForBusyCall(tool: string, limitMs: number, onStopped: () => void): () => void {
  const { state, name } = watchdog()
  running.add(onStopped)
  state[2] = name.write(tool)
  state[1] = limitMs
  state[0] = ++turns
  return () => {
    running.delete(onStopped)
    if (running.size === 0) state[0] = 0
  }
}
