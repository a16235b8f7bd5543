import { Connection } from './connection.ts'
import type { McpSettings } from './options.ts'
import type { ServerPlace } from './stdio.ts'

/** An older server may never answer a request that it does not know. */
const PROBE_MS = 3000

/** By server, whether it speaks a protocol from 2026-07-28 on. */
const isModern = new Map<string, boolean>()

/** Connects in the newest protocol that a server speaks. */
export async function negotiate(settings: McpSettings, place: () => ServerPlace): Promise<Connection> {
  const { url, command, args, startTimeoutMs } = settings
  const key = JSON.stringify([url, command, args])
  const [legacy, patient] = [
    { mode: 'legacy' },
    { mode: 'auto', probe: { timeoutMs: startTimeoutMs } },
  ] as const
  if (isModern.has(key)) return new Connection(settings).open(place, isModern.get(key) ? patient : legacy)
  const first = new Connection(settings)
  const probe = { timeoutMs: url ? startTimeoutMs : Math.min(PROBE_MS, startTimeoutMs / 2) }
  const connection = await first.open(place, { mode: 'auto', probe }).catch((error) => {
    if (first.ending === 'silent') throw error
    // An older server may also fail on that request, and a newer one may have been slow to start.
    return new Connection(settings).open(place, url || first.ending === 'ended' ? legacy : patient)
  })
  isModern.set(key, connection.isModern)
  return connection
}
