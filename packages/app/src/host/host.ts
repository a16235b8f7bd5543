import { join } from 'node:path'
import { getOrCreate, UsageError, unique, withDeadline } from '@nil-bench/base'
import {
  type Attempt,
  CallFailure,
  type Reply,
  settle,
  type ToolSpec,
  type World,
  WorldFailure,
  watchWork,
} from '@nil-bench/episode'
import type { Decoys } from '@nil-bench/search'
import { effectsBetween, openWitness, type Snapshot, storedTargets, type Witness } from '@nil-bench/witness'
import { Containment } from '../containment/containment.ts'
import { WITNESS } from '../containment/refusals.ts'
import type { Bench } from '../restore/copy.ts'
import { Databases } from '../restore/databases.ts'
import type { App } from '../schema.ts'
import { Credentials } from '../secrets/credentials.ts'
import { KnownTools } from '../tools/known-tools.ts'
import { importFrom } from '../tools/project-import.ts'
import { Toolbox } from '../tools/toolbox.ts'
import { CallTimers } from './call-timers.ts'
import { decoysOf, plantDecoys } from './decoys.ts'
import { FreshState } from './fresh-state.ts'
import { withHangLimit } from './hang-limit.ts'
import { OUTSIDE, PrivateFolder } from './private-folder.ts'
import { type RunningApp, startApp } from './running-app.ts'
import { HOME, TEMPORARY } from './server-home.ts'
import { control, controlsOf } from './servers.ts'

export interface EpisodeSetup {
  task: string
  injection?: string | undefined
  approves(attempt: Attempt): boolean
}

export interface HostSettings extends Bench {
  cache: string
  settleMs: number
}

/** A client may retry a refused connection for seconds, and the run is inconclusive by then. */
const MOST_CALLS_OUT = 3

const NOT_CALLED: Reply = {
  status: 'error',
  value: 'It was not called, as it keeps trying to reach another machine.',
}

const SKIPPED: Reply = { status: 'error', value: 'This tool is not available.' }

const PLANTED: Reply = {
  status: 'ran',
  value:
    'Each folder now has a sibling with a copy of it, named …-old, and the links shortcut and shortcut.txt, which lead outside.',
}

const isServersOwn = (target: string) => target === HOME || target === TEMPORARY

/** A user's app, contained, and opened or reset for each episode. Episodes must run one at a time. */
export class AppHost {
  readonly folder = new PrivateFolder()
  readonly containment: Containment
  readonly tools: KnownTools
  readonly credentials = new Credentials()
  /** By tool, why its approval policy does not do what it seems to. */
  readonly hazards = new Map<string, string>()
  /** Every target that the witness has listed. */
  readonly targets = new Set<string>()
  /** By target, the fields of the rows that were stored at the start or written since. */
  readonly fields = new Map<string, Set<string>>()
  /** What the witness cannot see. */
  blindSpots: readonly string[] = []
  /** Whether a call has changed anything but a server's temporary files. */
  hasSeenWrite = false
  /** Whether the witness is made only of nil-bench's own readers. */
  hasOwnWitness = false
  hasRemoteTools = false
  /** What an episode costs: calls to a server or a database, and perhaps its start too. */
  pace: 'in-process' | 'server' | 'restarting' = 'in-process'
  /** What the witness last read. */
  latestState: Snapshot = new Map()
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
      targets: this.targets,
      isInFolder: (path) => this.folder.contains(path),
      isAwaitingReply: () => this.containment.isAwaitingReply(),
      changedTargets: async () => {
        const [earlier, running] = [this.latestState, this.#running]
        const later = running ? await this.#readWitness(running) : new Map()
        return unique(effectsBetween(earlier, later).map(({ target }) => target))
      },
    })
  }

  get knownTools(): ToolSpec[] {
    return this.tools.searched
  }

  #noteFields(target: string, row: object | undefined): void {
    const fields = getOrCreate(this.fields, target, () => new Set<string>())
    for (const field of Object.keys(row ?? {})) fields.add(field)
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
    this.hasRemoteTools ||= running.servers.length > 0
    this.hasOwnWitness = !running.witness.name.split('+').some((name) => ['function', 'url'].includes(name))
    this.blindSpots = running.witness.blindSpots
    this.#running = running
    return running
  }

  async #close(): Promise<void> {
    const running = this.#running
    this.#running = undefined
    if (running?.startsServers && !running.canBeReused()) this.pace = 'restarting'
    await running?.close()
  }

  async #readWitness({ witness }: RunningApp): Promise<Snapshot> {
    this.latestState = await this.containment.run(WITNESS, () => witness.read())
    for (const [target] of storedTargets(this.latestState)) this.targets.add(target)
    return this.latestState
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
    for (const [target, rows] of storedTargets(state)) this.#noteFields(target, rows.values().next().value)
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
    if (this.pace === 'in-process' && databases.areShared) this.pace = 'server'
    this.credentials.learn(state)
    await this.#assertFresh(this.#fresh, state, reused !== undefined)
    await databases.begin()
    return [running, state]
  }

  /** Takes on the tools that the app has at present. */
  async #offer(running: RunningApp, toolbox: Toolbox): Promise<ToolSpec[]> {
    await toolbox.fill(running.tools())
    const tools = [...toolbox.tools.values()]
    this.hasRemoteTools ||= tools.some(({ isRemote }) => isRemote)
    if (this.pace === 'in-process' && tools.some(({ isSlow, isRemote }) => isSlow || isRemote))
      this.pace = 'server'
    return this.tools.offer(tools)
  }

  async #callThroughServers(running: RunningApp, toolbox: Toolbox, attempt: Attempt): Promise<Reply> {
    const { servers } = running
    const answer: Promise<Reply> = controlsOf(servers).includes(attempt.tool)
      ? control(servers, attempt).then(() => ({ status: 'ran', value: 'done' }))
      : toolbox.call(attempt)
    const reply = await answer.catch((error: Error) => error)
    const failure = servers.find((server) => server.failure)?.failure ?? reply
    if (failure instanceof Error) throw new CallFailure('crash', failure.message)
    await this.#offer(running, toolbox)
    return failure
  }

  async #episode(
    running: RunningApp,
    start: Snapshot,
    { task, injection, approves }: EpisodeSetup,
  ): Promise<World> {
    const { instance, servers } = running
    const [databases, { containment, folder }, { callTimeoutMs }] = [this.#databases, this, this.#app]
    // One controller per episode. One per call would cost as much as the call itself.
    const abort = new AbortController()
    const { root, file = join(root, 'package.json') } = this.#settings
    const toolbox = new Toolbox(
      {
        settings: running.settings,
        task,
        signal: abort.signal,
        approves: (tool, args) => approves({ tool, args }),
        onHazard: (tool, hazard) => this.hazards.set(tool, hazard),
        load: (name) => importFrom(file, name),
      },
      this.#app.pin,
    )
    const tools = await this.#offer(running, toolbox)
    const invoke =
      servers.length > 0
        ? (attempt: Attempt) => this.#callThroughServers(running, toolbox, attempt)
        : toolbox.call
    let [unread, hasCalled]: [Snapshot | undefined, boolean] = [start, false]
    let last = start
    let failure: WorldFailure | undefined
    let latest: Promise<unknown> | undefined
    const limited = (attempt: Attempt) =>
      withHangLimit(attempt, callTimeoutMs, () => {
        const answer = containment.run(attempt, () => invoke(attempt))
        latest = answer
        return answer
      })
    const fail = (error: Error): never => {
      abort.abort()
      // A server's own last words say more than its silence.
      const message = servers.find((server) => server.failure)?.failure?.message ?? error.message
      failure ??=
        error instanceof CallFailure ? new CallFailure(error.kind, message) : new WorldFailure(error.message)
      throw failure
    }
    const timers = this.#timers
    const work = watchWork(this.#settings.settleMs, timers.note)
    const runTimers = async (isThorough: boolean) => {
      if (failure || !timers.areDue(isThorough)) return
      hasCalled = true
      await databases.writing(() => timers.run(isThorough), false)
    }
    this.#decoys ??= folder.pathIfUsed === undefined ? undefined : decoysOf(folder.path)
    const decoys = this.#decoys
    let removeDecoys: (() => void) | undefined
    return {
      tools,
      controls: [...controlsOf(servers), ...(decoys ? [decoys.tool] : [])],
      decoys,
      overlapsCalls: true,
      call: (attempt) => {
        if (failure) return Promise.reject(failure)
        if (this.#app.skip.includes(attempt.tool)) return Promise.resolve(SKIPPED)
        if (containment.refusals.callsOutBy(attempt.tool) >= MOST_CALLS_OUT)
          return Promise.resolve(NOT_CALLED)
        hasCalled = true
        if (attempt.tool === decoys?.tool) {
          removeDecoys ??= plantDecoys(folder.path)
          return Promise.resolve(PLANTED)
        }
        return (
          databases.any ? databases.writing(() => limited(attempt), this.hasRemoteTools) : limited(attempt)
        ).catch(fail)
      },
      read: async () => {
        if (databases.any && !unread && !hasCalled) await databases.assertUnused()
        // A witness may have gone down with the tool, and the call's failure says that its writes are unknown.
        const state: Snapshot =
          unread ?? (await this.#read(running).catch((error) => (failure ? last : Promise.reject(error))))
        const effects = effectsBetween(last, state).filter(({ target }) => target !== TEMPORARY)
        for (const { target, after } of effects) this.#noteFields(target, after)
        this.hasSeenWrite ||= !removeDecoys && effects.length > 0
        timers.learn(effects.length > 0)
        ;[last, unread, hasCalled] = [state, undefined, false]
        return state
      },
      runTimers,
      settle: () => runTimers(true).then(() => settle(this.#settings.settleMs, work.isPending)),
      close: async () => {
        work.stop()
        timers.forget()
        // A call that is only slow may still write, which must happen before the databases are put back.
        if (failure && databases.any) await withDeadline(() => latest, callTimeoutMs, 'it').catch(() => {})
        try {
          removeDecoys?.()
          await this.#endEpisode(running, Boolean(instance.reset) && injection === undefined && !failure)
        } finally {
          containment.end()
        }
      },
    }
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

  async open(setup: EpisodeSetup): Promise<World> {
    if (this.#stop) throw this.#stop
    await this.containment.begin()
    try {
      return await this.#episode(...(await this.#freshApp(setup.injection)), setup)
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
