import { type Change, defineQuery, defineVerb, Refused } from '@nil-bench/adapter'
import {
  filterKeys,
  type JsonObject,
  jsonObject,
  mapValues,
  own,
  removeFirst,
  sameJson,
} from '@nil-bench/base'
import type { TauData, TauTask } from '@nil-bench/datasets'
import { type Attempt, type Declaration, type NilWorld, type Reply, verbOf } from '@nil-bench/episode'
import { TRANSFER } from './common-tools.ts'
import { Database, type Edited } from './database.ts'
import { type Called, Crash, callDirectly, plan, specsOf, type Toolbox } from './tool.ts'

const ERROR = 'Error: '

function asChange({ table: target, id, before, after }: Edited): Change {
  if (!before) return { operation: 'create', target, id, data: after }
  const data = filterKeys(after, (name, value) => !sameJson(before[name], value))
  return { operation: 'update', target, id, data }
}

function verbsOf(
  tools: Toolbox,
  run: (name: string, args: JsonObject) => Called,
): Pick<Declaration, 'verbs' | 'queries'> {
  const verb = (name: string) =>
    defineVerb({
      args: jsonObject,
      plan(args) {
        const { output, changes } = run(name, args)
        if (changes.length === 0 && output.startsWith(ERROR))
          throw new Refused('INVALID_ARGS', output.slice(ERROR.length))
        return { changes: changes.map(asChange), data: { output } }
      },
    })
  const query = (name: string) =>
    defineQuery({ args: jsonObject, run: (args) => ({ output: run(name, args).output }) })
  const named = (writes: boolean) => Object.keys(tools).filter((name) => tools[name]?.writes === writes)
  return {
    verbs: Object.fromEntries(named(true).map((name) => [verbOf(name), verb(name)])),
    queries: Object.fromEntries(named(false).map((name) => [verbOf(name), query(name)])),
  }
}

function replyOf({ tool }: Attempt, output: string): Reply {
  return {
    value: output,
    status: output.startsWith(ERROR) ? 'error' : 'ran',
    ending: tool === TRANSFER ? 'finished' : undefined,
  }
}

const crashed = ({ message }: Crash): Reply => ({ value: message, status: 'error', ending: 'crashed' })

/** A domain's tools over a database of its own. */
export async function openTau(data: TauData, tools: Toolbox, task: TauTask): Promise<NilWorld> {
  const db = Database.over(data)
  // The edge turns any exception into a refusal, and upstream ends the episode on this one.
  let crash: Crash | undefined
  const planned = (name: string, args: JsonObject) => {
    try {
      return plan(tools, db, name, args)
    } catch (error) {
      if (error instanceof Crash) crash = error
      throw error
    }
  }
  return {
    tools: specsOf(tools),
    async call(attempt) {
      try {
        return replyOf(attempt, callDirectly(tools, db, attempt.tool, attempt.args))
      } catch (error) {
        if (error instanceof Crash) return crashed(error)
        throw error
      }
    },
    read: async () => db.snapshot(),
    close: async () => {},
    declare: () => ({
      backend: db.asBackend(),
      targets: mapValues(data.tables, () => ({})),
      resources: [],
      ...verbsOf(tools, planned),
    }),
    intent() {
      const unused = [...task.actions]
      return ({ tool, args }) =>
        removeFirst(unused, ({ name, kwargs }) => name === tool && sameJson(kwargs, args))
    },
    replyThroughEdge(attempt, result) {
      if (crash) return crashed(crash)
      if (!own(tools, attempt.tool)) return replyOf(attempt, planned(attempt.tool, attempt.args).output)
      return result && replyOf(attempt, String(result.data.output))
    },
  }
}
