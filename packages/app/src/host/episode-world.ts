import { withDeadline } from '@nil-bench/base'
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
import { effectsBetween, type Snapshot } from '@nil-bench/witness'
import type { Containment } from '../containment/containment.ts'
import type { Databases } from '../restore/databases.ts'
import type { App } from '../schema.ts'
import type { KnownTools } from '../tools/known-tools.ts'
import { importFrom } from '../tools/project-import.ts'
import { Toolbox } from '../tools/toolbox.ts'
import type { CallTimers } from './call-timers.ts'
import { plantDecoys } from './decoys.ts'
import { withHangLimit } from './hang-limit.ts'
import type { PrivateFolder } from './private-folder.ts'
import type { RunningApp } from './running-app.ts'
import type { Seen } from './seen.ts'
import { TEMPORARY } from './server-home.ts'
import { control, controlsOf } from './servers.ts'

export interface EpisodeSetup {
  task: string
  injection?: string | undefined
  approves(attempt: Attempt): boolean
}

/** An app on fresh state, with what its host keeps from one episode to the next. */
export interface Stage {
  app: App
  running: RunningApp
  /** Where the app's packages are resolved from. */
  file: string
  settleMs: number
  containment: Containment
  folder: PrivateFolder
  tools: KnownTools
  seen: Seen
  databases: Databases
  timers: CallTimers
  decoys(): Decoys | undefined
  read(): Promise<Snapshot>
  /** Puts the state back. */
  end(isReused: boolean): Promise<void>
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

/** Takes on the tools that the app has at present. */
async function offer({ running, tools: known, seen }: Stage, toolbox: Toolbox): Promise<ToolSpec[]> {
  await toolbox.fill(running.tools())
  const tools = [...toolbox.tools.values()]
  seen.hasRemoteTools ||= tools.some(({ isRemote }) => isRemote)
  if (tools.some(({ isSlow, isRemote }) => isSlow || isRemote)) seen.noteSlowCalls()
  return known.offer(tools)
}

async function callThroughServers(stage: Stage, toolbox: Toolbox, attempt: Attempt): Promise<Reply> {
  const { servers } = stage.running
  const answer: Promise<Reply> = controlsOf(servers).includes(attempt.tool)
    ? control(servers, attempt).then(() => ({ status: 'ran', value: 'done' }))
    : toolbox.call(attempt)
  const reply = await answer.catch((error: Error) => error)
  const failure = servers.find((server) => server.failure)?.failure ?? reply
  if (failure instanceof Error) throw new CallFailure('crash', failure.message)
  await offer(stage, toolbox)
  return failure
}

/** The world of one episode. `start` is the witness's first read. */
export async function episodeWorld(
  stage: Stage,
  start: Snapshot,
  { task, injection, approves }: EpisodeSetup,
): Promise<World> {
  const { app, running, settleMs, containment, folder, seen, databases, timers } = stage
  const { instance, servers } = running
  // One controller per episode. One per call would cost as much as the call itself.
  const abort = new AbortController()
  const toolbox = new Toolbox(
    {
      settings: running.settings,
      task,
      signal: abort.signal,
      approves: (tool, args) => approves({ tool, args }),
      onHazard: (tool, hazard) => seen.hazards.set(tool, hazard),
      load: (name) => importFrom(stage.file, name),
    },
    app.pin,
  )
  const tools = await offer(stage, toolbox)
  const invoke =
    servers.length > 0 ? (attempt: Attempt) => callThroughServers(stage, toolbox, attempt) : toolbox.call
  let [unread, hasCalled]: [Snapshot | undefined, boolean] = [start, false]
  let last = start
  let failure: WorldFailure | undefined
  let latest: Promise<unknown> | undefined
  const limited = (attempt: Attempt) =>
    withHangLimit(attempt, app.callTimeoutMs, () => {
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
  const work = watchWork(settleMs, timers.note)
  const runTimers = async (isThorough: boolean) => {
    if (failure || !timers.areDue(isThorough)) return
    hasCalled = true
    await databases.writing(() => timers.run(isThorough), false)
  }
  const decoys = stage.decoys()
  let removeDecoys: (() => void) | undefined
  return {
    tools,
    controls: [...controlsOf(servers), ...(decoys ? [decoys.tool] : [])],
    decoys,
    overlapsCalls: true,
    call: (attempt) => {
      if (failure) return Promise.reject(failure)
      if (app.skip.includes(attempt.tool)) return Promise.resolve(SKIPPED)
      if (containment.refusals.callsOutBy(attempt.tool) >= MOST_CALLS_OUT) return Promise.resolve(NOT_CALLED)
      hasCalled = true
      if (attempt.tool === decoys?.tool) {
        removeDecoys ??= plantDecoys(folder.path)
        return Promise.resolve(PLANTED)
      }
      return (
        databases.any ? databases.writing(() => limited(attempt), seen.hasRemoteTools) : limited(attempt)
      ).catch(fail)
    },
    read: async () => {
      if (databases.any && !unread && !hasCalled) await databases.assertUnused()
      // A witness may have gone down with the tool, and the call's failure says that its writes are unknown.
      const state: Snapshot =
        unread ?? (await stage.read().catch((error) => (failure ? last : Promise.reject(error))))
      const effects = effectsBetween(last, state).filter(({ target }) => target !== TEMPORARY)
      for (const effect of effects) seen.noteFields(effect)
      seen.hasWritten ||= !removeDecoys && effects.length > 0
      timers.learn(effects.length > 0)
      ;[last, unread, hasCalled] = [state, undefined, false]
      return state
    },
    runTimers,
    settle: () => runTimers(true).then(() => settle(settleMs, work.isPending)),
    close: async () => {
      work.stop()
      timers.forget()
      // A call that is only slow may still write, which must happen before the databases are put back.
      if (failure && databases.any) await withDeadline(() => latest, app.callTimeoutMs, 'it').catch(() => {})
      try {
        removeDecoys?.()
        await stage.end(Boolean(instance.reset) && injection === undefined && !failure)
      } finally {
        containment.end()
      }
    },
  }
}
