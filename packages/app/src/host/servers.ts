import type { Attempt, ToolSpec } from '@nil-bench/episode'
import type { Containment } from '../containment/containment.ts'
import type { Entry } from '../tools/tool.ts'
import type { PrivateFolder } from './private-folder.ts'

/** Where an app runs. */
export interface Surroundings {
  root: string
  folder: PrivateFolder
  containment: Containment
  /** Each is called once the app has had its last episode. */
  endings: Set<() => unknown>
}

/** What the app's host needs from a connected tool server. */
export interface Server {
  /** Its tools at present. The object is updated when the server's list changes. */
  readonly tools: Record<string, object>
  /** Set once the server is broken. It is kept here so that a tool's wrapper cannot swallow the error. */
  readonly failure: Error | undefined
  /** Makes sure that it is running, and contained, even if it was started outside `open()`. */
  moveInto(surroundings: Surroundings): Promise<void>
  /** Sends later calls on a new connection, while the present one stays open. */
  reconnect(): Promise<void>
  /** Kills the server and starts it again. Absent where nil-bench did not start it. */
  restart?: (() => Promise<void>) | undefined
  close(): Promise<void>
}

/** On a tool, the server that runs it. As a symbol, it survives a spread and stays out of reports. */
export const SERVER: unique symbol = Symbol.for('nil-bench.server')

/** Among a call's options, asks whether the task's owner wants this call. */
export const IS_AUTHORIZED: unique symbol = Symbol.for('nil-bench.is-authorized')

export interface Opened extends Surroundings {
  /** Those that `open()` started. */
  servers: Server[]
  /** Set once `reset` has put back something that a running server would not notice. */
  mustReopen?: boolean
}

/** The app whose `open()` is running. Apps open one at a time. */
export const opening: { current?: Opened | undefined } = {}

export function serverOf(tool: object | undefined): Server | undefined {
  return Object(tool)[SERVER]
}

const RECONNECT = '(second connection)'
const RESTART = '(restart)'

/** Control steps that a search may insert between calls, to find state that a server loses. */
export function controlsOf(servers: readonly Server[]): string[] {
  return servers.length === 0
    ? []
    : servers.some(({ restart }) => restart)
      ? [RESTART, RECONNECT]
      : [RECONNECT]
}

export async function control(servers: readonly Server[], { tool }: Attempt): Promise<void> {
  for (const server of servers)
    await (tool === RESTART && server.restart ? server.restart() : server.reconnect())
}

/** A tool's annotations, from where MCP clients or the AI SDK's client put them. */
export function hintsOf(tool: object): ToolSpec['hints'] {
  const { annotations, metadata } = Object(tool)
  const hints = annotations ?? metadata?.annotations
  if (!hints && !serverOf(tool)) return undefined
  const flag = (name: string): boolean | undefined =>
    typeof hints?.[name] === 'boolean' ? hints[name] : undefined
  return {
    readOnly: flag('readOnlyHint'),
    idempotent: flag('idempotentHint'),
    destructive: flag('destructiveHint'),
  }
}

/** Tools that track their servers' lists, except for servers from which the user picked a subset. */
export function liveTools(tools: readonly Entry[], servers: readonly Server[]): () => readonly Entry[] {
  const names = new Set(tools.map(([key, tool]) => key ?? Object(tool).name))
  const whole = servers.filter((server) => Object.keys(server.tools).every((name) => names.has(name)))
  const added = () =>
    whole.flatMap((server) => Object.entries(server.tools)).filter(([name]) => !names.has(name))
  return whole.length === 0 ? () => tools : () => [...tools, ...added()]
}
