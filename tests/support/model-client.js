import { join } from 'node:path'
import { Gateway, resolveModel } from '@nil-bench/agents'
import { closing, scratchFolder } from './fixtures.js'
import { modelServer } from './model-server.js'
import { REPO } from './project.js'

/** A live model on a server of this test's own. */
export async function clientOn(answer) {
  const { baseUrl, requests } = closing(await modelServer(answer))
  const gateway = new Gateway(resolveModel('mock', baseUrl, {}), {
    cache: scratchFolder(),
    concurrency: 1,
    retries: 0,
    timeoutMs: 20_000,
  })
  return { client: { gateway, sampling: {}, seed: 1 }, requests }
}

export const commandAgent = (...args) => ({
  command: [process.execPath, join(REPO, 'tests/support/command-agent.js'), ...args],
})
