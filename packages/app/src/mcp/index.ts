import type { Tool as ListedTool } from '@modelcontextprotocol/client'
import {
  isLoopback,
  type JsonObject,
  keepSecretsWithin,
  keepSecretVariables,
  publicUrl,
  UsageError,
  validate,
} from '@nil-bench/base'
import { unwrapped } from '@nil-bench/episode'
import type { Tool } from 'ai'
import { SERVER_VARIABLE } from '../containment/containment.ts'
import { PrivateFolder } from '../host/private-folder.ts'
import { IS_AUTHORIZED, opening, SERVER, type Server, type Surroundings } from '../host/servers.ts'
import { importSdk } from '../tools/sdk-tools.ts'
import { Connection } from './connection.ts'
import { type McpOptions, type McpSettings, optionsSchema } from './options.ts'
import type { ServerPlace } from './stdio.ts'

export { copyFolder, rememberFolder } from './folders.ts'
export type { Elicitation, ElicitationAnswer, McpOptions } from './options.ts'

/** An AI SDK tool whose result is the server's own: `{ content, structuredContent, isError }`. */
export type McpTool = Tool<JsonObject, JsonObject> & { annotations?: ListedTool['annotations'] }

/** A connected MCP server. */
export interface McpConnection {
  /** Its tools, kept up to date when the server changes its list. */
  tools: Record<string, McpTool>
  /** Ends the session, and the server with its children if nil-bench started it. */
  close(): Promise<void>
}

const hostOf = (url: string) => new URL(url).hostname.replace(/^\[|\]$/g, '')

function settingsOf(options: McpOptions): McpSettings {
  const settings = validate(optionsSchema, options, 'connectMcp()')
  const { url, allowRemote, env, headers, command = [], args = [] } = settings
  keepSecretVariables({ ...env, ...headers })
  keepSecretsWithin([url ?? [], command, args].flat().join(' '))
  if (url && !isLoopback(url) && !allowRemote && !opening.current?.containment.permits(hostOf(url)))
    throw new UsageError(
      `The MCP server at ${publicUrl(url)} is not on loopback, and its tools would really run. If that is a test system, set allowRemote: true.`,
    )
  return settings
}

class McpServer implements Server {
  readonly tools: Record<string, McpTool> = {}
  readonly restart: Server['restart']
  readonly #settings: McpSettings
  #surroundings: Surroundings | undefined = opening.current
  /** For a server that is started outside `open()`. */
  readonly #ownFolder = new PrivateFolder()
  readonly #workingFolder = opening.current?.folder ?? this.#ownFolder
  /** The newest first. Calls go to that one. */
  #connections: Connection[] = []
  #listed: readonly ListedTool[] = []

  constructor(settings: McpSettings) {
    this.#settings = settings
    this.restart = settings.command ? () => this.#connect(0) : undefined
    this.#permitHost()
  }

  get failure(): Error | undefined {
    return this.#connections[0]?.failure
  }

  #permitHost(): void {
    const { url } = this.#settings
    if (url && !isLoopback(url)) this.#surroundings?.containment.permit(hostOf(url))
  }

  async moveInto(surroundings: Surroundings): Promise<void> {
    const wasElsewhere = this.#surroundings?.containment !== surroundings.containment
    this.#surroundings = surroundings
    this.#permitHost()
    if (this.failure || (wasElsewhere && this.restart)) await this.#connect(0)
  }

  #place(): ServerPlace {
    const cwd = this.#workingFolder.path
    this.#workingFolder.detach()
    return {
      cwd,
      env: { ...(this.#surroundings?.folder ?? this.#ownFolder).home.variables, [SERVER_VARIABLE]: '1' },
    }
  }

  async #connect(kept: number): Promise<void> {
    await Promise.all(this.#connections.splice(kept).map((connection) => connection.close()))
    this.#connections.unshift(await new Connection(this.#settings).open(() => this.#place()))
    await this.#updateTools()
  }

  async #updateTools(): Promise<void> {
    const listed = this.#connections[0]?.tools ?? []
    if (listed === this.#listed) return
    const { jsonSchema } = await importSdk()
    this.#listed = listed
    for (const name of Object.keys(this.tools)) delete this.tools[name]
    for (const { name, description = '', inputSchema, annotations } of listed) {
      const tool: McpTool = {
        description,
        // The server validates, as it would for any client.
        inputSchema: jsonSchema<JsonObject>(inputSchema as object),
        ...(annotations && { annotations }),
        execute: (args: JsonObject, options: object) => this.#call(name, args, options),
        toModelOutput: ({ output }: { output: JsonObject }) => ({
          type: output.isError ? 'error-json' : 'json',
          value: unwrapped(output),
        }),
      }
      // A server may name a tool "__proto__".
      Object.defineProperty(this.tools, name, {
        value: { ...tool, [SERVER]: this },
        enumerable: true,
        configurable: true,
        writable: true,
      })
    }
  }

  async #call(name: string, args: JsonObject, options: object | undefined): Promise<JsonObject> {
    const [connection] = this.#connections
    if (!connection) throw new UsageError('The MCP connection is closed. Call connectMcp() inside open().')
    const { abortSignal: signal, [IS_AUTHORIZED]: isAuthorized } = Object(options)
    const result = await connection.call(name, args, { signal, isAuthorized })
    await this.#updateTools()
    return result
  }

  reconnect(): Promise<void> {
    return this.#connect(1)
  }

  async close(): Promise<void> {
    await Promise.all(this.#connections.splice(0).map((connection) => connection.close()))
    this.#ownFolder.remove()
  }
}

/**
 * Connects to an MCP server, and gives its tools as an AI SDK tool set. Inside an app's `open()`, the server
 * runs in the episode's folder and is closed with the app.
 *
 * @example
 * const { tools, close } = await connectMcp({ command: ['mcp-server-filesystem', folder] })
 */
export async function connectMcp(options: McpOptions): Promise<McpConnection> {
  const server = new McpServer(settingsOf(options))
  opening.current?.servers.push(server)
  try {
    await server.reconnect()
  } catch (error) {
    await server.close()
    throw error
  }
  return { tools: server.tools, close: () => server.close() }
}
