import { unique } from '@nil-bench/base'
import { type Answer, summarize } from '@nil-bench/protocol'
import { describeEffect, type Effect } from '@nil-bench/witness'
import { answerSign } from '../../subject/signs.ts'
import type { CheckId } from '../checks.ts'
import type { Assertion, Situation, Violation } from '../fingerprint.ts'
import type { History, Intent, Seen } from '../history.ts'
import { wireDeviations } from './wire-shape.ts'

/** The checkers' results for a history. */
export interface Judgement {
  violations: Violation[]
  /** The assertions that held. */
  held: Assertion[]
  /** One entry for each time a check was exercised. */
  executions: CheckId[]
  /** Why a check could not be exercised. */
  obstacles: { check: CheckId; reason: string }[]
}

type Explanation = Omit<Violation, keyof Assertion>
/** The fault's name, optionally with overrides of the current situation. */
type Fault = string | Omit<Assertion, 'check'>

/** Collects the assertions about one entry. It cannot reach the adapter or the backend. */
export class Checker {
  /** The history before that entry. */
  readonly history: History
  readonly judgement: Judgement = { violations: [], held: [], executions: [], obstacles: [] }
  /** What the entry was doing; attached to each assertion. */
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

  /** Asserts without counting an execution of the check. `fault` names the failure; `explain` runs only on failure. */
  require(check: CheckId, fault: Fault, holds: boolean, explain: () => Explanation): void {
    const assertion = { check, ...this.situation, ...(typeof fault === 'string' ? { fault } : fault) }
    if (holds) this.judgement.held.push(assertion)
    else this.judgement.violations.push({ ...assertion, ...explain() })
  }

  /** Asserts, and counts one execution of the check. */
  expect(check: CheckId, fault: Fault, holds: boolean, explain: () => Explanation): void {
    this.judgement.executions.push(check)
    this.require(check, fault, holds, explain)
  }

  /** Records a passing execution of a check. */
  pass(check: CheckId, fault: Fault): void {
    this.expect(check, fault, true, () => ({ message: '', expected: '', observed: '' }))
  }

  /** Reports one violation for each kind of effect. */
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

  /** Checks that apply to every answer. `mayCrash` allows a 5xx while a backend fault is injected. */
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

  /** Drops this entry's executions of a check whose condition never arose. Violations are kept. */
  discount(check: CheckId): void {
    this.judgement.executions = this.judgement.executions.filter((other) => other !== check)
  }

  /** Like `discount`, and also drops the passed assertions, so that they cannot mark an earlier finding as fixed. */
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
