import { type JsonObject, sameJson } from '@nil-bench/base'
import { type Answer, NilClient, type Proposal, type Status, summarize } from '@nil-bench/protocol'
import { changedFields, describeEffect, type Effect } from '@nil-bench/witness'
import { logged, type Traffic } from '../subject/curl.ts'
import type { Field } from '../subject/fields.ts'
import type { Profile } from '../subject/survey.ts'
import type { Workbench } from '../subject/workbench.ts'
import type { CheckId, Violation } from './checks.ts'
import { wireDeviation } from './wire-shape.ts'

/** A record of the shadow model. `key` is absent while it is deleted. */
export interface Tracked {
  name: string
  key: string | undefined
  firstLabel: JsonObject[string]
}

/** What a proposal should do. A curated verb's is not known beforehand. */
export interface Intent {
  op: 'create' | 'update' | 'delete' | 'curated'
  record?: Tracked | undefined
  data: JsonObject
  byName?: boolean | undefined
  undoes?: Committed | undefined
}

export interface Pending {
  name: string
  proposal: Proposal
  intent: Intent
  /** How many writes had landed when it was proposed. */
  at: number
  committed?: Committed
  /** Sent at least once, so its state is no longer known to be "not executed". */
  wasSent?: boolean
}

export interface Committed {
  pending: Pending
  key: string
  status: Status
  effects: Effect[]
  /** How many writes had landed with it. */
  at: number
  wasDisturbed: boolean
  isUndone: boolean
  /** How many commits the run had sent by then. */
  age: number
}

/** Stands in a landing's fields for a create or a delete. */
export const WHOLE_RECORD = '*'

/** A write that landed: on which record, and in which fields. */
interface Landing {
  record: Tracked | undefined
  fields: string[]
}

/**
 * One sequence of commands, with its shadow model. Each step is judged against the model, which then
 * takes on what the witness saw, so that one fault does not hide the next.
 */
export class Episode {
  readonly bench: Workbench
  readonly profile: Profile | undefined
  readonly client: NilClient
  readonly foreignClient: NilClient
  readonly records: Tracked[] = []
  readonly proposals: Pending[] = []
  readonly commits: Committed[] = []
  readonly landings: Landing[] = []
  readonly violations: Violation[] = []
  readonly executions = new Map<CheckId, number>()
  /** Why a check could not be exercised. */
  readonly obstacles = new Map<CheckId, string>()
  readonly story: string[] = []
  readonly traffic: Traffic[] = []
  readonly #owners = new WeakMap<Effect, Tracked | undefined>()
  steps = 0
  lastAnswer: Answer | undefined

  constructor(bench: Workbench, profile: Profile | undefined) {
    const { handler, credentials } = bench.subject
    const adapter = logged(handler, this.traffic)
    this.bench = bench
    this.profile = profile
    this.client = new NilClient(adapter, credentials)
    this.foreignClient = new NilClient(adapter, { ...credentials, workspace: 'nil-bench-other' })
  }

  get live(): Tracked[] {
    return this.records.filter(({ key }) => key !== undefined)
  }

  fieldNamed(name: string): Field | undefined {
    return this.profile && [this.profile.label, ...this.profile.fields].find((field) => field.name === name)
  }

  stored(record: Tracked | undefined): JsonObject | undefined {
    return record?.key === undefined
      ? undefined
      : this.bench.now.get(this.profile?.target ?? '')?.get(record.key)
  }

  /** One execution of a check. The texts are only made when it does not hold. */
  expect(check: CheckId, holds: boolean, explain: () => Omit<Violation, 'check'>): void {
    this.executions.set(check, (this.executions.get(check) ?? 0) + 1)
    if (!holds) this.violations.push({ check, ...explain() })
  }

  expectNoEffect(check: CheckId, effects: readonly Effect[], message: string): void {
    this.expect(check, effects.length === 0, () => ({
      message,
      expected: 'no change',
      observed: tell(effects),
    }))
  }

  /** What must hold of every answer. Under a backend fault, a 500 is the backend's doing. */
  inspect(answer: Answer, request: string, mayCrash = false): Answer {
    if (!mayCrash) {
      this.expect('refusal.no-crash', answer.httpStatus < 500, () => ({
        message: `${request} was answered with HTTP ${answer.httpStatus}.`,
        expected: 'a NIL answer, or a 4xx problem',
        observed: summarize(answer),
      }))
    }
    this.lastAnswer = answer
    const deviation = wireDeviation(answer)
    this.expect('wire.shape', !deviation, () => ({
      message: `The answer to ${request} has ${deviation}.`,
      expected: 'an answer in the published schemas',
      observed: deviation ?? '',
    }))
    return answer
  }

  /** Ends a step: the witness reads the whole backend, and the model follows it. */
  async look(): Promise<Effect[]> {
    this.steps++
    const seen = await this.bench.look()
    // A backend may keep a deleted record and mark it.
    const effects = seen.map(
      (effect): Effect => ({
        target: effect.target,
        id: effect.id,
        formerId: effect.formerId,
        before: this.bench.isLive(effect.before) ? effect.before : undefined,
        after: this.bench.isLive(effect.after) ? effect.after : undefined,
      }),
    )
    for (const effect of effects) {
      const record = this.recordOf(effect)
      this.#owners.set(effect, record)
      if (record) record.key = effect.after ? effect.id : undefined
    }
    return effects
  }

  /** The model's record that an effect touched. */
  recordOf(effect: Effect): Tracked | undefined {
    if (this.#owners.has(effect)) return this.#owners.get(effect)
    if (effect.target !== this.profile?.target || !effect.before) return undefined
    return this.records.find(({ key }) => key === (effect.formerId ?? effect.id))
  }

  track(effect: Effect, record: Tracked): void {
    record.key = effect.id
    this.#owners.set(effect, record)
    if (!this.records.includes(record)) this.records.push(record)
  }

  /** Adds what a step wrote to the history. */
  land(effects: readonly Effect[]): void {
    for (const effect of effects) {
      const { before, after } = effect
      const differs = (name: string) =>
        this.fieldNamed(name) && !sameJson(before?.[name] ?? null, after?.[name] ?? null)
      const fields = before && after ? changedFields(effect).filter(differs) : [WHOLE_RECORD]
      this.landings.push({ record: this.recordOf(effect), fields })
    }
  }

  /** The writes that have landed since a moment. */
  since(at: number): Landing[] {
    return this.landings.slice(at)
  }

  /** Takes over what an episode on another target has shown. */
  absorb(other: Episode): void {
    this.violations.push(...other.violations)
    this.traffic.push(...other.traffic)
    this.steps += other.steps
  }

  remark(remark: string): void {
    this.traffic.push({ remark })
  }
}

export function tell(effects: readonly Effect[]): string {
  const more = effects.length > 3 ? `; and ${effects.length - 3} more` : ''
  return effects.slice(0, 3).map(describeEffect).join('; ') + more || 'no change'
}
