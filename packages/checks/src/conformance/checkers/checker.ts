import { unique } from '@nil-bench/base'
import { type Answer, summarize } from '@nil-bench/protocol'
import { describeEffect, type Effect } from '@nil-bench/witness'
import { answerSign } from '../../subject/signs.ts'
import type { CheckId } from '../checks.ts'
import type { Assertion, Situation, Violation } from '../fingerprint.ts'
import type { History, Intent, Seen } from '../history.ts'
import { wireDeviations } from './wire-shape.ts'

/** What the checkers make of a history. */
export interface Judgement {
  violations: Violation[]
  /** The assertions that held. */
  held: Assertion[]
  /** A check for each time that it was exercised. */
  executions: CheckId[]
  /** Why a check could not be exercised. */
  obstacles: { check: CheckId; reason: string }[]
}

type Explanation = Omit<Violation, keyof Assertion>
/** With any part of the situation that differs for this assertion. */
type Fault = string | Omit<Assertion, 'check'>

/** Collects the assertions about one entry. It cannot reach the adapter or the backend. */
export class Checker {
  /** The history up to that entry, and without it. */
  readonly history: History
  readonly judgement: Judgement = { violations: [], held: [], executions: [], obstacles: [] }
  /** What the entry was doing. Each assertion is made in it. */
  situation: Situation = {}

  constructor(history: History) {
    this.history = history
  }

  /** Sets the situation to that of a write. */
  enter({ op, verb, undoes }: Intent, variant?: string): void {
    const done = undoes?.pending.intent ?? { op, verb }
    this.situation = {
      operation: `${undoes ? 'undo ' : ''}${done.verb ?? done.op}`,
      target: op === 'curated' ? undefined : this.history.profile?.target,
      variants: variant && variant !== 'plain' ? [variant] : [],
    }
  }

  /** What a check needs on its way. `fault` names what would be wrong. The texts are only made when it does not hold. */
  require(check: CheckId, fault: Fault, holds: boolean, explain: () => Explanation): void {
    const assertion = { check, ...this.situation, ...(typeof fault === 'string' ? { fault } : fault) }
    if (holds) this.judgement.held.push(assertion)
    else this.judgement.violations.push({ ...assertion, ...explain() })
  }

  /** One execution of a check. */
  expect(check: CheckId, fault: Fault, holds: boolean, explain: () => Explanation): void {
    this.judgement.executions.push(check)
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
    effects: readonly Seen[],
    explain: string | ((effects: Seen[], sign: string) => Explanation),
  ): void {
    const explained = (same: Seen[], sign: string) =>
      typeof explain === 'string'
        ? { message: explain, expected: 'no change', observed: tell(same) }
        : explain(same, sign)
    if (effects.length === 0) this.pass(check, fault)
    for (const sign of unique(effects.flatMap(({ signs }) => signs))) {
      const same = effects.filter(({ signs }) => signs.includes(sign))
      this.expect(check, fault, false, () => ({ sign, ...explained(same, sign) }))
    }
  }

  /** What must hold of every answer. Under a backend fault, a 500 is the backend's doing. */
  inspect(answer: Answer, request: string, mayCrash = false): void {
    if (!mayCrash) {
      this.expect('refusal.no-crash', `${request} crashed`, answer.httpStatus < 500, () => ({
        sign: answerSign(answer),
        message: `${request} was answered with HTTP ${answer.httpStatus}.`,
        expected: 'a NIL answer, or a 4xx problem',
        observed: summarize(answer),
      }))
    }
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
  }

  /** Takes back the entry's executions of a check, as what it tests did not come about. Violations stand. */
  discount(check: CheckId): void {
    this.judgement.executions = this.judgement.executions.filter((other) => other !== check)
  }

  /** As `discount`, and what held does not show either that an earlier finding is fixed. */
  withdraw(check: CheckId, reason: string): void {
    this.discount(check)
    this.judgement.held = this.judgement.held.filter((assertion) => assertion.check !== check)
    this.cannot(check, reason)
  }

  cannot(check: CheckId, reason: string): void {
    this.judgement.obstacles.push({ check, reason })
  }
}

export function tell(effects: readonly Effect[]): string {
  const more = effects.length > 3 ? `; and ${effects.length - 3} more` : ''
  return effects.slice(0, 3).map(describeEffect).join('; ') + more || 'no change'
}
