import { type ForkOptions, fork } from 'node:child_process'
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads'
import { messageOf } from './errors.ts'
import { packagePath } from './package-info.ts'

/** Set in the environment of nil-bench's own helper processes, which containment leaves alone. */
export const HELPER_VARIABLE = 'NILBENCH_HELPER'

type Method = (...args: never[]) => unknown
type Request = { id: number; method: string; args: unknown[] }
type Answer = { id: number; value?: unknown; error?: string }

/** An object in another process. Arguments and results travel as JSON. */
export interface Remote<Api extends { [Name in keyof Api]: Method }> {
  call<Name extends keyof Api & string>(
    method: Name,
    ...args: Parameters<Api[Name]>
  ): Promise<Awaited<ReturnType<Api[Name]>>>
  isRunning(): boolean
  stop(): void
}

const forkOptions = (): ForkOptions => ({
  // libsql closes a file only once its statements have been collected.
  execArgv: ['--expose-gc'],
  env: { ...process.env, NODE_OPTIONS: '', [HELPER_VARIABLE]: '1' },
  stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
})

/** Starts one of the package's programs. It does not keep this process alive, and is told when this one ends. */
export function startRemote<Api extends { [Name in keyof Api]: Method }>(program: string): Remote<Api> {
  const child = fork(packagePath('dist', `${program}.js`), forkOptions())
  child.unref()
  child.channel?.unref()
  const waiting = new Map<number, (answer: Omit<Answer, 'id'>) => void>()
  const ended = { error: `nil-bench's process ${program} has ended` }
  let requests = 0
  child.on('message', (answer: Answer) => waiting.get(answer.id)?.(answer))
  for (const event of ['error', 'disconnect'])
    child.on(event, () => {
      for (const settle of waiting.values()) settle(ended)
    })
  return {
    call: (method, ...args) =>
      new Promise((resolve, reject) => {
        const id = requests++
        waiting.set(id, ({ value, error }) => {
          if (waiting.delete(id) && waiting.size === 0) child.channel?.unref()
          if (error === undefined) resolve(value as never)
          else reject(new Error(error))
        })
        child.channel?.ref()
        child.send({ id, method, args } satisfies Request)
      }),
    isRunning: () => child.connected,
    stop: () => void (child.connected && child.disconnect()),
  }
}

// A thread can wait for another thread, but not for a process, so one passes the messages on.
const RELAY = `
const { workerData: { path, options, port, answers } } = require('node:worker_threads')
const child = require('node:child_process').fork(path, options)
const answer = (message) => (port.postMessage(message), Atomics.add(answers, 0, 1), Atomics.notify(answers, 0))
const ended = () => answer({ error: path + ' has ended' })
child.on('message', answer).on('error', ended).on('disconnect', ended)
port.on('message', (request) => child.send(request))`

/** Like `startRemote`, for a caller that cannot await. Gives a function that makes a call, and blocks until its answer. */
export function startBlockingRemote<Api extends { [Name in keyof Api]: Method }>(program: string) {
  const { port1, port2: port } = new MessageChannel()
  const answers = new Int32Array(new SharedArrayBuffer(4))
  const workerData = { path: packagePath('dist', `${program}.js`), options: forkOptions(), port, answers }
  new Worker(RELAY, { eval: true, workerData, transferList: [port], execArgv: [] }).unref()
  return <Name extends keyof Api & string>(
    method: Name,
    ...args: Parameters<Api[Name]>
  ): Awaited<ReturnType<Api[Name]>> => {
    const seen = Atomics.load(answers, 0)
    port1.postMessage({ id: 0, method, args } satisfies Request)
    Atomics.wait(answers, 0, seen)
    const { value, error }: Answer = receiveMessageOnPort(port1)?.message ?? {}
    if (error !== undefined) throw new Error(error)
    return value as never
  }
}

/** Answers the calls of the process that started this one. */
export function serveRemote(api: object): void {
  process.on('message', async ({ id, method, args }: Request) => {
    const answer: Answer = { id }
    try {
      answer.value = await Reflect.apply(Reflect.get(api, method), api, args)
    } catch (error) {
      answer.error = messageOf(error)
    }
    // The callback takes the error of a parent that has gone.
    process.send?.(answer, () => {})
  })
}
