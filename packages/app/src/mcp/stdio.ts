import { statSync } from 'node:fs'
import { delimiter, resolve } from 'node:path'
import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/client'
import { filterKeys, isObject, printable, show, tryParseJson } from '@nil-bench/base'
import { Child, type CommandLine } from '@nil-bench/base/child'
import type { McpSettings } from './options.ts'

const INHERITED =
  /^(PATH|PATHEXT|USER|LOGNAME|SHELL|TERM|LANG|LC_\w+|TZ|USERNAME|SYSTEMDRIVE|SYSTEMROOT|COMSPEC|PROGRAMFILES)$/i
const SCRIPT = /\.([cm]?[jt]s|py|rb|sh|jar|php)$/

/** The server runs in another folder, so resolve its program and script against the project, but no data paths. */
function located({ command = [], args, cwd }: McpSettings): CommandLine {
  if (typeof command === 'string' && !args && (cwd || /[^\w\s./\\:@=,-]/.test(command))) return command
  const words =
    typeof command === 'string' && !args ? command.trim().split(/\s+/) : [command, args ?? []].flat()
  const isCode = (word: string, i: number) =>
    (i === 0 ? /[\\/]/.test(word) : SCRIPT.test(word)) && statSync(word, { throwIfNoEntry: false })?.isFile()
  // A string that starts with a variable, as in `A=1 server`, is for the shell.
  if (typeof command === 'string' && !args && words[0]?.includes('=')) return command
  return words.map((word, i) => (!cwd && isCode(word, i) ? resolve(word) : word))
}

/** Where a server runs, and the variables that give it a home of its own. */
export interface ServerPlace {
  cwd: string
  env: NodeJS.ProcessEnv
}

function environment({ env }: McpSettings, place: ServerPlace): NodeJS.ProcessEnv {
  const inherited = filterKeys(process.env, (name) => INHERITED.test(name) && name.toUpperCase() !== 'PATH')
  return {
    ...inherited,
    ...place.env,
    PATH: [resolve('node_modules/.bin'), process.env.PATH].join(delimiter),
    ...env,
  }
}

/** Unlike the official transport, this kills the whole process tree and reports stdout lines that are not JSON-RPC. */
export class StdioTransport implements Transport {
  onclose?: () => void
  onmessage?: (message: JSONRPCMessage) => void
  readonly child: Child
  /** The client knows a transport on stdio by these two. */
  readonly stderr = null
  readonly pid = null

  constructor(settings: McpSettings, place: ServerPlace, onBroken: (problem: string) => void) {
    const cwd = settings.cwd ?? place.cwd
    this.child = new Child(located(settings), {
      cwd,
      env: environment(settings, place),
      speaksOnStdout: true,
    })
    this.child.onLine((line) => {
      const message = tryParseJson(line)
      if (isObject(message) && message.jsonrpc === '2.0') this.onmessage?.(message as JSONRPCMessage)
      else if (line.trim())
        onBroken(`printed ${printable(show(line, 120))} on stdout, which is for MCP messages only`)
    })
    void this.child.ended.then((how) => {
      onBroken(how)
      this.onclose?.()
    })
  }

  async start(): Promise<void> {}

  async send(message: JSONRPCMessage): Promise<void> {
    this.child.process.stdin.write(`${JSON.stringify(message)}\n`)
  }

  close(): Promise<void> {
    return this.child.stop()
  }
}
