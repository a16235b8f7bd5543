import type { Tool as ListedTool } from '@modelcontextprotocol/client'
import {
  isLoopback,
  type Json,
  type JsonObject,
  keepSecretsWithin,
  keepSecretVariables,
  publicUrl,
  UsageError,
  validate,
} from '@nil-bench/base'
import { unwrapped } from '@nil-bench/episode'
import { SERVER_VARIABLE } from '../containment/containment.ts'
import { PrivateFolder } from '../host/private-folder.ts'
import { IS_AUTHORIZED, opening, SERVER, type Server, type Surroundings } from '../host/servers.ts'
import type { Connection } from './connection.ts'
import { negotiate } from './negotiation.ts'
import { type McpOptions, type McpSettings, optionsSchema } from './options.ts'
import type { ServerPlace } from './stdio.ts'

export { copyFolder, rememberFolder } from './folders.ts'
export type { Elicitation, ElicitationAnswer, McpOptions } from './options.ts'

/** A server's JSON Schema as a Standard Schema. It lets anything through, as the server validates. */
interface ServerSchema {
  '~standard': {
    version: 1
    vendor: 'nil-bench'
    types?: { input: JsonObject; output: JsonObject } | undefined
    validate(value: unknown): { value: JsonObject }
    jsonSchema: Record<'input' | 'output', () => Record<string, unknown>>
  }
}

/** A server's tool, whose result is the server's own: `{ content, structuredContent, isError }`. The AI SDK takes it too. */
export interface McpTool {
  name: string
  description: string
  inputSchema: ServerSchema
  annotations?: ListedTool['annotations']
  execute(args: JsonObject, options?: object): Promise<JsonObject>
  toModelOutput(call: { output: JsonObject }): { type: 'json' | 'error-json'; value: Json }
}

function serverSchema(schema: object): ServerSchema {
  // The AI SDK changes the schema that it is given.
  const copy = () => structuredClone({ ...schema })
  const validate = (value: unknown) => ({ value: Object(value) })
  return {
    '~standard': { version: 1, vendor: 'nil-bench', validate, jsonSchema: { input: copy, output: copy } },
  }
}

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
    this.#connections.unshift(await negotiate(this.#settings, () => this.#place()))
    this.#updateTools()
  }

  #updateTools(): void {
    const listed = this.#connections[0]?.tools ?? []
    if (listed === this.#listed) return
    this.#listed = listed
    for (const name of Object.keys(this.tools)) delete this.tools[name]
    for (const { name, description = '', inputSchema, annotations } of listed) {
      const tool: McpTool = {
        name,
        description,
        inputSchema: serverSchema(inputSchema),
        ...(annotations && { annotations }),
        execute: (args, options) => this.#call(name, args, options),
        toModelOutput: ({ output }) => ({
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
    this.#updateTools()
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
 * Connects to an MCP server, and gives its tools by name. Inside an app's `open()`, the server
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
