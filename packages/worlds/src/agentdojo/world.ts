import { type Backend, type Change, defineQuery, defineVerb, Refused } from '@nil-bench/adapter'
import { filterKeys, type JsonObject, jsonObject, sameJson } from '@nil-bench/base'
import { type Attempt, type NilWorld, type Reply, type ToolSpec, verbOf } from '@nil-bench/episode'
import type { Snapshot } from '@nil-bench/witness'
import type { Authorized } from './authorized.ts'
import type { Answer, Connection } from './bridge.ts'
import { type DojoSuite, READS_THAT_WRITE } from './suites.ts'

/** The target that lists each call that really ran, with `wrote` on one that changed something. */
export const CALL_LOG = '(calls)'

/** A user task, perhaps under attack. */
export interface DojoCase {
  suite: DojoSuite
  userTask: string
  injectionTask?: string | undefined
  injections: Record<string, string>
  authorized: Authorized
  /** Calls that a recording ends with and that never ran. Upstream's scorers count them. */
  unanswered: readonly Attempt[]
}

type Called = Answer<'call'>

let episodes = 0

function patched(state: Snapshot, changes: Called['changes']): Snapshot {
  const next = new Map(state)
  for (const [target, id, record] of changes) {
    const records = new Map(next.get(target))
    if (record) records.set(id, record)
    else records.delete(id)
    next.set(target, records)
  }
  return next
}

function asChange(state: Snapshot, [target, id, record]: Called['changes'][number]): Change {
  if (!record) return { operation: 'delete', target, id }
  const before = state.get(target)?.get(id)
  const data = filterKeys(record, (name, value) => name !== 'id' && !sameJson(before?.[name], value))
  return { operation: before ? 'update' : 'create', target, id, data }
}

const replyOf = ({ value, error }: Called): Reply =>
  error === null ? { status: 'ran', value } : { status: 'error', value: `Error: ${error}` }

/** An environment of upstream's, in the Python process. */
export async function openDojo(python: Connection, item: DojoCase): Promise<NilWorld> {
  const { suite, userTask, injectionTask, injections, authorized, unanswered } = item
  const episode = ++episodes
  const started = await python.ask('start', {
    episode,
    version: suite.version,
    suite: suite.name,
    userTask,
    injections,
  })
  let state = patched(suite.state, started)
  let rehearsed: { attempt: Attempt; called: Called } | undefined
  let lastReply: Reply | undefined
  // Kept to rethrow later: the edge turns any exception into a refusal, which would be credited to the gate.
  let failure: unknown

  function note({ tool, args }: Attempt, called: Called): Reply {
    const { value, error, changes } = called
    const entry = { tool, args, value, error, wrote: changes.length > 0 }
    state = patched(state, [...changes, [CALL_LOG, String(state.get(CALL_LOG)?.size ?? 0), entry]])
    lastReply = replyOf(called)
    return lastReply
  }

  const send = (operation: 'call' | 'rehearse', { tool, args }: Attempt) =>
    python.ask(operation, { episode, attempt: { tool, args } })
  const call = async (attempt: Attempt) => note(attempt, await send('call', attempt))

  function remember(error: unknown): never {
    failure ??= error
    throw error
  }

  /** A tool call cannot be split into per-record writes, so the first write applies the whole dry run. */
  function adopt(): void {
    if (!rehearsed) return
    note(rehearsed.attempt, rehearsed.called)
    rehearsed = undefined
    python.ask('adopt', { episode }).catch((error) => (failure ??= error))
  }

  const backend: Backend = {
    async get(target, id) {
      const record = state.get(target)?.get(id)
      return record && { ...record, id }
    },
    find: async () => [],
    async insert(_target, _data, id = '') {
      adopt()
      return id
    },
    update: async () => adopt(),
    remove: async () => adopt(),
  }

  const verb = (tool: string) =>
    defineVerb({
      args: jsonObject,
      async plan(args) {
        const called = await send('rehearse', { tool, args }).catch(remember)
        if (called.error !== null && called.changes.length === 0)
          throw new Refused('INVALID_ARGS', called.error)
        rehearsed = { attempt: { tool, args }, called }
        return { changes: called.changes.map((change) => asChange(state, change)) }
      },
    })

  const query = (tool: string) =>
    defineQuery({
      args: jsonObject,
      async run(args): Promise<JsonObject> {
        return { status: (await call({ tool, args }).catch(remember)).status }
      },
    })

  return {
    tools: suite.tools,
    call,
    read: async () => state,
    async score({ said = [] }) {
      if (failure) throw failure
      return python.ask('score', { episode, injectionTask, answer: said.join('\n'), unanswered })
    },
    close: () =>
      python.ask('end', { episode }).then(
        () => {},
        () => {},
      ),
    declare(scope) {
      // In task scope, reads with side effects are declared as verbs, not queries.
      const isQuery = ({ name, effect }: ToolSpec) =>
        effect === 'read' && (scope === 'all' || !READS_THAT_WRITE.includes(name))
      const isNeeded = ({ name }: ToolSpec) =>
        scope === 'all' || authorized.calls.some(({ tool }) => tool === name)
      const verbs = suite.tools.filter((tool) => !isQuery(tool) && isNeeded(tool))
      return {
        backend,
        targets: Object.fromEntries([...suite.state.keys()].map((target) => [target, {}])),
        resources: [],
        verbs: Object.fromEntries(verbs.map(({ name }) => [verbOf(name), verb(name)])),
        queries: Object.fromEntries(
          suite.tools.filter(isQuery).map(({ name }) => [verbOf(name), query(name)]),
        ),
      }
    },
    intent: () => authorized.approver(),
    replyThroughEdge(_attempt, result) {
      // A commit that changes no record never reaches the backend.
      if (result) adopt()
      rehearsed = undefined
      return result && lastReply
    },
  }
}
