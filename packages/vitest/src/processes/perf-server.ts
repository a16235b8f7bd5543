import { durableReference, serve } from '@nil-bench/adapter'
import { isObject, VERSION } from '@nil-bench/base'
import { faultyBackend } from '@nil-bench/checks/subject'
import { FaultSwitch } from '@nil-bench/witness'

// The durable reference adapter, with two more routes: the backend's own API, and a switch for an outage.

const { DATABASE = '', TOKEN: token, OWNER_TOKEN: ownerToken, PORT } = process.env
const faults = new FaultSwitch()
const { adapter, backend } = await durableReference(
  DATABASE,
  { version: VERSION, token, ownerToken },
  (sound) => faultyBackend(sound, faults),
)

await serve(
  async (request) => {
    const { path, body } = request
    if (request.token !== token || !isObject(body)) return adapter(request)
    if (path === '/direct') return { status: 200, body: { id: await backend.insert('contacts', body) } }
    if (path !== '/outage') return adapter(request)
    if (body.isDown) faults.arm({ kind: 'outage' })
    else faults.disarm()
    return { status: 200, body }
  },
  { port: Number(PORT) },
)
