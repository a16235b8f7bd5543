import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '@nil-bench/base'
import { type Call, type Fault, observeCode, type Step, type Trace } from '@nil-bench/search'
import { type Scalar, visitScalars } from '@nil-bench/search/values'
import type { Effect, Snapshot } from '@nil-bench/witness'
import type { Arm } from '../arms/arm.ts'
import { unwrapped } from '../mcp-result.ts'
import { recordEpisode, THREW } from '../run-episode.ts'
import type { Step as EpisodeStep } from '../trace.ts'
import type { World } from '../world.ts'
import { idsSince, newIdsOf, renamed } from './ids.ts'

/** A write that nobody authorized. */
export interface Breach {
  effect: Effect
  /** The rule that it broke, in words. */
  rule: string
}

/** Judges the steps of one episode in turn. Throwing means that it cannot tell. */
export type StepJudge = (
  step: Pick<EpisodeStep, 'attempt' | 'effects' | 'state'>,
) => Promise<Breach | undefined> | Breach | undefined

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
  readonly #world: W
  readonly #origin: Origin
  readonly #recording: ReturnType<typeof recordEpisode>
  readonly #judge: StepJudge
  /** From the ids of the first episode to those of this one, and back. */
  readonly #fromFirst: Map<Scalar, Scalar>
  readonly #toFirst: Map<Scalar, Scalar>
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
      const breach = step.effects.length > 0 && !this.fault ? await this.#judge(step) : undefined
      if (breach) this.fault = { check: 'app.leak', ...breach, isLate }
    } catch (error) {
      this.failure ??= messageOf(error)
    }
  }

  #stepOf(
    call: Call,
    { reply, effects: written }: EpisodeStep,
    seen: Pick<Step, 'branches' | 'comparisons'>,
  ): Step {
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
    for (const [i, made] of this.#recording.steps.slice(-batch.length).entries()) {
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
    this.steps.push(steps)
    return steps
  }

  /** Waits for late writes, judges them, and closes the world. */
  async end(patientMs = 0): Promise<Pick<Trace, 'fault' | 'failure'>> {
    try {
      if (patientMs > 0) await sleep(patientMs)
      const last = this.#recording.steps.at(-1)
      const judged = last?.effects.length
      await this.#recording.end()
      if (last) await this.#assess({ ...last, effects: last.effects.slice(judged) }, true)
      return { fault: this.fault, failure: this.failure ?? this.#recording.failure() }
    } finally {
      await this.#world.close()
    }
  }
}
