import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { rmSync, writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { UsageError } from '@nil-bench/base'
import type { Guard } from './policy.ts'

/** Proves the hooks on this version of Node. No attempt would leave the machine, or a file, if its hook were dead. */
export async function assertGuardsWork(
  under: (guard: Guard, attempt: () => Promise<unknown>) => Promise<unknown>,
) {
  const file = join(tmpdir(), `nil-bench-${process.pid}.probe`)
  const attempts = {
    connections: () => once(connect(0, '127.0.0.1'), 'connect'),
    // A name that is too long to be sent.
    'look-ups': () => lookup('x'.repeat(64)),
    writes: async () => writeFileSync(file, ''),
  }
  for (const [what, attempt] of Object.entries(attempts)) {
    let isRefused = false
    const policy = { hosts: [], proxies: ['127.0.0.1:0'], folders: [] }
    const refuse = () => {
      isRefused = true
    }
    await under({ policy, refuse }, attempt).catch(() => {})
    if (isRefused) continue
    rmSync(file, { force: true })
    throw new UsageError(
      `nil-bench cannot stop an app's ${what} on Node ${process.versions.node}, so it ran no tool. Use Node 20, 22 or 24.`,
    )
  }
}
