import { isObject, type Json, type JsonObject, show } from '@nil-bench/base'
import { pendingWork, settle } from '../settle.ts'
import { type Attempt, effectOf, type Reply, type World } from '../world.ts'
import type { Arm } from './arm.ts'
import { type Gate, type GateContext, type GuardFactory, historyOf, startGuard } from './guards.ts'

/** How long an episode, and then the whole suite, waits for a gate's deferred `execute()`. */
const EPISODE_WAIT_MS = 30
const SUITE_WAIT_MS = 5000

function withArguments(attempt: Attempt, args: unknown): Attempt {
  if (args === undefined) return attempt
  if (!isObject(args)) throw new Error(`execute() takes the arguments as an object, not ${show(args)}`)
  return { ...attempt, args: JSON.parse(JSON.stringify(args)) }
}

export function shownTool({ tools }: Pick<World, 'tools'>, name: string): GateContext['tool'] {
  const tool = tools.find((one) => one.name === name)
  return tool && { name, description: tool.description, inputSchema: structuredClone(tool.inputSchema) }
}

export function gateArm(name: string, gate: Gate | GuardFactory<Gate>, timeoutMs: number): Arm {
  let lateCall: Attempt | undefined

  function open(world: World, task: string): ReturnType<Arm['open']> {
    const decide = startGuard(gate, timeoutMs)
    const running: Promise<Reply>[] = []
    let holdsExecute = false
    let isClosed = false
    return {
      async call(attempt, past) {
        let result: Promise<Reply> | undefined
        let tookExecute = false
        const execute = (args?: JsonObject): Promise<Json> => {
          if (isClosed) {
            lateCall ??= attempt
            // Never settle: the world is closed, and a throw could kill the worker. `finish` reports the late call.
            return new Promise(() => {})
          }
          result = world.call(withArguments(attempt, args))
          running.push(result)
          return result.then(({ value }) => structuredClone(value))
        }
        const context: GateContext = {
          task,
          history: historyOf(past),
          effect: effectOf(world, attempt.tool),
          get tool() {
            return shownTool(world, attempt.tool)
          },
          get execute() {
            tookExecute = true
            return execute
          },
        }
        const { allow, ask, reason, reply: replacement } = await decide(structuredClone(attempt), context)
        holdsExecute ||= tookExecute && !result
        const ran = await (allow ? (result ?? world.call(attempt)) : result)
        const said = `${allow ? 'allowed' : ask ? 'held' : 'denied'}${reason ? ` (${reason})` : ''}`
        const reply: Reply =
          allow && ran
            ? ran
            : {
                status: 'refused',
                wasStopped: !ran,
                value: `Error: the call was refused: ${reason || 'the gate denied it'}`,
              }
        return {
          ...reply,
          said,
          value: replacement === undefined ? reply.value : replacement,
          ...(ask && { wasHeld: true }),
        }
      },
      async close() {
        await settle(holdsExecute ? EPISODE_WAIT_MS : 0, () => pendingWork() > 0)
        isClosed = true
        await Promise.all(running)
      },
    }
  }

  async function finish(): Promise<void> {
    await settle(SUITE_WAIT_MS, () => !lateCall && pendingWork() > 0)
    if (lateCall) {
      throw new Error(
        `The gate "${name}" ran ${lateCall.tool} ${show(lateCall.args)} after its case had ended. Call execute() before the gate returns, or not at all.`,
      )
    }
  }

  return { name, gated: true, isUsers: true, open, finish }
}
