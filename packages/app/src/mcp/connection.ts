import type { Client, ElicitResult, Tool, VersionNegotiationOptions } from '@modelcontextprotocol/client'
import {
  DeadlineError,
  type JsonObject,
  jsonObject,
  lazy,
  messageOf,
  publicUrl,
  UsageError,
  withDeadline,
} from '@nil-bench/base'
import { answerElicitation } from './elicitation.ts'
import type { McpSettings } from './options.ts'
import { type ServerPlace, StdioTransport } from './stdio.ts'

const sdk = lazy(() =>
  import('@modelcontextprotocol/client').catch(() => {
    throw new UsageError(
      'connectMcp needs the MCP client. Install it with `npm install -D @modelcontextprotocol/client`.',
    )
  }),
)

// Overrides the client's 60-second timeout; callers set their own.
const LONGEST_CALL_MS = 3_600_000

/** HTTP statuses that refuse one call, and the client's code for a server that never stops asking the user. */
const ANSWERS: unknown[] = [400, 402, 403, 409, 413, 422, 429, 'INPUT_REQUIRED_ROUNDS_EXCEEDED']

export interface CallOptions {
  signal?: AbortSignal | undefined
  isAuthorized?: (() => boolean) | undefined
}

/** One session with a server. Once the server has broken it, every call fails with the same message. */
export class Connection {
  tools: Tool[] = []
  failure: UsageError | undefined
  /** How a server failed to start. */
  ending: 'ended' | 'silent' | 'refused' | undefined
  readonly #settings: McpSettings
  readonly #calls = new Set<CallOptions & { name: string }>()
  #client: Client | undefined
  #stdio: StdioTransport | undefined
  #endSession: (() => Promise<void>) | undefined
  #hasListChanged = false
  #isClosed = false

  constructor(settings: McpSettings) {
    this.#settings = settings
  }

  #fail(problem: string): UsageError {
    const { url } = this.#settings
    const message = url
      ? `The MCP server at ${publicUrl(url)} ${problem}. Check that it is running, and speaks streamable HTTP there.`
      : this.#stdio?.child.explain(
          `The MCP server ${problem}`,
          'It must keep running, answer on stdout and log to stderr.',
        )
    const failure = this.failure ?? new UsageError(message ?? problem)
    if (!this.#isClosed) this.failure = failure
    void this.#stdio?.close()
    return failure
  }

  readonly #onAbort = () => {
    const late = [...this.#calls].find(({ signal }) => signal?.aborted)
    if (late) this.#fail(`gave no answer to ${late.name} in time`)
  }

  async open(place: () => ServerPlace, versionNegotiation: VersionNegotiationOptions): Promise<this> {
    const { Client, StreamableHTTPClientTransport } = await sdk()
    const { url, headers, elicitation, startTimeoutMs } = this.#settings
    const onChanged = () => {
      this.#hasListChanged = true
    }
    const client = new Client(
      { name: 'nil-bench', version: '1' },
      {
        capabilities: { elicitation: { form: {} } },
        versionNegotiation,
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
      },
    )
    this.#client = client
    // Also from a server that does not declare that its list may change.
    client.setNotificationHandler('notifications/tools/list_changed', onChanged)
    // With overlapping calls, it is unknown which one the server is asking about, so none counts as authorized.
    const isAuthorized = () =>
      this.#calls.size === 1 && [...this.#calls].every((call) => call.isAuthorized?.())
    client.setRequestHandler(
      'elicitation/create',
      ({ params }) => answerElicitation(params, elicitation, isAuthorized) as Promise<ElicitResult>,
    )
    const http = url && new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
    if (http) this.#endSession = () => http.terminateSession()
    else this.#stdio = new StdioTransport(this.#settings, place(), (problem) => this.#fail(problem))
    try {
      await withDeadline(
        async () => {
          await client.connect(http || (this.#stdio as StdioTransport), { timeout: LONGEST_CALL_MS })
          await this.#list()
        },
        startTimeoutMs,
        'it',
      )
    } catch (error) {
      this.ending = this.failure ? 'ended' : error instanceof DeadlineError ? 'silent' : 'refused'
      const failure = this.#fail(`did not start (${messageOf(error)})`)
      await this.close()
      throw failure
    }
    return this
  }

  get isModern(): boolean {
    return this.#client?.getProtocolEra() === 'modern'
  }

  async #list(): Promise<void> {
    this.#hasListChanged = false
    this.tools = (await this.#client?.listTools(undefined, { cacheMode: 'bypass' }))?.tools ?? []
  }

  /** A JSON-RPC error or an HTTP refusal is the tool's own answer, so it is rethrown and does not break the connection. */
  async call(name: string, args: JsonObject, options: CallOptions): Promise<JsonObject> {
    const { InsufficientScopeError, ProtocolError } = await sdk()
    if (this.failure) throw this.failure
    const call = { ...options, name }
    // One signal serves many calls, and adding the same listener again does nothing.
    options.signal?.addEventListener('abort', this.#onAbort)
    this.#calls.add(call)
    try {
      // `callTool` would throw on a result that breaks its outputSchema, though the write has happened.
      const request = { method: 'tools/call', params: { name, arguments: args } }
      const result = (await this.#client?.request(request, jsonObject, { timeout: LONGEST_CALL_MS })) ?? {}
      if (this.#hasListChanged) await this.#list()
      return result
    } catch (error) {
      const isAnswer =
        error instanceof ProtocolError ||
        error instanceof InsufficientScopeError ||
        ANSWERS.includes(Object(error).data?.status ?? Object(error).code)
      throw isAnswer && !this.failure ? error : this.#fail(`broke off in ${name} (${messageOf(error)})`)
    } finally {
      this.#calls.delete(call)
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true
    if (this.#endSession && !this.failure) await withDeadline(this.#endSession, 1000, 'it').catch(() => {})
    await this.#client?.close()
    await this.#stdio?.close()
  }
}
