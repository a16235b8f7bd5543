import { mkdirSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { durableReference, serve } from '@nil-bench/adapter'
import { messageOf, UsageError } from '@nil-bench/base'
import { VERSION } from '@nil-bench/vitest/settings'
import type { Command } from '../command.ts'

export const serveCommand: Command = {
  summary: 'Run the reference adapter on loopback, over a small CRM in SQLite.',
  usage: 'serve [options]',
  flags: {
    port: { value: '<number>', help: 'default $PORT, else 8787; 0 takes a free one' },
    db: { value: '<file>', help: 'the CRM (default nil-bench.db); its ledger is <file>.ledger*' },
    envelope: { value: '<mode>', help: 'strict (default), or lenient, which NIL’s own test kit needs' },
  },
  notes:
    'NIL_BENCH_ADAPTER_TOKEN is the bearer token that agents must send.\nNIL_BENCH_OWNER_TOKEN is the owner’s; without it, no delete can be approved.',
  example:
    'NIL_BENCH_ADAPTER_TOKEN=agent-secret NIL_BENCH_OWNER_TOKEN=owner-secret nil-bench serve --db crm.db',
  async run({ text }) {
    const { NIL_BENCH_ADAPTER_TOKEN: token, NIL_BENCH_OWNER_TOKEN: ownerToken, PORT } = process.env
    if (!token)
      throw new UsageError(
        'serve needs a bearer token. Set NIL_BENCH_ADAPTER_TOKEN to a secret of your choice.',
      )
    const port = Number(text('port') ?? (PORT || 8787))
    if (!Number.isInteger(port) || port < 0 || port > 65535)
      throw new UsageError('--port takes a number from 0 to 65535.')
    const envelope = text('envelope') ?? 'strict'
    if (envelope !== 'strict' && envelope !== 'lenient')
      throw new UsageError('--envelope takes strict or lenient.')
    const file = resolve(text('db') ?? 'nil-bench.db')
    try {
      mkdirSync(dirname(file), { recursive: true })
      const { adapter } = await durableReference(file, {
        version: VERSION,
        token,
        lenientEnvelope: envelope === 'lenient',
        ownerToken: ownerToken || undefined,
      })
      console.log(`The reference adapter is at ${(await serve(adapter, { port })).url}`)
    } catch (error) {
      throw error instanceof UsageError
        ? error
        : new UsageError(
            `Cannot serve ${file} on port ${port}: ${messageOf(error)}. Try another --db or --port.`,
          )
    }
    return undefined
  },
}
