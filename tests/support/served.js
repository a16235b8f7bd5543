import { join } from 'node:path'
import { cleanEnv, REPO, start } from './project.js'

export const CREDENTIALS = { token: 'agent-secret', ownerToken: 'owner-secret' }
export const TOKENS = {
  NIL_BENCH_ADAPTER_TOKEN: CREDENTIALS.token,
  NIL_BENCH_OWNER_TOKEN: CREDENTIALS.ownerToken,
}

/** Waits for a program to print something, and returns the match. */
export async function printed({ seen, child }, pattern, from = 0) {
  for (;;) {
    const match = pattern.exec(seen.output.slice(from))
    if (match) return match
    if (child.exitCode !== null) throw new Error(`It ended without printing ${pattern}:\n${seen.output}`)
    await new Promise((resolve) => setTimeout(resolve, 5))
  }
}

/** `nil-bench serve` on a free port. */
export async function served(db) {
  const server = start(
    process.execPath,
    [join(REPO, 'bin/nil-bench.js'), 'serve', '--port', '0', '--db', db],
    { env: cleanEnv(TOKENS) },
  )
  const [url] = await printed(server, /http:\S+/)
  return { url, close: () => server.child.kill('SIGKILL') && server.done }
}
