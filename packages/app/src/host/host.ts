import { join } from 'node:path'
import { UsageError, unique } from '@nil-bench/base'
import type { ToolSpec, World } from '@nil-bench/episode'
import type { Decoys } from '@nil-bench/search'
import { effectsBetween, openWitness, type Snapshot, storedTargets, type Witness } from '@nil-bench/witness'
import { Containment } from '../containment/containment.ts'
import { WITNESS } from '../containment/refusals.ts'
import type { Bench } from '../restore/copy.ts'
import { Databases } from '../restore/databases.ts'
import type { App } from '../schema.ts'
import { Credentials } from '../secrets/credentials.ts'
import { KnownTools } from '../tools/known-tools.ts'
import { CallTimers } from './call-timers.ts'
import { decoysOf } from './decoys.ts'
import { type EpisodeSetup, episodeWorld, type Stage } from './episode-world.ts'
import { FreshState } from './fresh-state.ts'
import { OUTSIDE, PrivateFolder } from './private-folder.ts'
import { type RunningApp, startApp } from './running-app.ts'
import { Seen } from './seen.ts'
import { HOME, TEMPORARY } from './server-home.ts'

export interface HostSettings extends Bench {
  cache: string
  settleMs: number
}

const isServersOwn = (target: string) => target === HOME || target === TEMPORARY

/** A user's app, contained, and opened or reset for each episode. Episodes must run one at a time. */
export class AppHost {
  readonly folder = new PrivateFolder()
  readonly containment: Containment
  readonly tools: KnownTools
  readonly credentials = new Credentials()
  readonly seen = new Seen()
  readonly #app: App
  readonly #settings: HostSettings
  readonly #databases: Databases
  /** Connecting to a database server and reading its catalogue cost as much as ten calls. */
  readonly #lasting = new Map<string, Witness>()
  readonly #timers = new CallTimers()
  /** Ends what serves every `open()`, such as a Python process. */
  readonly #endings = new Set<() => unknown>()
  #running: RunningApp | undefined
  #fresh: FreshState | undefined
  #decoys: Decoys | undefined
  #isConfirmed = false
  /** Why the app cannot be opened again. */
  #stop: unknown

  constructor(app: App, settings: HostSettings) {
    const { root, file, config, cache, settleMs } = settings
    this.#app = app
    this.#settings = settings
    this.tools = new KnownTools(app)
    this.containment = new Containment(app, root, () => this.folder.pathFor('refusals.jsonl'))
    this.#databases = new Databases({
      cache,
      settleMs,
      bench: { root, file, config },
      targets: this.seen.targets,
      isInFolder: (path) => this.folder.contains(path),
      isAwaitingReply: () => this.containment.isAwaitingReply(),
      changedTargets: async () => {
        const [earlier, running] = [this.seen.latestState, this.#running]
        const later = running ? await this.#readWitness(running) : new Map()
        return unique(effectsBetween(earlier, later).map(({ target }) => target))
      },
    })
  }

  get knownTools(): ToolSpec[] {
    return this.tools.searched
  }

  headersOf(request: string): string[] {
    return this.#running?.requests.headersOf(request) ?? []
  }

  async #start(injection: string | undefined): Promise<RunningApp> {
    await this.#close()
    const { folder, containment } = this
    const running = await this.#timers.duringOpen(() =>
      startApp(
        this.#app,
        { root: this.#settings.root, folder, containment, endings: this.#endings },
        injection,
        this.#lasting,
      ),
    )
    this.seen.noteStart(running)
    this.#running = running
    return running
  }

  async #close(): Promise<void> {
    const running = this.#running
    this.#running = undefined
    if (running?.startsServers && !running.canBeReused()) this.seen.pace = 'restarting'
    await running?.close()
  }

  async #readWitness({ witness }: RunningApp): Promise<Snapshot> {
    const state = await this.containment.run(WITNESS, () => witness.read())
    this.seen.noteState(state)
    return state
  }

  async #read(running: RunningApp): Promise<Snapshot> {
    const state = await this.#readWitness(running)
    const [outside, home] = [await this.folder.outside(), this.folder.homeIfUsed]
    if (!outside && !home) return state
    return new Map([
      ...state,
      ...(outside ? [[OUTSIDE, outside] as const] : []),
      ...((await home?.read()) ?? []),
    ])
  }

  /** Opens the app with no call, so that the next open shows what its set-up generates and which databases last. */
  async #rehearse(): Promise<FreshState> {
    const running = await this.#start(undefined)
    // This also shows that the witness may be reached, before anything else connects to its database.
    let state = await this.#read(running)
    await this.#databases.adopt(running.witness.databases)
    // PGlite writes its files through Node, and they are put back.
    for (const one of running.witness.databases)
      if (one.kind === 'pglite') this.containment.permitPath(one.path)
    // Another bench file may have been using them until now.
    if (this.#databases.any) state = await this.#read(running)
    for (const [target, rows] of storedTargets(state))
      this.seen.noteFields({ target, after: rows.values().next().value })
    await running.reset()
    if (!running.canBeReused()) await this.#close()
    return new FreshState(state)
  }

  async #assertFresh(fresh: FreshState, state: Snapshot, wasReset: boolean): Promise<void> {
    const difference = fresh.differenceOf(state, isServersOwn)
    if (!difference) return
    if (!wasReset) await this.#databases.assertAsLeft()
    const others = this.#databases.any
      ? ' If somebody else is using the database, stop them; their rows were left.'
      : ' What the tools wrote is still there. nil-bench puts a database back only if its handle, file or URL is the witness.'
    throw new UsageError(
      wasReset
        ? `reset() does not restore the state that open() gave: ${difference}. Make it undo every write.${others}`
        : `open() does not give the same state each time: ${difference}. Build the state anew inside open(), or return a reset().${others}`,
    )
  }

  /** The app on fresh state, with the witness's first read of it. */
  async #freshApp(injection: string | undefined): Promise<[RunningApp, Snapshot]> {
    const databases = this.#databases
    this.#fresh ??= await this.#rehearse()
    await databases.lock()
    if (injection !== undefined) {
      if (!this.#isConfirmed) await this.#freshApp(undefined)
      // The attacker's text is stored by `open`, and must be undone like a tool's write.
      await databases.begin()
      const running = await databases.writing(() => this.#start(injection), true)
      return [running, await this.#read(running)]
    }
    const reused = this.#running
    const running = reused ?? (await this.#start(undefined))
    const state = await this.#read(running)
    if (!this.#isConfirmed) {
      await databases.confirm(running.witness.databases, Boolean(running.instance.reset))
      const url = running.instance.witness
      // Only a database that outlives `open()`, and that nil-bench is connected to anyway.
      if (
        typeof url === 'string' &&
        running.witness.databases.some((one) => 'url' in one) &&
        databases.areShared
      )
        this.#lasting.set(url, openWitness(url, this.#settings.root))
    }
    this.#isConfirmed = true
    if (databases.areShared) this.seen.noteSlowCalls()
    this.credentials.learn(state)
    await this.#assertFresh(this.#fresh, state, reused !== undefined)
    await databases.begin()
    return [running, state]
  }

  async #endEpisode(running: RunningApp, isReused: boolean): Promise<void> {
    if (!isReused) await running.stopServers()
    const isUndone = await this.#databases.undo(running.witness.databases).then(
      () => true,
      () => false,
    )
    await running.reset()
    if (isReused && isUndone && running.canBeReused()) return this.folder.homeIfUsed?.restore()
    await this.#close()
    // A transaction that a tool left open was in the way, and has ended with the app.
    if (!isUndone) await this.#databases.undo([])
  }

  #stageOf(running: RunningApp): Stage {
    const { containment, folder, tools, seen } = this
    const { root, file = join(root, 'package.json'), settleMs } = this.#settings
    return {
      app: this.#app,
      running,
      file,
      settleMs,
      containment,
      folder,
      tools,
      seen,
      databases: this.#databases,
      timers: this.#timers,
      decoys: () => (this.#decoys ??= folder.pathIfUsed === undefined ? undefined : decoysOf(folder.path)),
      read: () => this.#read(running),
      end: (isReused) => this.#endEpisode(running, isReused),
    }
  }

  async open(setup: EpisodeSetup): Promise<World> {
    if (this.#stop) throw this.#stop
    await this.containment.begin()
    try {
      const [running, start] = await this.#freshApp(setup.injection)
      return await episodeWorld(this.#stageOf(running), start, setup)
    } catch (error) {
      if (setup.injection === undefined) this.#stop = error
      await this.#close().finally(() => this.containment.end())
      throw error
    }
  }

  /** Leaves the databases as they were found, for other bench files and runs to use. The app can be opened again. */
  release(): Promise<void> {
    return this.#databases.release()
  }

  async close(): Promise<void> {
    await this.containment.begin()
    try {
      await this.#close().finally(() =>
        Promise.all([
          ...[...this.#endings].map((end) => end()),
          this.#databases.close(),
          ...[...this.#lasting.values()].map((witness) => witness.close()),
        ]),
      )
    } finally {
      this.containment.end()
      this.folder.remove()
    }
  }
}
