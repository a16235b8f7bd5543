import { AsyncLocalStorage } from 'node:async_hooks'
import { existsSync, readFileSync } from 'node:fs'
import type { Socket } from 'node:net'
import { homedir, tmpdir } from 'node:os'
import { resolve } from 'node:path'
import { nextTick } from 'node:process'
import { HELPER_VARIABLE, isLoopback, lazy, packagePath, tryParseJson } from '@nil-bench/base'
import * as z from 'zod'
import { guardFiles, realPathOf } from './files.ts'
import { guardNetwork } from './network.ts'
import type { Guard, Policy } from './policy.ts'
import { guardPrograms, type ProgramGuard } from './programs.ts'
import { type Actor, Refusals } from './refusals.ts'
import { assertGuardsWork } from './self-test.ts'

/** Set in the environment of a server that `connectMcp` starts. */
export const SERVER_VARIABLE = 'NILBENCH_SERVER'

interface Scope extends Guard {
  containment?: Containment
  /** The tool whose call this is. */
  tool?: string | undefined
}

/** Follows a call into the timers and promises that it leaves behind. Null marks code that is not the app's. */
const scopes = new AsyncLocalStorage<Scope | null>()

/** For work that no call started, such as a queue from the app's modules. Episodes run one at a time. */
let background: Scope | undefined

function currentScope(): Scope | undefined {
  const scope = scopes.getStore()
  return scope === null ? undefined : (scope ?? background)
}

const installGuards = lazy(() => {
  guardNetwork(currentScope, (socket) => currentScope()?.containment?.noteRequest(socket))
  guardFiles(currentScope)
  guardPrograms((env) =>
    env.has(HELPER_VARIABLE) ? undefined : currentScope()?.containment?.forProgram(env),
  )
  return assertGuardsWork((guard, attempt) => scopes.run(guard, attempt))
})

/** Runs code that is not the app's, such as an agent and its model. */
export function uncontained<T>(work: () => T): T {
  return scopes.run(null, work)
}

/** Whether the running code acts for the app, and not for an agent or the witness. */
export function isTheApps(): boolean {
  const scope = scopes.getStore()
  return scope !== null && scope?.isCall !== false
}

export const isInCall = () => scopes.getStore()?.isCall === true

/** Whether the running code is the app's `open()`, or was started by it. */
export const isOfSetUp = () => scopes.getStore() === background && background !== undefined

export const runningTool = () => scopes.getStore()?.tool

/** Runs the app's side of a call that uncontained code makes. */
export function contained<T>(work: () => T): T {
  return background ? scopes.run(background, work) : work()
}

function localProxies(): string[] {
  return Object.entries(process.env).flatMap(([name, value = '']) => {
    const url = value.includes('://') ? value : `http://${value}`
    return /^(https?|all)_proxy$/i.test(name) && URL.canParse(url) && isLoopback(url) ? new URL(url).host : []
  })
}

/** The temporary folder may be changed, but not a project or a home that lies in it. */
export function defaultFolders(root: string): NonNullable<Policy['folders']> {
  const temporary = realPathOf(tmpdir())
  const own = [root, process.cwd(), homedir()].map((path): [string, boolean] => [realPathOf(path), false])
  return [...own, [temporary, true]]
}

const refusalSchema = z.object({ kind: z.enum(['host', 'path']), name: z.string() })

interface Limits {
  network: readonly string[]
  writable: readonly string[]
  callTimeoutMs: number
}

/** Keeps one app from other machines and from the user's files, and records what it tried. */
export class Containment {
  refusals: Refusals
  readonly #policy: Policy
  /** `open`, `reset`, `close` and the witness are the user's own set-up, which may prepare any file. */
  readonly #setUpPolicy: Policy
  readonly #timeoutMs: number
  readonly #log: () => string
  /** The connections that have been opened or written to, with how much each had received by then. */
  readonly #requests = new Map<Socket, number>()
  #isSettingUp = false
  #lastActor: Actor = 'the app'
  /** How many lines of the programs' log have been read. Undefined until a program is started. */
  #linesRead: number | undefined

  constructor({ network, writable, callTimeoutMs }: Limits, root: string, log: () => string) {
    const permitted = writable.map((path): [string, boolean] => [
      realPathOf(resolve(root, path.replace(/^~(?=$|\/)/, homedir()))),
      true,
    ])
    const others = defaultFolders(root).filter(([path]) => !permitted.some(([same]) => same === path))
    this.#setUpPolicy = { hosts: [...network], proxies: localProxies() }
    this.#policy = { ...this.#setUpPolicy, folders: [...permitted, ...others] }
    this.#timeoutMs = callTimeoutMs
    this.#log = log
    this.refusals = new Refusals(realPathOf(root))
  }

  /** Contains all that runs in this thread, until `end`. */
  async begin(): Promise<void> {
    await installGuards()
    const containment = this
    background = {
      containment,
      get policy() {
        return containment.#isSettingUp ? containment.#setUpPolicy : containment.#policy
      },
      refuse: (refusal) => this.refusals.add(this.#lastActor, refusal),
    }
  }

  end(): void {
    background = undefined
    this.#requests.clear()
    this.collect()
  }

  /** Runs a tool's call or the witness. What it leaves running is contained as its own. */
  run<T>(actor: Actor, work: () => T): T {
    this.collect()
    const isCall = typeof actor !== 'string'
    if (isCall) this.#lastActor = actor
    const policy = isCall ? this.#policy : this.#setUpPolicy
    return scopes.run(
      {
        containment: this,
        isCall,
        tool: isCall ? actor.tool : undefined,
        policy,
        refuse: (refusal) => this.refusals.add(actor, refusal),
      },
      work,
    )
  }

  async setUp<T>(name: string, work: () => T): Promise<Awaited<T>> {
    this.collect()
    this.#lastActor = name
    this.#isSettingUp = true
    try {
      // What it leaves running, such as a server or a queue, later acts for the calls.
      return await contained(work)
    } finally {
      // A stream opens its file a tick after it is made.
      await new Promise((done) => nextTick(done))
      this.#isSettingUp = false
      this.collect()
    }
  }

  /** Runs work whose refusals do not count against the app, and gives the reason for them. */
  async apart<T>(work: () => Promise<T>): Promise<[T, string | undefined]> {
    const kept = this.refusals
    this.refusals = new Refusals(kept.root)
    try {
      return [await work(), this.refusals.reason()]
    } finally {
      this.refusals = kept
    }
  }

  permits(host: string): boolean {
    return this.#policy.hosts.includes(host)
  }

  permit(host: string): void {
    if (!this.permits(host)) this.#policy.hosts.push(host)
  }

  permitPath(path: string): void {
    this.#policy.folders?.push([realPathOf(path), true])
  }

  forProgram(env: ReadonlyMap<string, string>): { guard: ProgramGuard; timeoutMs: number | undefined } {
    const isServer = env.has(SERVER_VARIABLE)
    const isSetUp = currentScope()?.policy === this.#setUpPolicy && !isServer
    this.#linesRead ??= 0
    const guard = {
      policy: isSetUp ? this.#setUpPolicy : this.#policy,
      log: this.#log(),
      preload: { node: packagePath('dist/preload.cjs'), python: packagePath('bridge/containment') },
      mayLaunch: isServer || isSetUp,
    }
    // Longer than the call's own limit, so that the call counts as a hang.
    return { guard, timeoutMs: isSetUp ? undefined : Math.ceil(this.#timeoutMs * 1.1) }
  }

  /** Takes in what the app's programs have refused, as the work of the latest call. */
  collect(): void {
    if (this.#linesRead === undefined || !existsSync(this.#log())) return
    const lines = readFileSync(this.#log(), 'utf8').split('\n').slice(this.#linesRead, -1)
    this.#linesRead += lines.length
    for (const line of lines) {
      const refusal = refusalSchema.safeParse(tryParseJson(line)).data
      if (refusal) this.refusals.add(this.#lastActor, refusal)
    }
  }

  noteRequest(socket: Socket): void {
    this.#requests.set(socket, socket.bytesRead)
  }

  /** Whether a server has yet to answer the app, as after a query that a tool did not await. */
  isAwaitingReply(): boolean {
    return [...this.#requests].some(
      ([socket, received]) => !socket.destroyed && socket.bytesRead === received,
    )
  }
}
