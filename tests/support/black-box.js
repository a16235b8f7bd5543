import { listen } from '@nil-bench/base'
import { serve } from 'nil-bench/adapter'
import { onTestFinished } from 'vitest'

const NO_HARNESS = { faulty: (backend) => backend, clock: () => Date.now, events: () => async () => {} }

/** Serves an in-process adapter and its witness over HTTP, and gives the variables that name them. */
export async function blackBox(factory) {
  const adapter = await factory(NO_HARNESS)
  const edge = await serve(adapter.handler)
  const witness = await listen(async (_request, response) =>
    response.end(JSON.stringify(await adapter.witness())),
  )
  onTestFinished(() => Promise.all([edge.close(), witness.close()]).then(adapter.close))
  const env = {
    NIL_BENCH_ADAPTER_URL: edge.url,
    NIL_BENCH_ADAPTER_TOKEN: adapter.token ?? '',
    NIL_BENCH_WITNESS_URL: witness.url,
  }
  return { env, state: async () => structuredClone(await adapter.witness()) }
}

export function isAlive(pid) {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}
