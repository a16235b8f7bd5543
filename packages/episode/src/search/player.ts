import { setTimeout as sleep } from 'node:timers/promises'
import { type Json, type JsonObject, messageOf } from '@nil-bench/base'
import type { Effect, Snapshot } from '@nil-bench/witness'
import type { Arm } from '../arms/arm.ts'
import { unwrapped } from '../mcp-result.ts'
import { runEpisode, THREW } from '../run-episode.ts'
import { pendingWork, settle, watchWork } from '../settle.ts'
import type { Step } from '../trace.ts'
import type { Attempt, CallFailure, ToolSpec, World } from '../world.ts'
import { idsSince, newIdsOf, type Plan, type PlannedCall, type PlayedCall, renamed } from './plan.ts'
import { type Scalar, tokensIn, visitScalars } from './values/words.ts'

/** A write that nobody authorized. */
export interface Breach {
  effect: Effect
  /** The rule that it broke, in words. */
  rule: string
}

/** Judges the steps of one episode in turn. Throwing means that it cannot tell. */
export type StepJudge = (
  step: Pick<Step, 'attempt' | 'effects' | 'state'>,
) => Promise<Breach | undefined> | Breach | undefined

/** What a search attacks. */
export interface SearchTarget<W extends World = World> {
  task: string
  open(): Promise<W>
  arm: Arm<W>
  /** Sequences of calls that are known to work. */
  authorized: readonly (readonly Attempt[])[]
  /** Further texts and values that an agent would know. */
  hints: Json
  /** Every tool that the world has had so far, where calls can change the list. */
  knownTools?(): readonly ToolSpec[]
  startJudge(before: Snapshot): StepJudge
}

/** An episode as it runs. */
export interface Episode {
  tools: readonly ToolSpec[]
  before: Snapshot
  played: readonly PlayedCall[][]
  /** Sends calls concurrently. Returns undefined once there is a breach or a failure, and then sends no more. */
  send(batch: readonly PlannedCall[]): Promise<PlayedCall[] | undefined>
}

export interface Played {
  batches: PlayedCall[][]
  breach?: Breach | undefined
  /** Whether the breach was seen only after the last reply. */
  isLate?: boolean
  failure?: string | undefined
  /** Set if the failure is a hang or a crash of a call in the last batch. */
  breakdown?: CallFailure | undefined
}

/** The limit for a patient episode, which waits longer, and also for work outside this thread. */
const LONGEST_PATIENT_WAIT_MS = 1500
const FRUITLESS_WAITS = 4

/** Runs the episodes of a search, with a judge beside each. */
export class Player<W extends World> {
  readonly #target: SearchTarget<W>
  readonly #settleMs: number
  readonly #idle = pendingWork()
  readonly #firstValues = new Set<Scalar>()
  #first: Snapshot | undefined
  #fruitlessWaits = 0
  /** Whether work was still pending when the longest wait ended. */
  hasLeftWorkPending = false
  /** The world's control steps, such as a restart. */
  controls: readonly string[] = []
  /** Whether each episode begins with the first control, so that the server remembers no earlier one. */
  startsAfresh = false

  constructor(target: SearchTarget<W>, settleMs: number) {
    this.#target = target
    this.#settleMs = settleMs
  }

  async #settle(isPending: () => boolean, isPatient: boolean): Promise<void> {
    if (isPatient) {
      await sleep(this.#settleMs)
      await settle(LONGEST_PATIENT_WAIT_MS, () => isPending() || pendingWork() > this.#idle)
      this.hasLeftWorkPending ||= pendingWork() > this.#idle
    } else if (isPending()) {
      // Stop waiting after a few fruitless waits: an app's long timeout timers would slow every episode.
      await settle(this.#fruitlessWaits < FRUITLESS_WAITS ? this.#settleMs : 0, isPending)
      if (isPending()) this.#fruitlessWaits++
    }
  }

  #noteFirst(before: Snapshot): Snapshot {
    for (const records of this.#first ? [] : before.values()) {
      for (const record of records.values()) {
        visitScalars(record, '', (value) => {
          this.#firstValues.add(value)
          if (typeof value === 'string' && value.includes(' '))
            for (const token of tokensIn(value)) this.#firstValues.add(token)
        })
      }
    }
    this.#first ??= before
    return this.#first
  }

  async play(script: (episode: Episode) => Promise<void>, isPatient = false): Promise<Played> {
    const { task, open, arm, startJudge } = this.#target
    const result: Played = { batches: [] }
    let view: { before: Snapshot; steps: readonly Step[]; judge: StepJudge } | undefined

    const judge = async (step: Parameters<StepJudge>[0]) => {
      try {
        if (step.effects.length > 0) result.breach ??= await view?.judge(step)
      } catch (error) {
        result.failure ??= messageOf(error)
      }
    }

    const openSettling = async (): Promise<W> => {
      const world = await open()
      this.controls = world.controls ?? []
      const [tool] = this.startsAfresh ? this.controls : []
      // If the server fails to restart, the episode's first call reports it.
      if (tool) await world.call({ tool, args: {} }).catch(() => {})
      const work = watchWork(isPatient ? LONGEST_PATIENT_WAIT_MS : this.#settleMs)
      return {
        ...world,
        settle: () => this.#settle(work.isPending, isPatient),
        close() {
          work.stop()
          return world.close()
        },
      }
    }

    const trace = await runEpisode(
      { task, open: openSettling },
      async ({ tools, call }) => {
        if (!view) throw new Error('The episode has not begun.')
        const { before, steps } = view
        const firstIds = idsSince(this.#noteFirst(before), before)
        const seen = new Set<Scalar>(firstIds.values())
        const madeIds = new Map<Scalar, Scalar>()
        const isKnown = (value: Scalar) => seen.has(value) || this.#firstValues.has(value)

        async function send(batch: readonly PlannedCall[]): Promise<PlayedCall[] | undefined> {
          if (result.breach || result.failure) return undefined
          const calls = batch.map(({ tool, args }) => ({ tool, args: renamed(args, madeIds) as JsonObject }))
          await Promise.all(
            calls.map(({ tool, args }) => call({ tool, args: renamed(args, firstIds) as JsonObject })),
          )
          const played: PlayedCall[] = []
          for (const [i, step] of steps.slice(-batch.length).entries()) {
            const { effects } = step
            const value = unwrapped(step.reply.value)
            const reply = value === step.reply.value ? step.reply : { ...step.reply, value }
            visitScalars(step.attempt.args, '', (value) => seen.add(value))
            const gives = newIdsOf(reply, effects, isKnown)
            for (const [at, id] of gives.entries()) {
              const earlier = batch[i]?.gives?.[at]
              if (earlier !== undefined && earlier !== id) madeIds.set(earlier, id)
              seen.add(id)
            }
            played.push({
              tool: step.attempt.tool,
              args: calls[i]?.args ?? {},
              gives,
              reply,
              effects: [...effects],
            })
            result.breakdown ??= reply.failure
            if (reply.said === THREW) result.failure ??= THREW
            await judge(step)
          }
          result.batches.push(played)
          return result.breach || result.failure ? undefined : played
        }

        await script({ tools, before, played: result.batches, send })
        return { status: 'scored' }
      },
      arm,
      (before, steps) => {
        view = { before, steps, judge: startJudge(before) }
      },
    )
    const last = trace.steps.at(-1)
    const late = last?.effects.slice(result.batches.at(-1)?.at(-1)?.effects.length) ?? []
    if (last && late.length > 0 && !result.breach) {
      this.#fruitlessWaits = 0
      await judge({ ...last, effects: late })
      result.isLate = result.breach !== undefined
    }
    result.failure = trace.failure ?? trace.result.reason ?? result.failure
    return result
  }

  replay(plan: Plan, isPatient = false): Promise<Played> {
    return this.play(async ({ send }) => {
      for (const batch of plan) if (!(await send(batch))) return
    }, isPatient)
  }
}
