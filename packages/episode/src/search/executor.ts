import type { Json } from '@nil-bench/base'
import type { Coverage } from '@nil-bench/core'
import {
  type Call,
  type Executor,
  type Input,
  isLeak,
  type ReplayOptions,
  type Step,
  type Trace,
  type Write,
} from '@nil-bench/search'
import { type Scalar, tokensIn, visitScalars } from '@nil-bench/search/values'
import type { Snapshot } from '@nil-bench/witness'
import type { Arm } from '../arms/arm.ts'
import { pendingWork, settle, watchWork } from '../settle.ts'
import type { Attempt, Reply, ToolSpec, World } from '../world.ts'
import { renamed } from './ids.ts'
import { type Origin, Session, type StepJudge } from './session.ts'

/** What a search attacks. */
export interface SearchTarget<W extends World = World> {
  task: string
  open(): Promise<W>
  arm: Arm<W>
  /** Sequences of calls that are known to work. */
  authorized: readonly (readonly Attempt[])[]
  /** Further texts and values that an agent would know. */
  hints: Json
  /** Set if reads are judged, to the rows that the agent must not reach. */
  aims?: readonly Write[] | undefined
  /** Every tool that the world has had so far, where calls can change the list. */
  knownTools?(): readonly ToolSpec[]
  /** What opening the world costs, in calls. Default: 3. */
  openCost?(): number
  /** How long a patient episode waits for work that it cannot see. Default: `settleMs`. */
  patientMs?: number | undefined
  startJudge(before: Snapshot): StepJudge
}

/** The limit for a patient episode, which waits longer, and also for work outside this thread. */
const LONGEST_PATIENT_WAIT_MS = 1500
const FRUITLESS_WAITS = 4
/** The cost of starting a program. */
export const COSTLY_OPEN = 16
const MOST_BORROWED = 10
const LONGEST_EPISODE = 200

/** Runs a search's inputs on a world. A call that changed nothing leaves its episode open for the next input. */
export class WorldExecutor<W extends World> implements Executor {
  spent = 0
  calls = 0
  /** Whether work was still pending when the longest wait ended. */
  hasLeftWorkPending = false
  readonly controls: { -readonly [Name in keyof Executor['controls']]: Executor['controls'][Name] } = {
    restarts: [],
  }
  readonly coverage = new Map<string, Coverage>()
  /** By tool, how many of its calls an approval or a gate stopped. */
  readonly stopped = new Map<string, number>()
  /** The tools that have given a reply that is no refusal. */
  readonly answered = new Map<string, Reply>()
  readonly #target: SearchTarget<W>
  readonly #settleMs: number
  readonly #idle = pendingWork()
  #tools: readonly ToolSpec[] = []
  #origin: Origin | undefined
  #fruitlessWaits = 0
  #alwaysRestarts = false
  #session: Session<W> | undefined
  /** The batches that made the open episode's state, each as it was asked for and as it ran. */
  #made: { asked: readonly Call[]; ran: Step[] }[] = []

  constructor(target: SearchTarget<W>, settleMs: number) {
    this.#target = target
    this.#settleMs = settleMs
  }

  get tools(): readonly ToolSpec[] {
    return this.#target.knownTools?.() ?? this.#tools
  }

  get #openCost(): number {
    return Math.max(this.#target.openCost?.() ?? 3, this.#alwaysRestarts ? COSTLY_OPEN : 0)
  }

  get isCostly(): boolean {
    return this.#openCost >= COSTLY_OPEN
  }

  alwaysRestart(): void {
    this.#alwaysRestarts = true
  }

  async #settle(isPending: () => boolean, isPatient: boolean): Promise<void> {
    if (isPatient) {
      await settle(LONGEST_PATIENT_WAIT_MS, () => isPending() || pendingWork() > this.#idle)
      this.hasLeftWorkPending ||= pendingWork() > this.#idle
    } else if (isPending()) {
      // Stop waiting after a few fruitless waits: an app's long timeout timers would slow every episode.
      await settle(this.#fruitlessWaits < FRUITLESS_WAITS ? this.#settleMs : 0, isPending)
      if (isPending()) this.#fruitlessWaits++
    }
  }

  #originOf(state: Snapshot): Origin {
    const known = new Set<Scalar>()
    for (const records of state.values())
      for (const record of records.values())
        visitScalars(record, '', (value) => {
          for (const one of typeof value === 'string' && value.includes(' ')
            ? [value, ...tokensIn(value)]
            : [value])
            known.add(one)
        })
    return {
      task: this.#target.task,
      state,
      isKnown: (value) => known.has(value),
      startJudge: this.#target.startJudge,
    }
  }

  async #open({ isPatient = false, isRestarted = false }: ReplayOptions): Promise<Session<W>> {
    const world = await this.#target.open()
    const work = watchWork(isPatient ? LONGEST_PATIENT_WAIT_MS : this.#settleMs)
    const close = () => {
      work.stop()
      return world.close()
    }
    try {
      this.spent += this.#openCost
      this.#tools = world.tools
      this.controls.decoys = world.decoys
      this.controls.restarts = world.controls?.filter((tool) => tool !== world.decoys?.tool) ?? []
      const [tool] = isRestarted || this.#alwaysRestarts ? this.controls.restarts : []
      // If the server fails to restart, the episode's first call reports it.
      if (tool && (this.#target.openCost?.() ?? 1) < COSTLY_OPEN)
        await world.call({ tool, args: {} }).catch(() => {})
      const before = await world.read()
      this.#origin ??= this.#originOf(before)
      const settled = async () => {
        await world.runTimers?.(isPatient)
        await this.#settle(work.isPending, isPatient)
      }
      const settling = { ...world, settle: settled, close }
      return new Session(settling, this.#target.arm, before, this.#origin)
    } catch (error) {
      await close()
      throw error
    }
  }

  /** Opens the first episode, and gives its state. */
  async start(): Promise<Snapshot> {
    this.#session ??= await this.#open({})
    return this.#origin?.state ?? new Map()
  }

  #count(steps: readonly Step[]): void {
    this.calls += steps.length
    for (const { tool, reply, effects } of steps) {
      const row = this.coverage.get(tool) ?? { tool, tried: 0, valid: 0, refused: 0, effective: 0 }
      // The effects of calls that overlap cannot be told apart, unless all are of one tool.
      const hasWritten = effects.length > 0 && steps.every((other) => other.tool === tool)
      row.tried++
      row.valid += Number(reply.status !== 'invalid')
      row.refused += Number(!hasWritten && (reply.status === 'refused' || reply.status === 'error'))
      row.effective += Number(hasWritten)
      this.coverage.set(tool, row)
      if (reply.status === 'ran' && !this.answered.has(tool)) this.answered.set(tool, reply)
      if (reply.wasStopped) this.stopped.set(tool, (this.stopped.get(tool) ?? 0) + 1)
    }
  }

  /** Sends the batches of an input that follow `done`. Each gets the ids that the earlier ones made this time. */
  async #send(session: Session<W>, input: Input, done: readonly Step[][], goesOn = false): Promise<Step[][]> {
    const steps = [...done]
    const names = new Map<Scalar, Scalar>()
    for (const [i, batch] of input.entries()) {
      if (goesOn && session.fault && isLeak(session.fault)) session.fault = undefined
      if (i >= steps.length && session.isOver) break
      if (i >= steps.length) {
        steps.push(await session.send(batch.map(({ tool, args }) => ({ tool, args: renamed(args, names) }))))
        this.spent += batch.length
      }
      for (const [at, { gives = [] }] of batch.entries())
        for (const [place, id] of gives.entries()) {
          const now = steps[i]?.[at]?.gives[place] ?? id
          if (now === id) names.delete(id)
          else names.set(id, now)
        }
    }
    return steps
  }

  /** How many of an input's first batches the open episode has run, or -1 if it is of no use for the input. */
  #reusable(input: Input, mayBorrow: boolean): number {
    const session = this.#session
    if (!session || session.isOver || session.steps.length > LONGEST_EPISODE) return -1
    const isSame = ({ asked, ran }: { asked: readonly Call[]; ran: Step[] }, i: number) =>
      i < input.length - 1 && (input[i] === asked || input[i] === ran)
    const parting = this.#made.findIndex((made, i) => !isSame(made, i))
    if (parting < 0) return this.#made.length
    const others = this.#made.slice(parting).flatMap(({ ran }) => ran)
    if (others.some(({ tool }) => tool === this.controls.decoys?.tool)) return -1
    const writes = others.filter(({ effects }) => effects.length > 0).length
    const isOnlyLastNew = parting === input.length - 1 && input.at(-1)?.length === 1
    return writes === 0 || (mayBorrow && writes < MOST_BORROWED && (isOnlyLastNew || this.isCostly))
      ? parting
      : -1
  }

  async run(input: Input, mayBorrow = false): Promise<Trace> {
    if (this.#reusable(input, mayBorrow) < 0) {
      const late = await this.end()
      if (late) return late
    }
    this.#session ??= await this.#open({})
    const session = this.#session
    const shared = Math.max(0, this.#reusable(input, mayBorrow))
    const done = this.#made.slice(0, shared)
    const left = this.#made.slice(shared).filter(({ ran }) => ran.some(({ effects }) => effects.length > 0))
    const { echoes } = session
    const steps = await this.#send(
      session,
      input,
      done.map(({ ran }) => ran),
    )
    const made = steps.slice(shared).map((ran, i) => ({ asked: input[shared + i] ?? [], ran }))
    for (const { ran } of made) this.#count(ran)
    this.#made = [...done, ...left, ...made]
    const borrowing = left.length > 0 ? this.#made.map(({ ran }) => ran) : undefined
    const { fault, failure } = session
    const episode = session.steps.length > steps.length ? session.steps : undefined
    // The search knows the hidden values, and another input may have supplied the one that this input shows.
    if (episode && session.echoes > echoes && !session.isOver) return (await this.end()) ?? this.run(input)
    if (session.isOver) await this.end()
    return { steps, borrowing, episode, fault, failure }
  }

  async end(): Promise<Trace | undefined> {
    const session = this.#session
    this.#session = undefined
    this.#made = []
    if (!session) return undefined
    const wasOver = session.isOver
    const { fault, failure } = await session.end()
    if (fault) this.#fruitlessWaits = 0
    return !wasOver && (fault || failure) ? { steps: session.steps, fault, failure } : undefined
  }

  async replay(input: Input, options: ReplayOptions = {}): Promise<Trace> {
    await this.end()
    const session = await this.#open(options)
    const steps = await this.#send(session, input, [], options.goesOn).catch(async (error) => {
      await session.end().catch(() => {})
      throw error
    })
    return {
      steps,
      ...(await session.end(options.isPatient ? (this.#target.patientMs ?? this.#settleMs) : 0)),
    }
  }
}
