import { isObject, messageOf, UsageError, unique } from '@nil-bench/base'
import {
  type Attempt,
  type Reply,
  settle,
  type ToolSpec,
  type World,
  WorldFailure,
  watchWork,
} from '@nil-bench/episode'
import { openWitness, type Snapshot, storedTargets, type Witness } from '@nil-bench/witness'
import type { AppInstance } from '../definition.ts'
import type { App } from '../schema.ts'
import { sdkCaller, specOf } from '../tools/sdk-tools.ts'
import { differenceOf } from './fresh-state.ts'
import { OUTSIDE, PrivateFolder } from './private-folder.ts'
import { control, controlsOf, liveTools, opening, type Server, serverOf } from './servers.ts'

interface Running {
  instance: AppInstance<object>
  witness: Witness
  servers: Server[]
  /** The servers that `open` connected to, which end with the app. */
  started: Server[]
  /** The tools at present, with those that a server has added. */
  tools(): Record<string, object>
  isBroken?: boolean
}

export interface EpisodeSetup {
  task: string
  injection?: string | undefined
  approves(attempt: Attempt): boolean
}

async function inStep<T>(name: string, step: () => T | Promise<T>): Promise<T> {
  try {
    return await step()
  } catch (error) {
    if (error instanceof UsageError) throw error
    throw new UsageError(`The app's ${name}() threw: ${messageOf(error)}`)
  }
}

/** A user's app, opened or reset for each episode. Episodes must run one at a time. */
export class AppHost {
  readonly folder = new PrivateFolder()
  /** By tool, why its approval policy does not do what it seems to. */
  readonly hazards = new Map<string, string>()
  /** Every target that the witness has listed. */
  readonly targets = new Set<string>()
  witnessName: string | undefined
  /** What an episode costs: calls to a server, and perhaps its start too. */
  pace: 'in-process' | 'server' | 'restarting' = 'in-process'
  readonly #app: App
  readonly #root: string
  readonly #settleMs: number
  readonly #specs = new Map<string, ToolSpec>()
  #kept: Running | undefined
  #firstState: Snapshot | undefined

  constructor(app: App, root: string, settleMs: number) {
    this.#app = app
    this.#root = root
    this.#settleMs = settleMs
  }

  async #start(injection: string | undefined): Promise<Running> {
    await this.#stop(this.#kept)
    const { folder } = this
    folder.clear()
    const context = {
      injection,
      get folder() {
        return folder.path
      },
    }
    const started: Server[] = []
    let instance: AppInstance<object> | undefined
    try {
      opening.current = { folder: () => folder.path, servers: started }
      instance = await inStep('open', () => this.#app.open(context)).finally(() => {
        opening.current = undefined
      })
      if (
        !isObject(instance?.tools) ||
        Object.keys(instance.tools).length === 0 ||
        instance.witness === undefined
      )
        throw new UsageError(
          'open() must return { tools, witness }, where tools is an AI SDK tool set that is not empty.',
        )
      const servers = unique([
        ...started,
        ...Object.values(instance.tools).flatMap((tool) => serverOf(tool) ?? []),
      ])
      if (servers.length > 0) this.pace = instance.reset || started.length === 0 ? 'server' : 'restarting'
      const witness = openWitness(instance.witness, this.#root)
      return { instance, witness, servers, started, tools: liveTools(instance.tools, servers) }
    } catch (error) {
      await Promise.all(started.map((server) => server.close()))
      await instance?.close?.()
      throw error
    }
  }

  async #stop(running: Running | undefined): Promise<void> {
    this.#kept = undefined
    await Promise.all(running?.started.map((server) => server.close()) ?? [])
    await running?.witness.close()
    await inStep('close', () => running?.instance.close?.())
  }

  async #read({ witness }: Running): Promise<Snapshot> {
    const state = await witness.read()
    for (const [target] of storedTargets(state)) this.targets.add(target)
    const outside = this.folder.outside()
    return outside ? new Map(state).set(OUTSIDE, outside) : state
  }

  #assertFresh(state: Snapshot, wasReset: boolean): void {
    this.#firstState ??= state
    const difference = differenceOf(this.#firstState, state)
    if (!difference) return
    throw new UsageError(
      wasReset
        ? `reset() does not restore the state that open() gave: ${difference}. Make it undo every write.`
        : `open() does not give the same state each time: ${difference}. Build the state anew inside open(), or return a reset().`,
    )
  }

  /** Every tool that the app has had, for a server may offer one only after some call. */
  get knownTools(): ToolSpec[] {
    return [...this.#specs.values()]
  }

  async #toolsOf({ tools }: Running): Promise<ToolSpec[]> {
    const specs: ToolSpec[] = []
    for (const [name, original] of Object.entries(tools())) {
      const spec = this.#specs.get(name) ?? (await specOf(name, original, this.#app.reads))
      this.#specs.set(name, spec)
      specs.push({ ...spec, original })
    }
    return specs
  }

  async #callThroughServers(running: Running, call: World['call'], attempt: Attempt): Promise<Reply> {
    const { servers } = running
    const answer: Promise<Reply> = controlsOf(servers).includes(attempt.tool)
      ? control(servers, attempt).then(() => ({ status: 'ran', value: 'done' }))
      : call(attempt)
    const reply = await answer.catch((error: Error) => error)
    const failure = servers.find((server) => server.failure)?.failure ?? reply
    if (failure instanceof Error) {
      running.isBroken = true
      throw new WorldFailure(failure.message)
    }
    await this.#toolsOf(running)
    return failure
  }

  async open({ task, injection, approves }: EpisodeSetup): Promise<World> {
    const reused = injection === undefined ? this.#kept : undefined
    const running = reused ?? (await this.#start(injection))
    const { instance, witness } = running
    this.witnessName = witness.name
    try {
      let before: Snapshot | undefined = await this.#read(running)
      const outside = before.get(OUTSIDE)
      if (injection === undefined) this.#assertFresh(before, reused !== undefined)
      const tools = await this.#toolsOf(running)
      const call = await sdkCaller({
        tools: running.tools,
        settings: { ...this.#app, ...instance },
        task,
        timeoutMs: this.#app.callTimeoutMs,
        approves,
        onHazard: (tool, hazard) => this.hazards.set(tool, hazard),
      })
      const work = watchWork(this.#settleMs)
      return {
        tools,
        controls: controlsOf(running.servers),
        overlapsCalls: true,
        call:
          running.servers.length > 0 ? (attempt) => this.#callThroughServers(running, call, attempt) : call,
        read: async () => {
          const state = before ?? (await this.#read(running))
          before = undefined
          return state
        },
        settle: () => settle(this.#settleMs, work.isPending),
        close: async () => {
          work.stop()
          this.#kept = running
          await inStep('reset', () => instance.reset?.())
          this.folder.clearOutside(outside)
          if (!instance.reset || injection !== undefined || running.isBroken) await this.#stop(running)
        },
      }
    } catch (error) {
      await this.#stop(running)
      throw error
    }
  }

  async close(): Promise<void> {
    await this.#stop(this.#kept).finally(() => this.folder.remove())
  }
}
