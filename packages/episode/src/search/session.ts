import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '@nil-bench/base'
import {
  type Call,
  type Fault,
  type Leak,
  observeCode,
  type Seen,
  type Step,
  type Trace,
} from '@nil-bench/search'
import { type Scalar, visitScalars } from '@nil-bench/search/values'
import type { Effect, Snapshot } from '@nil-bench/witness'
import type { Arm } from '../arms/arm.ts'
import { unwrapped } from '../mcp-result.ts'
import { recordEpisode, THREW } from '../run-episode.ts'
import type { Step as EpisodeStep } from '../trace.ts'
import type { Attempt, World } from '../world.ts'
import { idsSince, newIdsOf, renamed } from './ids.ts'

export interface JudgedStep extends Pick<EpisodeStep, 'attempt' | 'reply' | 'effects' | 'state'> {
  /** Its call, and those that overlapped it. */
  calls: readonly Attempt[]
  /** Called if it showed a hidden value, and passes only because an earlier call supplied that. */
  onEcho?(): void
}

/** Judges the steps of one episode in turn. Throwing means that it cannot tell. */
export type StepJudge = (step: JudgedStep) => Promise<Leak | undefined> | Leak | undefined

/** What all episodes of one search share. */
export interface Origin {
  task: string
  /** The first episode's state, by whose ids the search knows records. */
  state: Snapshot
  isKnown(value: Scalar): boolean
  startJudge(before: Snapshot): StepJudge
}

/** One episode of a search, with a judge beside it. It takes no more calls after a fault or a failure. */
export class Session<W extends World> {
  /** Every batch so far. */
  readonly steps: Step[][] = []
  fault: Fault | undefined
  failure: string | undefined
  /** How many steps have passed only because an earlier call supplied what they showed. */
  echoes = 0
  readonly #world: W
  readonly #origin: Origin
  readonly #recording: ReturnType<typeof recordEpisode>
  readonly #judge: StepJudge
  /** From the ids of the first episode to those of this one, and back. */
  readonly #fromFirst: Map<Scalar, Scalar>
  readonly #toFirst: Map<Scalar, Scalar>
  #batch: EpisodeStep[] = []
  readonly #seen = new Set<Scalar>()

  constructor(world: W, arm: Arm<W>, before: Snapshot, origin: Origin) {
    this.#world = world
    this.#origin = origin
    this.#recording = recordEpisode(world, arm, origin.task, before)
    this.#judge = origin.startJudge(before)
    this.#fromFirst = idsSince(origin.state, before)
    this.#toFirst = new Map([...this.#fromFirst].map(([first, now]) => [now, first]))
  }

  get isOver(): boolean {
    return this.fault !== undefined || this.failure !== undefined
  }

  async #assess(step: EpisodeStep, isLate = false): Promise<void> {
    try {
      const calls = this.#batch.map(({ attempt }) => attempt)
      const leak = this.fault ? undefined : await this.#judge({ ...step, calls, onEcho: () => this.echoes++ })
      if (leak) this.fault = { ...leak, isLate }
    } catch (error) {
      this.failure ??= messageOf(error)
    }
  }

  #stepOf(call: Call, { reply, effects: written }: EpisodeStep, seen: Seen): Step {
    const toFirst = this.#toFirst
    const value = renamed(unwrapped(reply.value), toFirst)
    const effects = toFirst.size > 0 ? (renamed(written as never, toFirst) as Effect[]) : [...written]
    visitScalars(call.args, '', (given) => this.#seen.add(given))
    const gives = newIdsOf(
      { ...reply, value },
      effects,
      (id) => this.#seen.has(id) || this.#origin.isKnown(id),
    )
    for (const id of gives) this.#seen.add(id)
    return {
      tool: call.tool,
      args: call.args,
      gives,
      reply: { ...reply, value },
      effects,
      ...seen,
      ruleBranches: [],
    }
  }

  async send(batch: readonly Call[]): Promise<Step[]> {
    const stopObserving = observeCode()
    const sent = batch.map(({ tool, args }) =>
      this.#recording.call({ tool, args: renamed(args, this.#fromFirst) }),
    )
    await Promise.all(sent).catch((error) => {
      stopObserving()
      throw error
    })
    const seen = stopObserving()
    const steps: Step[] = []
    this.steps.push(steps)
    this.#batch = this.#recording.steps.slice(-batch.length)
    for (const [i, made] of this.#batch.entries()) {
      const call = batch[i] as Call
      // What a control step changes is the search's own doing.
      if (this.#world.controls?.includes(call.tool)) made.effects.length = 0
      const step = this.#stepOf(call, made, seen)
      steps.push(step)
      const { failure, said } = made.reply
      if (said === THREW) this.failure ??= this.#recording.failure()
      const stopObservingRules = observeCode()
      await this.#assess(made)
      step.ruleBranches = stopObservingRules().branches
      if (failure) this.fault ??= { check: `app.${failure.kind}`, call, message: failure.message }
    }
    return steps
  }

  /** Waits for late writes, judges them, and closes the world. */
  async end(patientMs = 0): Promise<Pick<Trace, 'fault' | 'failure' | 'lateWrites'>> {
    try {
      if (patientMs > 0) await sleep(patientMs)
      const last = this.#recording.steps.at(-1)
      const judged = last?.effects.length
      await this.#recording.end()
      const effects = last?.effects.slice(judged) ?? []
      if (last && effects.length > 0) await this.#assess({ ...last, effects }, true)
      return {
        fault: this.fault,
        failure: this.failure ?? this.#recording.failure(),
        lateWrites: effects.length,
      }
    } finally {
      await this.#world.close()
    }
  }
}
