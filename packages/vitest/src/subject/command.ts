import { setTimeout as sleep } from 'node:timers/promises'
import { httpCall, LIMITS, listen, mapValues, UsageError } from '@nil-bench/base'
import { Child } from '@nil-bench/base/child'
import { ROUTE_PREFIX } from '@nil-bench/protocol'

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

async function launch(spec: CommandSpec, port: string): Promise<() => Promise<void>> {
  const values = new Map(Object.entries({ port, ...spec.placeholders }))
  const fill = (text: string) => text.replace(/\{(\w+)\}/g, (whole, name) => values.get(name) ?? whole)
  const command = typeof spec.command === 'string' ? fill(spec.command) : spec.command.map(fill)
  const child = new Child(command, {
    cwd: spec.cwd,
    env: { ...process.env, PORT: port, ...mapValues(spec.env, fill) },
  })
  child.process.stdin.end()
  let ending: string | undefined
  void child.ended.then((how) => {
    ending = how
  })
  const stop = () => child.stop()
  const deadline = Date.now() + spec.startTimeoutMs
  while (!(await isUp(`http://127.0.0.1:${port}`))) {
    const problem =
      ending ??
      (Date.now() > deadline && `did not answer at {port} or $PORT within ${spec.startTimeoutMs / 1000} s`)
    if (problem) {
      await stop()
      throw new UsageError(
        child.explain(
          `The adapter command ${problem}`,
          'It must keep running, and serve on 127.0.0.1 at {port} or $PORT.',
        ),
      )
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
