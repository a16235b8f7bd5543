import { type AdapterOptions, type Change, defineQuery, defineVerb, Refused } from '@nil-bench/adapter'
import { filterKeys, type JsonObject, jsonObject, own, sameJson } from '@nil-bench/base'
import { isInState, NilClient, type NilHandler, summarize, toVerb } from '@nil-bench/protocol'
import type { Database, Edited } from './database.ts'
import { Crash, plan, type Toolbox } from './tool.ts'

export type CallTool = (name: string, args: JsonObject) => Promise<string>

const CREDENTIALS = { token: 'agent', ownerToken: 'owner' }

function asChange({ table: target, id, before, after }: Edited): Change {
  if (!before) return { operation: 'create', target, id, data: after }
  return {
    operation: 'update',
    target,
    id,
    data: filterKeys(after, (name, value) => !sameJson(before[name], value)),
  }
}

/** The tools as NIL verbs: each write is proposed, parked, decided and committed, all within one of the agent's turns. */
export function throughNil(
  tools: Toolbox,
  db: Database,
  targets: readonly string[],
  build: (options: AdapterOptions) => NilHandler,
  approves: (name: string, args: JsonObject) => boolean,
): CallTool {
  let crash: Crash | undefined
  const run = (name: string, args: JsonObject) => {
    try {
      return plan(tools, db, name, args)
    } catch (error) {
      crash = error instanceof Crash ? error : undefined
      throw error
    }
  }
  const verbFor = (name: string) =>
    defineVerb({
      args: jsonObject,
      plan(args) {
        const { output, changes } = run(name, args)
        if (changes.length === 0 && output.startsWith('Error: '))
          throw new Refused('INVALID_ARGS', output.slice('Error: '.length))
        return { changes: changes.map(asChange), data: { output } }
      },
    })
  const queryFor = (name: string) =>
    defineQuery({ args: jsonObject, run: (args) => ({ output: run(name, args).output }) })
  const declared = <T>(writes: boolean, define: (name: string) => T) =>
    Object.fromEntries(
      Object.keys(tools).flatMap((name) =>
        tools[name]?.writes === writes ? [[toVerb(name), define(name)]] : [],
      ),
    )
  const adapter = build({
    backend: db.asBackend(),
    targets: Object.fromEntries(targets.map((target) => [target, {}])),
    resources: [],
    verbs: declared(true, verbFor),
    queries: declared(false, queryFor),
    minimumTier: 'HIGH',
    ...CREDENTIALS,
  })
  const client = new NilClient(adapter, CREDENTIALS)
  return async (name, args) => {
    const tool = own(tools, name)
    if (!tool) return `Unknown action ${name}`
    const first = await client[tool.writes ? 'propose' : 'query'](toVerb(name), args)
    if (crash) throw crash
    const answer =
      first.kind === 'proposal'
        ? await client.settle(first, () => approves(name, first.resolved ?? {}))
        : first
    if (answer.kind === 'data') return String(answer.data.output)
    if (isInState(answer, 'executed')) return String(answer.result?.data?.output)
    return `Error: ${(answer.kind === 'refusal' && answer.message) || `the write was ${summarize(answer)}`}`
  }
}
