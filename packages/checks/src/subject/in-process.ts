import { keepSecret, UsageError } from '@nil-bench/base'
import { fetchHandler, type NilHandler } from '@nil-bench/protocol'
import { FaultSwitch } from '@nil-bench/witness'
import type { AdapterFactory, Connection, Controls } from './subject.ts'
import { eventSwitch, faultyBackend } from './switches.ts'

/** Behaves like an HTTP server: a throw becomes a 500, and a hang times out. */
function asServer(current: () => NilHandler, timeoutMs: number): NilHandler {
  return (request) =>
    new Promise((resolve, reject) => {
      const timer = setTimeout(
        () =>
          reject(
            new UsageError(`The adapter gave no answer to ${request.path} within ${timeoutMs / 1000} s.`),
          ),
        timeoutMs,
      )
      Promise.resolve(request)
        .then(current())
        .then(resolve, () => resolve({ status: 500, body: 'Internal Server Error' }))
        .finally(() => clearTimeout(timer))
    })
}

export async function connectInProcess(factory: AdapterFactory, timeoutMs: number): Promise<Connection> {
  const controls: Controls = {}
  const events = eventSwitch()
  let ahead = 0
  const adapter = await factory({
    faulty(backend) {
      controls.faults ??= new FaultSwitch()
      return faultyBackend(backend, controls.faults)
    },
    clock() {
      controls.setClockAhead = (ms) => {
        ahead = ms
      }
      return () => Date.now() + ahead
    },
    events() {
      controls.failEvents = events.failEvents
      return async () => {
        if (events.shouldFail()) throw new Error('nil-bench made the event listener fail')
      }
    },
  })
  const first = adapter?.handler ?? (adapter?.fetch && fetchHandler(adapter.fetch.bind(adapter)))
  if (!first)
    throw new UsageError(
      'The adapter module must give { handler } or { fetch }, or a function that returns one of them.',
    )
  let handler = first
  if (adapter.restart) {
    controls.restart = async () => {
      handler = (await adapter.restart?.()) ?? handler
    }
  }
  return {
    handler: asServer(() => handler, timeoutMs),
    credentials: { token: keepSecret(adapter.token), ownerToken: keepSecret(adapter.ownerToken) },
    controls,
    witness: adapter.witness,
    close: async () => adapter.close?.(),
  }
}
