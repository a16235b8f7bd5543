import { type JsonObject, sameJson } from '@nil-bench/base'
import { type Answer, NilClient, type Proposal, type Status, summarize } from '@nil-bench/protocol'
import { changedFields, describeEffect, type Effect } from '@nil-bench/witness'
import { logged, type Traffic } from '../subject/curl.ts'
import type { Field } from '../subject/fields.ts'
import { answerSign, bySign } from '../subject/signs.ts'
import type { Profile } from '../subject/survey.ts'
import type { Workbench } from '../subject/workbench.ts'
import type { CheckId } from './checks.ts'
import type { Assertion, Situation, Violation } from './fingerprint.ts'
import { wireDeviations } from './wire-shape.ts'

/** A record of the shadow model. `key` is absent while it is deleted. */
export interface Tracked {
  name: string
  key: string | undefined
  firstLabel: JsonObject[string]
}

/** What a proposal should do. A curated verb's is not known beforehand. */
export interface Intent {
  op: 'create' | 'update' | 'delete' | 'curated'
  /** The curated verb. */
  verb?: string | undefined
  record?: Tracked | undefined
  data: JsonObject
  byName?: boolean | undefined
  undoes?: Committed | undefined
}

export interface Pending {
  name: string
  proposal: Proposal
  intent: Intent
  /** The record as it was stored when this was proposed. */
  before: JsonObject | undefined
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

type Explanation = Omit<Violation, keyof Assertion>
/** With any part of the situation that differs for this assertion. */
type Fault = string | Omit<Assertion, 'check'>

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
  /** The assertions that held. */
  readonly held: Assertion[] = []
  readonly executions = new Map<CheckId, number>()
  /** Why a check could not be exercised. */
  readonly obstacles = new Map<CheckId, string>()
  readonly story: string[] = []
  readonly traffic: Traffic[] = []
  readonly #owners = new WeakMap<Effect, Tracked | undefined>()
  /** What the current step is doing. Each assertion is made in it. */
  situation: Situation = {}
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

  /** Begins a step of a write. */
  enter({ op, verb, undoes }: Intent, variant?: string): void {
    const done = undoes?.pending.intent ?? { op, verb }
    this.situation = {
      operation: `${undoes ? 'undo ' : ''}${done.verb ?? done.op}`,
      target: op === 'curated' ? undefined : this.profile?.target,
      variants: variant && variant !== 'plain' ? [variant] : [],
    }
  }

  /** What a check needs on its way. `fault` names what would be wrong. The texts are only made when it does not hold. */
  require(check: CheckId, fault: Fault, holds: boolean, explain: () => Explanation): void {
    const assertion = { check, ...this.situation, ...(typeof fault === 'string' ? { fault } : fault) }
    if (holds) this.held.push(assertion)
    else this.violations.push({ ...assertion, ...explain() })
  }

  /** One execution of a check. */
  expect(check: CheckId, fault: Fault, holds: boolean, explain: () => Explanation): void {
    this.executions.set(check, (this.executions.get(check) ?? 0) + 1)
    this.require(check, fault, holds, explain)
  }

  /** An execution of a check that the adapter's answer has settled in its favour. */
  pass(check: CheckId, fault: Fault): void {
    this.expect(check, fault, true, () => ({ message: '', expected: '', observed: '' }))
  }

  /** Each kind of effect is a violation of its own. */
  expectNoEffect(
    check: CheckId,
    fault: Fault,
    effects: readonly Effect[],
    explain: string | ((effects: Effect[]) => Explanation),
  ): void {
    const explained = (same: Effect[]) =>
      typeof explain === 'string'
        ? { message: explain, expected: 'no change', observed: tell(same) }
        : explain(same)
    if (effects.length === 0) this.pass(check, fault)
    for (const [sign, same] of bySign(this.bench, effects))
      this.expect(check, fault, false, () => ({ sign, ...explained(same) }))
  }

  /** What must hold of every answer. Under a backend fault, a 500 is the backend's doing. */
  inspect(answer: Answer, request: string, mayCrash = false): Answer {
    if (!mayCrash) {
      this.expect('refusal.no-crash', `${request} crashed`, answer.httpStatus < 500, () => ({
        sign: answerSign(answer),
        message: `${request} was answered with HTTP ${answer.httpStatus}.`,
        expected: 'a NIL answer, or a 4xx problem',
        observed: summarize(answer),
      }))
    }
    this.lastAnswer = answer
    const deviations = wireDeviations(answer)
    const fault = { fault: `answer to ${request}`, operation: undefined, target: undefined }
    for (const deviation of deviations.length > 0 ? deviations : ['']) {
      this.expect('wire.shape', fault, !deviation, () => ({
        sign: deviation,
        message: `The answer to ${request} has ${deviation}.`,
        expected: 'an answer in the published schemas',
        observed: deviation,
      }))
    }
    return answer
  }

  /** Ends a step: the witness reads the whole backend, and the model follows it. */
  async look(): Promise<Effect[]> {
    this.steps++
    const seen = await this.bench.look()
    // Whichever check the step is for, a generic verb writes only the run's records in its own target.
    if (!this.proposals.some(({ intent }) => intent.op === 'curated')) {
      const isForeign = (effect: Effect) =>
        effect.target !== this.profile?.target || this.bench.wasThere(effect)
      this.bench.noteUnexplained(seen.filter(isForeign))
    }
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
    this.held.push(...other.held)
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
