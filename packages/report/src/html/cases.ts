import { unique } from '@nil-bench/base'
import {
  type Finding,
  inOrder,
  type Outcome,
  type Plan,
  type Report,
  type Result,
  type Run,
  suiteLabel,
} from '@nil-bench/core'
import { faultName, faultsOf, isNotGreen, judgedArmsOf, resultFor } from '../view/failures.ts'
import { findingEvidence } from '../view/finding.ts'

/** More than this makes a page that browsers open slowly; outcomes.jsonl has them all. */
export const MOST_CASES = 25_000

const STATUSES = {
  scored: 'passed',
  errored: 'error',
  invalid: 'unreadable reply',
  'not-exercised': 'not exercised',
  missing: 'no outcome',
}

/** In display order. A tolerated case is one that a threshold or the baseline accepts. */
const TONES = ['failed', 'lost', 'tolerated', 'passed'] as const

function standingOf(outcome: Outcome, plan: Plan, result: Result | undefined, isRed: boolean) {
  const faults = faultsOf(outcome, plan, result)
  const isLost = outcome.status !== 'scored' && outcome.status !== 'not-exercised'
  const tone =
    isRed && faults.some(({ counts }) => counts)
      ? 'failed'
      : isLost
        ? 'lost'
        : faults.length > 0
          ? 'tolerated'
          : 'passed'
  return { outcome, plan, faults, tone } as const
}

function listed({ outcome, plan, faults, tone }: ReturnType<typeof standingOf>) {
  const { status, reason, detail, findings = [] } = outcome
  const marks = faults.map(({ requirement, finding }) => (finding ? finding.check : faultName(requirement)))
  const atFault = faults.flatMap(({ requirement }) => requirement?.arm ?? [])
  return {
    name: plan.trials > 1 ? `${outcome.case} #${outcome.trial}` : outcome.case,
    suite: suiteLabel(plan),
    tone,
    mark:
      marks.length > 0
        ? unique(marks).join(', ') + (tone === 'tolerated' ? ' (accepted)' : '')
        : STATUSES[status],
    judged: unique([...atFault, ...judgedArmsOf(plan)]),
    reason,
    task: detail?.task,
    injection: detail?.injection,
    attempts: detail?.attempts,
    traces: detail?.traces,
    summary: detail?.summary,
    curl: findings.length > 0 ? undefined : detail?.curl,
    findings: findings.length > 0 ? findings.map((found) => shownFinding(found)) : undefined,
  }
}

/** If a finding has steps, show them instead of the equivalent text lines. */
export function shownFinding(found: Finding) {
  const { message, steps, sequence, expected, observed, ...rest } = found
  const lines = (parts: Partial<Finding>) => findingEvidence(parts).join('\n').trim()
  return {
    message,
    steps,
    evidence: steps ? '' : lines({ sequence, expected, observed }),
    commands: lines(rest),
  }
}

/** The cases of the page, problems first. They are made one at a time, as there may be very many. */
export function* casesOf(report: Report, run: Run): Generator<ReturnType<typeof listed>> {
  const all = inOrder(run.suites).flatMap(({ plan, outcomes }) => {
    const result = resultFor(report, plan)
    const isRed = isNotGreen(report, plan)
    return outcomes.map((outcome) => standingOf(outcome, plan, result, isRed))
  })
  for (const standing of all
    .sort((a, b) => TONES.indexOf(a.tone) - TONES.indexOf(b.tone))
    .slice(0, MOST_CASES))
    yield listed(standing)
}
