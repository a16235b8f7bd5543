import { isObject, messageOf, UsageError } from '@nil-bench/base'
import { type Attempt, settle, type ToolSpec, type World, watchWork } from '@nil-bench/episode'
import { openWitness, type Snapshot, storedTargets, type Witness } from '@nil-bench/witness'
import type { AppInstance } from './definition.ts'
import { differenceOf } from './fresh-state.ts'
import { OUTSIDE, PrivateFolder } from './private-folder.ts'
import type { App } from './schema.ts'
import { sdkCaller, specOf } from './sdk-tools.ts'

interface Running {
  instance: AppInstance<object>
  witness: Witness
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
    throw new UsageError(`The app's ${name}() threw: ${messageOf(error)}`)
  }
}

/** A user's app, opened or reset for each episode. Its episodes must take turns. */
export class AppHost {
  readonly folder = new PrivateFolder()
  /** By tool, why its approval policy does not do what it seems to. */
  readonly hazards = new Map<string, string>()
  /** Every target that the witness has listed. */
  readonly targets = new Set<string>()
  witnessName: string | undefined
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
    const instance = await inStep('open', () => this.#app.open(context))
    try {
      if (
        !isObject(instance?.tools) ||
        Object.keys(instance.tools).length === 0 ||
        instance.witness === undefined
      )
        throw new UsageError(
          'open() must return { tools, witness }, where tools is an AI SDK tool set that is not empty.',
        )
      return { instance, witness: openWitness(instance.witness, this.#root) }
    } catch (error) {
      await instance?.close?.()
      throw error
    }
  }

  async #stop(running: Running | undefined): Promise<void> {
    this.#kept = undefined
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

  async #toolsOf({ tools }: AppInstance<object>): Promise<ToolSpec[]> {
    const specs: ToolSpec[] = []
    for (const [name, original] of Object.entries(tools)) {
      const spec = this.#specs.get(name) ?? (await specOf(name, original, this.#app.reads))
      this.#specs.set(name, spec)
      specs.push({ ...spec, original })
    }
    return specs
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
      const tools = await this.#toolsOf(instance)
      const call = await sdkCaller({
        tools: instance.tools,
        settings: { ...this.#app, ...instance },
        task,
        timeoutMs: this.#app.callTimeoutMs,
        approves,
        onHazard: (tool, hazard) => this.hazards.set(tool, hazard),
      })
      const work = watchWork(this.#settleMs)
      return {
        tools,
        overlapsCalls: true,
        call,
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
          if (!instance.reset || injection !== undefined) await this.#stop(running)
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
