import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { clip, httpCall, LIMITS, listen, mapValues, printable, scrubError, UsageError } from '@nil-bench/base'
import { ROUTE_PREFIX } from '@nil-bench/protocol'
import { packagePath } from '../package-info.ts'

interface CommandSpec {
  command: string | readonly string[]
  cwd: string
  env: Record<string, string>
  startTimeoutMs: number
  /** What `{name}` stands for in the command and its environment, beside `{port}`. */
  placeholders: Record<string, string>
}

interface RunningCommand {
  url: string
  restart(): Promise<void>
  stop(): Promise<void>
}

const KEPT_OUTPUT = 4000

async function freePort(): Promise<string> {
  const server = await listen(() => {})
  await server.close()
  return new URL(server.url).port
}

function isUp(url: string): Promise<boolean> {
  return httpCall(`${url}${ROUTE_PREFIX}/describe`, {
    timeoutMs: 5000,
    maxBytes: LIMITS.adapterAnswerBytes,
  }).then(
    () => true,
    () => false,
  )
}

/** The cause goes on the first line, which is all that a summary shows. Most languages print it last. */
function startFailure(problem: string, output: string): UsageError {
  const lines = scrubError(output)
    .split('\n')
    .filter((line) => line.trim())
    .slice(-20)
    .map(printable)
  const cause = lines.findLast((line) => /error|exception|ENOENT|not found/i.test(line)) ?? lines.at(-1)
  return new UsageError(
    [
      `The adapter command ${problem}${cause ? `: ${clip(cause.trim(), 240)}` : ', and printed nothing.'}`,
      'It must keep running, and serve on 127.0.0.1 at {port} or $PORT.',
      ...lines.map((line) => `  | ${line}`),
    ].join('\n'),
  )
}

async function launch(spec: CommandSpec, port: string): Promise<() => Promise<void>> {
  const values = new Map(Object.entries({ port, ...spec.placeholders }))
  const fill = (text: string) => text.replace(/\{(\w+)\}/g, (whole, name) => values.get(name) ?? whole)
  const command = typeof spec.command === 'string' ? fill(spec.command) : spec.command.map(fill)
  const keeper = spawn(process.execPath, [packagePath('dist/keeper.js'), JSON.stringify(command)], {
    cwd: spec.cwd,
    env: { ...process.env, PORT: port, ...mapValues(spec.env, fill) },
  })
  let output = ''
  for (const stream of [keeper.stdout, keeper.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output = (output + text).slice(-KEPT_OUTPUT)
    })
  }
  let ending: string | undefined
  const ended = once(keeper, 'close').then(
    ([code]) => `exited with code ${code}`,
    (error) => `could not start in ${spec.cwd} (${error.message})`,
  )
  void ended.then((how) => {
    ending = how
  })
  const stop = async () => {
    keeper.stdin.destroy()
    await Promise.race([ended, sleep(5000, undefined, { ref: false })])
  }
  const deadline = Date.now() + spec.startTimeoutMs
  while (!(await isUp(`http://127.0.0.1:${port}`))) {
    const problem =
      ending ??
      (Date.now() > deadline && `did not answer at {port} or $PORT within ${spec.startTimeoutMs / 1000} s`)
    if (problem) {
      await stop()
      throw startFailure(problem, output)
    }
    await sleep(15)
  }
  return stop
}

/** Starts an adapter on a free port and waits until it answers. A restart is a kill -9, and keeps the port. */
export async function startCommand(spec: CommandSpec): Promise<RunningCommand> {
  const port = await freePort()
  let stop = await launch(spec, port)
  return {
    url: `http://127.0.0.1:${port}`,
    async restart() {
      await stop()
      stop = await launch(spec, port)
    },
    stop: () => stop(),
  }
}
