import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { isLoopback, keepSecret, listen, publicUrl, UsageError } from '@nil-bench/base'
import {
  type AdapterFactory,
  type Connection,
  connectInProcess,
  eventSwitch,
  type InProcessAdapter,
  openSubject,
  REFERENCE_HINTS,
  referenceAdapter,
  type Subject,
} from '@nil-bench/checks/subject'
import { adapterRoot, httpHandler } from '@nil-bench/protocol'
import { FaultSwitch, sqliteWitness, startFaultProxy, urlWitness } from '@nil-bench/witness'
import { vi } from 'vitest'
import type { Settings } from '../settings/index.ts'
import type { AdapterSettings } from '../settings/subject.ts'
import { startCommand } from './command.ts'

async function factoryIn(module: string): Promise<AdapterFactory> {
  if (!existsSync(module))
    throw new UsageError(
      `There is no adapter module ${module}. Give its path, a URL with http://, or { command }.`,
    )
  // Through vitest, so that TypeScript works and watch mode follows its imports.
  const { default: exported } = await vi.importActual<{ default: AdapterFactory | InProcessAdapter }>(module)
  return typeof exported === 'function' ? exported : () => exported
}

async function connectCommand(
  adapter: AdapterSettings,
  command: NonNullable<AdapterSettings['command']>,
  backend = '',
): Promise<Connection> {
  const mentions = (name: string) => JSON.stringify([command, adapter.env]).includes(`{${name}}`)
  const fresh = (name: string) => (mentions(name) ? keepSecret(randomUUID()) : undefined)
  const { token = fresh('token'), ownerToken = fresh('ownerToken') } = adapter
  const events = eventSwitch()
  const listener = mentions('events')
    ? await listen((request, response) =>
        request
          .resume()
          .on('end', () => (events.shouldFail() ? response.destroy() : response.writeHead(204).end())),
      )
    : undefined
  const placeholders = {
    token: token ?? '',
    ownerToken: ownerToken ?? '',
    events: listener?.url ?? '',
    backend,
  }
  const running = await startCommand({ ...adapter, command, placeholders }).catch(async (error) => {
    await listener?.close()
    throw error
  })
  return {
    handler: httpHandler(running.url, adapter),
    address: running.url,
    credentials: { token, ownerToken },
    controls: { restart: running.restart, canCrash: true, failEvents: listener && events.failEvents },
    close: () => running.stop().then(listener?.close),
  }
}

function assertMayWrite({ allowRemote }: AdapterSettings, what: string, url: string): void {
  if (isLoopback(url) || allowRemote) return
  throw new UsageError(
    `${what} at ${publicUrl(url)} is not on loopback, and these suites write. If that is a test system, set adapter.allowRemote or NIL_BENCH_ALLOW_REMOTE=1.`,
  )
}

async function connectDirectly(adapter: AdapterSettings, proxy?: string): Promise<Connection> {
  const { url, command, module, factory, token, ownerToken, timeoutMs } = adapter
  if (command) return connectCommand(adapter, command, proxy)
  if (!url) {
    const connection = await connectInProcess(factory ?? (await factoryIn(module ?? '')), timeoutMs)
    return {
      ...connection,
      credentials: {
        token: token ?? connection.credentials.token,
        ownerToken: ownerToken ?? connection.credentials.ownerToken,
      },
    }
  }
  assertMayWrite(adapter, 'The adapter', url)
  return {
    handler: httpHandler(url, { timeoutMs }),
    url: adapterRoot(url),
    address: adapterRoot(url),
    credentials: { token, ownerToken },
    controls: {},
    close: async () => {},
  }
}

async function connect({ adapter, version }: Settings): Promise<Connection> {
  if (!adapter) return connectInProcess(referenceAdapter(version), 10_000)
  const { backend, proxyPort } = adapter
  if (!backend) return connectDirectly(adapter)
  assertMayWrite(adapter, 'The backend', backend)
  if (!proxyPort && !JSON.stringify([adapter.command, adapter.env]).includes('{backend}')) {
    throw new UsageError(
      'adapter.backend is set, and the adapter cannot find its proxy. Use {backend} in the command or its env, or set adapter.proxyPort.',
    )
  }
  const faults = new FaultSwitch()
  const proxy = await startFaultProxy(backend, faults, proxyPort)
  const connection = await connectDirectly(adapter, proxy.url).catch((error) =>
    proxy.close().then(() => Promise.reject(error)),
  )
  return {
    ...connection,
    controls: { ...connection.controls, faults },
    close: () => connection.close().finally(proxy.close),
  }
}

function readerOf({ witness }: Settings) {
  if (witness.url) return urlWitness(witness.url, witness)
  return witness.sqlite ? sqliteWitness(witness.sqlite) : witness.read
}

/** The adapter that the settings name, started if need be, or else the reference adapter. */
export async function startSubject(settings: Settings): Promise<Subject> {
  const { adapter, witness } = settings
  const connection = await connect(settings)
  const credentials = { ...connection.credentials, grant: adapter?.grant, workspace: adapter?.workspace }
  return openSubject(
    { ...connection, credentials },
    adapter ?? REFERENCE_HINTS,
    readerOf(settings),
    witness.ignore,
  )
}
