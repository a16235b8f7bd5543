import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { jsonObject, UsageError } from '@nil-bench/base'
import type { AdapterFactory, SubjectHints } from '@nil-bench/checks/subject'
import type { Ignore, ReadBackend } from '@nil-bench/witness'
import * as z from 'zod'
import { fn, path, url } from './fields.ts'

/** The adapter under test. Give one of `url`, `command`, `module` and `factory`. */
export interface AdapterConfig extends SubjectHints {
  /** An adapter that is running already. */
  url?: string
  /**
   * An adapter to start, restart and stop. It must listen on `{port}`, which is also in `$PORT`.
   * A list is run as it is, and a string by the system's shell.
   */
  command?: string | readonly string[]
  /** A module whose default export is an `AdapterFactory` or an `InProcessAdapter`. */
  module?: string
  factory?: AdapterFactory
  /** The command's folder. Default: the vitest root. */
  cwd?: string
  /** Added to the command's environment; placeholders are filled in here too. */
  env?: Record<string, string>
  /** Files and folders whose change reruns the suites in watch mode. Default: `cwd`, and the folders of the command's scripts. */
  watch?: readonly string[]
  /** The agent's bearer token. For a command, `{token}` is this or a fresh one. */
  token?: string | undefined
  /** The owner's bearer token, to approve what the adapter parks. For a command, `{ownerToken}`. */
  ownerToken?: string | undefined
  /**
   * The adapter's HTTP backend. nil-bench puts a proxy in front of it, through which it makes writes slow,
   * fail or lose a field. A command finds the proxy at `{backend}`.
   */
  backend?: string | undefined
  /** The proxy's port, for an adapter at `url` that you point at it yourself. */
  proxyPort?: number
  /** The envelope's grant. Default: `nil-bench`. */
  grant?: string
  /** The envelope's workspace. Default: `nil-bench`. */
  workspace?: string
  /** Allows a URL that is not on loopback. Default: false. */
  allowRemote?: boolean
  /** For each request. Default: 10 seconds. */
  timeoutMs?: number
  /** For the command to begin answering. Default: 30 seconds. */
  startTimeoutMs?: number
}

/** An independent reader of the adapter's backend. Give one of `url`, `sqlite` and `read`. */
export interface WitnessConfig {
  /** A GET that answers `{"<target>": [record, ...]}`. */
  url?: string
  /** The bearer token for `url`. */
  token?: string | undefined
  /** A SQLite file. */
  sqlite?: string
  read?: ReadBackend
  ignore?: Ignore
}

const isUrl = (text: string) => /^[a-z][a-z\d+.-]+:\/\/|^(localhost|[\d.]+):\d+/i.test(text)

/** Expands a string or function shorthand to its object form. */
export function spelledOut(value: unknown, pathKey: string, functionKey: string): unknown {
  if (typeof value === 'string') return { [isUrl(value) ? 'url' : pathKey]: value }
  return typeof value === 'function' ? { [functionKey]: value } : value
}

export const adapterSchema = z.strictObject({
  url: url.optional(),
  command: z.union([path, z.array(z.string()).min(1)]).optional(),
  module: path.optional(),
  factory: fn<AdapterFactory>().optional(),
  cwd: path.default('.'),
  env: z.record(z.string(), z.string()).default({}),
  watch: z.array(path).optional(),
  token: z.string().optional(),
  ownerToken: z.string().optional(),
  backend: url.optional(),
  proxyPort: z.int().min(1).max(65535).optional(),
  grant: z.string().optional(),
  workspace: z.string().optional(),
  allowRemote: z.boolean().default(false),
  timeoutMs: z.number().positive().default(10_000),
  startTimeoutMs: z.number().positive().default(30_000),
  settleMs: z.number().min(0).max(60_000).default(500),
  samples: z.record(z.string(), jsonObject).optional(),
  verbs: z.record(z.string(), jsonObject).optional(),
  targets: z.array(z.string()).optional(),
} satisfies Record<keyof AdapterConfig, z.ZodType>)

export const witnessSchema = z.strictObject({
  url: url.optional(),
  token: z.string().optional(),
  sqlite: path.optional(),
  read: fn<ReadBackend>().optional(),
  ignore: z
    .strictObject({ fields: z.array(z.string()).optional(), targets: z.array(z.string()).optional() })
    .optional(),
} satisfies Record<keyof WitnessConfig, z.ZodType>)

export type AdapterSettings = z.output<typeof adapterSchema>

export const ADAPTER_SOURCES = ['url', 'command', 'module', 'factory'] as const
export const WITNESS_SOURCES = ['url', 'sqlite', 'read'] as const

/** Keys with a default, or from a variable that may be set for another command. */
const ALWAYS_THERE = [
  'cwd',
  'env',
  'token',
  'ownerToken',
  'allowRemote',
  'timeoutMs',
  'startTimeoutMs',
  'settleMs',
]

function sourcesOf<T extends object>(name: string, config: T, keys: readonly (keyof T & string)[]): number {
  const given = keys.filter((key) => config[key] !== undefined)
  if (given.length > 1) throw new UsageError(`nilBench(): ${name} has both ${given.join(' and ')}. Keep one.`)
  return given.length
}

/** Rejects pipes and devices, as this path is read by code that lacks our size and time limits. */
function notAStream(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (stats && !stats.isFile() && !stats.isDirectory())
    throw new UsageError(`nilBench(): ${path} is a pipe or a device. Name a file.`)
  return path
}

export function resolveSubject(
  adapter: AdapterSettings,
  witness: z.output<typeof witnessSchema>,
  root: string,
) {
  const hasAdapter = sourcesOf('adapter', adapter, ADAPTER_SOURCES) > 0
  if (sourcesOf('witness', witness, WITNESS_SOURCES) > 0 && !hasAdapter) {
    throw new UsageError(
      'A witness is set, and no adapter. Set NIL_BENCH_ADAPTER_URL or the `adapter` option too.',
    )
  }
  // Without this, a URL from an unset variable would quietly test the reference adapter instead.
  if (!hasAdapter && Object.keys(adapter).some((key) => !ALWAYS_THERE.includes(key)))
    throw new UsageError('nilBench(): adapter needs one of url, command, module and factory.')
  const at = (file: string | undefined) => file && notAStream(resolve(root, file))
  return {
    adapter: hasAdapter
      ? { ...adapter, cwd: resolve(root, adapter.cwd), module: at(adapter.module) }
      : undefined,
    witness: { ...witness, sqlite: at(witness.sqlite) },
  }
}
