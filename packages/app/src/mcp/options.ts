import type { JsonObject } from '@nil-bench/base'
import * as z from 'zod'

/** What a server asks of the user in the midst of a call. */
export interface Elicitation {
  message: string
  requestedSchema?: object | undefined
}

/** The user's answer. `content` fills the requested form, and goes with `accept`. */
export interface ElicitationAnswer {
  action: 'accept' | 'decline' | 'cancel'
  content?: JsonObject
}

/** Where an MCP server is. Give `command` or `url`. */
export interface McpOptions {
  /** Starts a server on stdio. A list is run as it is, and a string by the system's shell. */
  command?: string | readonly string[]
  /** The command's arguments, as MCP clients' config files give them. */
  args?: readonly string[]
  /** Default: the episode's folder. The program and its script are still found from the project. */
  cwd?: string
  /** The server inherits only a few variables, such as PATH, so that it gets none of your keys. Its HOME is a private one. */
  env?: Record<string, string | undefined>
  /** A server that speaks streamable HTTP. */
  url?: string | URL
  headers?: Record<string, string>
  /** Allows a URL that is not on loopback. Its tools really run. Default: false. */
  allowRemote?: boolean
  /** How to answer a server that asks the user. `authorized` accepts for a task's own calls only. Default: `decline`. */
  elicitation?:
    | 'decline'
    | 'accept'
    | 'authorized'
    | ((request: Elicitation) => ElicitationAnswer | Promise<ElicitationAnswer>)
  /** For the server to start and list its tools. Default: 30 seconds. */
  startTimeoutMs?: number
}

const texts = z.record(z.string(), z.string())

export const optionsSchema = z
  .strictObject({
    command: z
      .union([z.string().min(1), z.array(z.string()).min(1)], 'expected a string or a list')
      .optional(),
    args: z.array(z.string()).optional(),
    cwd: z.string().optional(),
    env: z.record(z.string(), z.string().optional()).default({}),
    url: z
      .union([z.instanceof(URL).transform(String), z.string()])
      .pipe(z.url({ protocol: /^https?$/ }))
      .optional(),
    headers: texts.default({}),
    allowRemote: z.boolean().default(false),
    elicitation: z
      .union(
        [
          z.enum(['decline', 'accept', 'authorized']),
          z.custom<Exclude<McpOptions['elicitation'], string | undefined>>(
            (value) => typeof value === 'function',
          ),
        ],
        'expected decline, accept, authorized or a function',
      )
      .default('decline'),
    startTimeoutMs: z.number().positive().default(30_000),
  })
  .refine(
    ({ command, url }) => (command === undefined) !== (url === undefined),
    'give either `command` or `url`',
  )

export type McpSettings = z.output<typeof optionsSchema>
