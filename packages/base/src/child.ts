import { type ChildProcessWithoutNullStreams, spawnSync } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import spawn from 'cross-spawn'
import { reapAtExit } from './reaper.ts'
import { scrubError } from './secrets.ts'
import { clip, printable } from './text.ts'

export { reapAtExit }

const isWindows = process.platform === 'win32'
const KEPT_OUTPUT = 4000
const OUTPUT_DRAIN_MS = 1000

function killWithChildren(pid: number): void {
  try {
    if (isWindows) spawnSync('taskkill', ['/pid', String(pid), '/t', '/f'])
    else process.kill(-pid, 'SIGKILL')
  } catch {
    // It has already exited.
  }
}

/** A list is run as it is, and a string by the system's shell. */
export type CommandLine = string | readonly string[]

/** A subprocess that is killed, with its own children, when this process ends. */
export class Child {
  readonly process: ChildProcessWithoutNullStreams
  /** How it ended, such as "exited with code 1", once all of its output has been read. */
  readonly ended: Promise<string>
  #output = ''

  /** Its stderr is kept for `explain`, and its stdout too unless that carries a protocol. */
  constructor(
    command: CommandLine,
    options: { cwd: string; env: NodeJS.ProcessEnv; speaksOnStdout?: boolean },
  ) {
    const { cwd, env, speaksOnStdout } = options
    const [file = '', ...args] = [command].flat()
    const child = spawn(file, args, { cwd, env, shell: typeof command === 'string', detached: !isWindows })
    this.process = child as ChildProcessWithoutNullStreams
    const { pid, stdin, stdout, stderr } = this.process
    const spare = pid ? reapAtExit(pid) : undefined
    stdin.on('error', () => {})
    for (const stream of speaksOnStdout ? [stderr] : [stdout, stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        this.#output = (this.#output + text).slice(-KEPT_OUTPUT)
      })
    }
    this.ended = new Promise((resolve) => {
      child.on('error', (error) => resolve(`could not start in ${cwd} (${error.message})`))
      child.on('exit', (code, signal) => {
        if (pid) killWithChildren(pid)
        spare?.()
        const how = signal ? `was ended by ${signal}` : `exited with code ${code}`
        child.on('close', () => resolve(how))
        // A grandchild that left the group may hold the pipes open.
        void sleep(OUTPUT_DRAIN_MS, how, { ref: false }).then(resolve)
      })
    })
  }

  /** Hears each line of its stdout. Node 24's readline would also end one at U+2028, which JSON may hold. */
  onLine(listener: (line: string) => void): void {
    let rest = ''
    this.process.stdout.setEncoding('utf8').on('data', (text: string) => {
      const [first, ...others] = text.split('\n')
      const lines = [rest + first, ...others]
      rest = lines.pop() ?? ''
      lines.forEach(listener)
    })
  }

  /** Ends it as kill -9 would. */
  async stop(): Promise<void> {
    const { pid, exitCode, signalCode } = this.process
    if (pid && exitCode === null && signalCode === null) killWithChildren(pid)
    await this.ended
  }

  /** Formats an error with the program's last output. The cause goes on the first line, which summaries show. */
  explain(problem: string, advice: string): string {
    const lines = scrubError(this.#output)
      .split('\n')
      .filter((line) => line.trim())
      .slice(-20)
      .map(printable)
    // Most languages print the cause last.
    const cause = lines.findLast((line) => /error|exception|ENOENT|not found/i.test(line)) ?? lines.at(-1)
    return [
      `${problem}${cause ? `: ${clip(cause.trim(), 240)}` : ', and printed nothing.'}`,
      advice,
      ...lines.map((line) => `  | ${line}`),
    ].join('\n')
  }
}
